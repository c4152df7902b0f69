/* function/aggregate.h: aggregate functions, as the planner sees them. */
#pragma once

#include "column/batch.h"
#include "function/expr.h"

typedef struct aggregate_function aggregate_function;

/* One aggregate of a GROUP BY or a window. Its arguments and its filter are columns of the operator's input. */
typedef struct {
    const aggregate_function *function;
    const silt_type *type; /* Of the result. */
    silt_column_list args; /* None for COUNT(*). */
    int filter;            /* A BOOLEAN column, or -1. */
    bool is_distinct;
    /* For a function that needs order, over rows that retract. It goes by one more argument instead of by arrival: a
     * ROW that is never NULL, and is equal only where the values are. */
    bool is_ranked;
    silt_span at;
} aggregate_call;

/* In any case. NULL if there is none. */
const aggregate_function *aggregate_find(const char *name);
/* Counts through all of them, and gives NULL after the last. */
const aggregate_function *aggregate_at(size_t index);
const char *aggregate_name(const aggregate_function *function);
/* Whether the result depends on the order in which rows arrive. */
bool aggregate_needs_order(const aggregate_function *function);
/* Whether it does, and a call of it may be ranked. A user's function may not. */
bool aggregate_takes_rank(const aggregate_function *function);
/* Whether two groups of insert-only rows, whose columns are `input`, can be made one without seeing the rows again. */
bool aggregate_can_merge(const aggregate_call *call, const silt_field *input);
/* Fails if the function cannot take a row back. */
MUST_USE bool aggregate_check_retracts(const aggregate_call *call, silt_error *err);
/* Whether the call has to remember the values that it has seen. */
bool aggregate_drops_duplicates(const aggregate_call *call);
/* The function to call for IGNORE NULLS. NULL if there is none. */
const aggregate_function *aggregate_ignoring_nulls(const aggregate_function *function);

/* A call as calls on shares of its rows, and one more on their results. No value of a DISTINCT call is in two shares.
 */
typedef struct {
    aggregate_call partials[2];
    int partial_count;
    aggregate_call final; /* Without its arguments. */
} aggregate_parts;

/* False if the call cannot be split so that it gives exactly the same result. */
bool aggregate_split(silt_arena *arena, const aggregate_call *call, const silt_field *input, aggregate_parts *out);

/* Checks the arguments, replaces each with a cast if the function needs one, and gives the result's type. */
MUST_USE bool aggregate_bind(const expr_env *env, const aggregate_function *function, const silt_expr **args,
                             int arg_count, silt_span at, const silt_type **type, silt_error *err);
