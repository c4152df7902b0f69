/* plan/node/rank.h: ROW_NUMBER, RANK and DENSE_RANK. Once a filter limits the number, a node takes its place that keeps
 * just those rows. */
#pragma once

#include "operator/over.h"
#include "plan/node.h"

typedef struct {
    const analytic_function *function;
    silt_column_list partition, order;
    const ast_order *directions; /* For each of `order`. */
} plan_ranking;

/* Appends the number. */
plan_node *plan_rank(const plan_context *context, plan_node *input, plan_ranking ranking, silt_span at);
/* If the condition sets an end to such a number, *node becomes one that lacks the rows beyond it. Returns whether that
 * leaves the condition nothing to do. */
bool plan_limit_rank(const plan_context *context, plan_node **node, const silt_expr *condition);
