/* plan/node/rank_range.h: what a condition says about a column that counts from 1. */
#pragma once

#include "function/expr.h"

typedef struct {
    int column;
    int64_t first, last; /* INT64_MAX for no end. It is empty if `last` is less. */
    bool is_exact;       /* Otherwise the condition also fails for some numbers in the range. */
} rank_range;

/* False unless the condition only compares one BIGINT column with constants. */
bool rank_range_of(const silt_expr *condition, rank_range *out);
