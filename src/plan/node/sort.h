/* plan/node/sort.h: ORDER BY, LIMIT and OFFSET. */
#pragma once

#include "operator/top_n.h"
#include "plan/node.h"

typedef struct {
    silt_column_list partition; /* In a correlated subquery: which outer row a row belongs to. */
    sort_keys order;            /* May have no keys. */
    int64_t offset, limit;      /* TOP_NO_END is no limit. */
} plan_sorting;

plan_node *plan_sort(const plan_context *context, plan_node *input, plan_sorting sorting, silt_span at);
/* For final rows that have a key and a column. Unlike any other node, it gives them in one order however they come. */
plan_node *plan_sort_by_key(const plan_context *context, plan_node *input);
bool plan_is_sort(const plan_node *node);
