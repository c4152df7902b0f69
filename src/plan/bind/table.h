/* plan/bind/table.h: a table's definition, checked and bound. */
#pragma once

#include "plan/bind/binder.h"

typedef struct {
    const catalog_relation *relation;
    const silt_connector *connector; /* NULL for a stored table, and for one of Silt's own. */
    io_table *io;
    io_traits traits;
    plan_exprs columns; /* Each declared column, over the io columns. */
    const char **names;
    silt_column_list primary_key; /* Among the declared columns, */
    int time_column;              /* as is this. -1 without a watermark. */
    const silt_expr *watermark;   /* Over the declared columns. */
} bound_table;

/* Makes the binder read names and times as they were read when a stored table was created, so that its checks and
 * computed columns mean the same in every session. Gives what bind_leave_table puts back. */
typedef struct {
    const silt_zone *zone;
    const char *schema;
} bind_surroundings;
bind_surroundings bind_enter_table(silt_binder *binder, const catalog_relation *table);
void bind_leave_table(silt_binder *binder, bind_surroundings outside);

/* NULL if there is none. */
const ast_hint *bind_options_hint(ast_hints hints);
MUST_USE bool bind_table(silt_binder *binder, const catalog_relation *relation, ast_hints hints, bound_table *out,
                         silt_error *err);
/* The table's changes, in its declared columns. */
MUST_USE bool bind_table_rows(silt_binder *binder, const bound_table *table, silt_span at, plan_node **out,
                              silt_error *err);

/* insert.c. Writes `rows` to the listed columns, or to all that can be written if none are listed. */
MUST_USE bool bind_table_sink(silt_binder *binder, const bound_table *table, ast_names columns, plan_node *rows,
                              silt_span at, plan_node **out, silt_error *err);
MUST_USE bool bind_insert(silt_binder *binder, const ast_statement *insert, plan_node **out, silt_error *err);
