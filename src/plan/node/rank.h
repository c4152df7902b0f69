/* plan/node/rank.h: ROW_NUMBER() over a stream. It has no operator: once a filter limits the number, the binder puts a
 * node in its place that keeps just those rows. */
#pragma once

#include "plan/node.h"

typedef struct {
    silt_column_list partition, order;
    const ast_order *directions; /* For each of `order`. */
} plan_ranking;

/* Appends the number. */
plan_node *plan_rank(const plan_context *context, plan_node *input, plan_ranking ranking, silt_span at);
/* What gives the rows of `node` in which `column` is at most `last`, with the same columns. NULL unless that column is
 * a row number and some operator can do this. */
plan_node *plan_limit_rank(const plan_context *context, plan_node *node, int column, int64_t last);
