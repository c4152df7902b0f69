/* COUNT. A plain COUNT(*) needs no accumulator, as the aggregator counts each group's rows anyway. */
#include "function/aggregate/accumulator.h"

#include <limits.h>

ALWAYS_INLINE void count_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    (void)args, (void)row;
    accumulator_count(acc, state, weight);
}

/* With nothing to take back there is nothing to check, and the rows of one group are summed as vectors. */
ALWAYS_INLINE void tally_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    (void)acc, (void)args, (void)row;
    *(int64_t *)state += weight;
}

ALWAYS_INLINE void count_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    (void)acc;
    out->i64[row] = *(const int64_t *)state;
    out->nulls[row] = false;
}

static void count_merge(accumulator *acc, void *state, const void *other) {
    (void)acc;
    *(int64_t *)state += *(const int64_t *)other;
}

ACCUMULATOR_KERNELS(count_kernels, int64_t, count_apply, count_read, NULL);
ACCUMULATOR_KERNELS(tally_kernels, int64_t, tally_apply, count_read, .merge = count_merge);

static const silt_type *count_type(silt_arena *arena, const silt_type *input) {
    (void)arena, (void)input;
    return &type_bigint;
}

static const accumulator_kernels *count_choose(const silt_type *input, bool retracts) {
    (void)input;
    return retracts ? &count_kernels : &tally_kernels;
}

const aggregate_function count_aggregate = {
    .name = "COUNT",
    .signature = "(* | x, ...) -> BIGINT",
    .summary = "The number of rows, or of those in which no argument is NULL.",
    .example = "COUNT(x)",
    .example_result = "3",
    .max_args = INT_MAX,
    .result_type = count_type,
    .choose = count_choose,
};

const aggregate_function approx_count_distinct_aggregate = {
    .name = "APPROX_COUNT_DISTINCT",
    .signature = "(x T) -> BIGINT",
    .summary = "The same as COUNT(DISTINCT x), so it is exact.",
    .example = "APPROX_COUNT_DISTINCT(x)",
    .example_result = "2",
    .min_args = 1,
    .max_args = 1,
    .implies_distinct = true,
    .result_type = count_type,
    .choose = count_choose,
};
