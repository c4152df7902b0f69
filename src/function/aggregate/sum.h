/* function/aggregate/sum.h: the kernels of SUM, SUM0 and AVG, by the kind of number. */
#pragma once

#include "function/aggregate/accumulator.h"

const accumulator_kernels *float_sum_kernels(bool retracts);
const accumulator_kernels *float_avg_kernels(bool retracts);

/* AVG from partial results: a 128-bit sum of 64-bit values, and their count. */
extern const aggregate_function avg_of_sums_aggregate;

/* Whether a sum of no values is NULL rather than 0. */
static inline bool sum_starts_null(const accumulator *acc) {
    return acc->call->function != &sum0_aggregate;
}
