/* operator/calc.h: filter, then project. Each change is judged alone, so an update can lose either half. */
#pragma once

#include "function/expr.h"
#include "operator/operator.h"

typedef struct {
    const silt_expr *filter;         /* May be NULL. */
    const silt_expr *const *outputs; /* One for each output column. */
    bool drops_update_before;        /* The consumer has no need of -U. */
} calc_spec;

extern const operator_type calc_operator;
