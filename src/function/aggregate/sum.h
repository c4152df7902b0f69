/* function/aggregate/sum.h: the kernels of SUM, SUM0 and AVG, by the kind of number. */
#pragma once

#include "function/aggregate/accumulator.h"

const accumulator_kernels *float_sum_kernels(bool retracts);
const accumulator_kernels *float_avg_kernels(bool retracts);

/* Whether a sum of no values is NULL rather than 0. */
static inline bool sum_starts_null(const accumulator *acc) {
    return acc->call->function != &sum0_aggregate;
}
