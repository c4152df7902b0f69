/* session/prepared.h: what a silt_statement holds. prepared.c plans and runs it, and parameters.c binds its values. */
#pragma once

#include "plan/parameters.h"
#include "session/execution.h"

typedef struct {
    bool is_bound;
    bool is_bare_null; /* Its type is only that of an earlier value. */
    silt_buffer bytes; /* Of long text. */
} parameter_holder;

typedef struct {
    const char *spelling;
    const silt_type *type;
} named_type;

struct silt_statement {
    silt_session *session; /* NULL once that has closed. */
    size_t position;       /* Among its statements. */
    silt_arena arena;
    sql_script sql; /* Has no text if the syntax tree was not parsed. */
    const ast_statement *syntax;

    plan_parameters parameters;
    parameter_holder *holders;
    int bound_count;
    VECTOR(named_type) types; /* Those that silt_bind_value has parsed. */

    silt_arena plan_arena;
    statement_run run;
    statement_plan planned;
    bool has_plan; /* And it suits the parameters. */
    uint64_t catalog_version, settings_version;
    int64_t now_us; /* Its own, as its query may go on while the session runs others. */

    struct subscription *subscription; /* What the plan is for, if it follows stored relations. */
    result_cursor cursor;
    bool is_executed;
};

/* Its `syntax` is yet to be set. */
silt_statement *prepared_new(silt_session *session);
/* Frees all that it has of its session's. */
void prepared_detach(silt_statement *self);
