/* plan/node/calc.h: filter, then project. It is the glue between other nodes, so everything may know about it. */
#pragma once

#include "plan/node.h"

typedef struct {
    plan_exprs filter; /* All must be TRUE. One that can fail sees only the rows that passed those before it. */
    plan_exprs outputs;
} plan_calc;

/* NULL if it is another kind of node. */
plan_calc *plan_as_calc(const plan_node *node);

/* `names` may be NULL, as may any of them: a column then keeps its name, and anything else is named by its position. */
plan_node *plan_project(const plan_context *context, plan_node *input, plan_exprs outputs, const char *const *names);
plan_node *plan_filter(const plan_context *context, plan_node *input, plan_exprs conjuncts);
plan_node *plan_pick(const plan_context *context, plan_node *input, silt_column_list columns);
/* Appends to *node those of the expressions that are not already columns, and says where each of them is. */
silt_column_list plan_materialize(const plan_context *context, plan_node **node, plan_exprs exprs);

/* Follows a column down through calcs that pass it on unchanged. Returns the node that makes it, and its place there.
 */
plan_node *plan_trace(plan_node *node, int *column);
/* A copy of the calcs from `top` down to `bottom`, on `replacement`, which has the columns of `bottom`.
 * Unless `carried` is -1, that column of the replacement is passed up as an extra, last one. */
plan_node *plan_graft(const plan_context *context, plan_node *top, const plan_node *bottom, plan_node *replacement,
                      int carried);
