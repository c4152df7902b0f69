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
