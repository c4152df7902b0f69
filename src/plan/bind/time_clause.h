/* plan/bind/time_clause.h: FOR SYSTEM_TIME and FOR VALID_TIME. A clause is bound where it is written, and is then in
 * force, as binder->times, for every table below it that has none of its own. */
#pragma once

#include "plan/bind/subquery.h"
#include "table/source.h"

typedef struct bound_time {
    ast_time_form form;
    silt_span at;               /* Empty for a setting. */
    const silt_expr *from, *to; /* Of system time, points as in table/source.h. They may read parameters of `outer`. */
    const bind_outer *outer;
    const silt_zone *zone;
    ast_name period;
    bool *has_met_period;
} bound_time;

void bind_setting_times(silt_binder *binder);
/* The times in force inside `from`. */
MUST_USE bool bind_times_of(silt_binder *binder, const ast_from *from, bind_times *out, silt_error *err);
/* Once what is inside has been bound: fails if the clause named a period that no table has. */
MUST_USE bool bind_check_period_met(const ast_from *from, bind_times times, silt_error *err);
/* NULL in *out is the present. */
MUST_USE bool bind_system_time(silt_binder *binder, const ast_time *ast, const bound_time **out, silt_error *err);
/* An argument of CHANGES or DIFF, whose type says whether it is a transaction's number. */
MUST_USE bool bind_any_point(silt_binder *binder, const ast_expr *ast, const silt_expr **out, silt_error *err);
bool bind_is_present(const ast_time *ast);
/* Whether the clause is AS OF the processing time of these rows. */
bool bind_is_processing_time(const silt_binder *binder, const ast_time *ast, const bind_scope *rows);

/* Whether it reads a column of another table, so that each of that one's rows has a time of its own. */
bool time_is_correlated(const bound_time *time);
/* The clause as the table that is being bound sees it: in its zone, and with its query's parameters. */
MUST_USE bool time_from_here(silt_binder *binder, const bound_time *time, bound_time *out, silt_error *err);
/* Appends the conditions under which the period from `start` to `end` is read. */
MUST_USE bool time_conditions(const expr_env *env, const bound_time *time, const silt_expr *start, const silt_expr *end,
                              plan_exprs *out, silt_error *err);
/* Always false. */
bool fail_no_history(const char *table, const bound_time *time, silt_span at, silt_error *err);
