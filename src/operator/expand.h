/* operator/expand.h: each change becomes one for each projection, side by side. It feeds grouping sets. */
#pragma once

#include "function/expr.h"
#include "operator/operator.h"

typedef struct {
    const silt_expr *const *const *projections; /* Each has one expression for each output column. */
    int projection_count;
} expand_spec;

extern const operator_type expand_operator;
