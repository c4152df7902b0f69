/* plan/node/join.h: what a join is asked to do, and the node that does it without regard to time.
 * bind_join_node (bind/join.c) is the one place where a plan_join becomes a node. It is called for ON, and again, on
 * the same inputs, when WHERE adds conditions. So later clauses see the time attributes and changes of the final node.
 */
#pragma once

#include "operator/join_kind.h"
#include "plan/node.h"

typedef struct {
    const silt_expr *sides[2]; /* Of one type. Each is over the columns of its own input, counted from 0. */
    bool matches_nulls;        /* IS NOT DISTINCT FROM */
} plan_join_key;

typedef struct {
    join_kind kind;
    plan_node *inputs[2];
    VECTOR(plan_join_key) keys;
    plan_exprs residual;  /* The other conditions, over the left columns followed by the right ones. */
    plan_exprs conjuncts; /* All of the above, as they were given. */
    bool is_single;       /* A left join in which a second match is an error. */
    silt_span at;
} plan_join;

/* Sorts conjuncts over the left and then the right columns into keys and the rest. */
plan_join plan_join_of(const plan_context *context, join_kind kind, plan_node *left, plan_node *right,
                       plan_exprs conjuncts, silt_span at);

/* The same condition, with any equality that an OR implies as a conjunct of its own. */
plan_exprs exprs_factor_out(const expr_env *env, plan_exprs conjuncts);

enum { FIRST_PLACEHOLDER_COLUMN = 1 << 20 }; /* The binder's stand-ins for columns that do not exist yet. */

/* Adds `by` to the number of each real column from `first` on. */
const silt_expr *expr_shift(silt_arena *arena, const silt_expr *expr, int first, int by);

/* Has the left columns, and then what the kind adds. None is a time attribute, but for those of a stream
 * that is joined to stored relations where late rows correct. */
plan_node *plan_regular_join(const plan_context *context, plan_join join);
/* Given the sizes of a regular join's inputs, chooses the side to be read first, and may look the other up by it. */
void plan_size_join(const plan_context *context, plan_node *node);
/* That side. -1 for any other node. */
int plan_join_first_side(const plan_node *node);
/* For the binder: what a regular join was made from. NULL for any other node. */
const plan_join *plan_as_regular_join(const plan_node *node);
/* For the binder: whether a column was the processing time before joins. It can still say "now" to a lookup. */
bool plan_was_processing_time(plan_node *node, int column);
