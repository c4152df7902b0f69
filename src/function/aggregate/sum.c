/* SUM, SUM0 and AVG, and their kernels for integers and decimals.
 * A total is kept wider than its result, so only a result that is read can overflow, whatever the order of rows. */
#include "function/aggregate/sum.h"

#include "column/decimal.h"

enum { AVG_MIN_SCALE = 6 };

ALWAYS_INLINE void write_exact(accumulator *acc, silt_column *out, size_t row, int128 number, bool is_null) {
    out->nulls[row] = is_null;
    if (out->type->storage == STORAGE_I128) {
        acc->overflowed |= !decimal_fits(number, DECIMAL_MAX_PRECISION);
        out->i128[row] = number;
    } else {
        int64_t max = type_integer_max(out->type);
        if (UNLIKELY(number > max || number < -max - 1))
            acc->overflowed = true;
        out->i64[row] = (int64_t)number;
    }
}

/* Where nothing is taken back, a sum needs no count: it is kept doubled, with the low bit set once it has a value. */

ALWAYS_INLINE void narrow_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    int64_t *doubled = state;
    int64_t term = (int64_t)((uint64_t)args->i64[row] * 2) & -(int64_t)weight;
    if (UNLIKELY(__builtin_add_overflow(*doubled | weight, term, doubled)))
        acc->overflowed = true; /* Only after billions of rows, and billions of times beyond the result's range. */
}

ALWAYS_INLINE void narrow_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    int64_t doubled = *(const int64_t *)state;
    write_exact(acc, out, row, doubled >> 1, doubled == 0 && sum_starts_null(acc));
}

ALWAYS_INLINE void wide_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    (void)acc;
    state_int128 *doubled = state;
    *doubled = (*doubled | weight) + (int128)(args->i64[row] & -(int64_t)weight) * 2;
}

ALWAYS_INLINE void wide_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    int128 doubled = *(const state_int128 *)state;
    write_exact(acc, out, row, doubled >> 1, doubled == 0 && sum_starts_null(acc));
}

static void narrow_merge(accumulator *acc, void *state, const void *other) {
    int64_t *doubled = state;
    int64_t more = *(const int64_t *)other;
    acc->overflowed |= __builtin_add_overflow(*doubled | (more & 1), more & ~INT64_C(1), doubled);
}

static void wide_merge(accumulator *acc, void *state, const void *other) {
    (void)acc;
    state_int128 *doubled = state;
    int128 more = *(const state_int128 *)other;
    *doubled = (*doubled | (more & 1)) + (more & ~(int128)1);
}

ACCUMULATOR_KERNELS(narrow_sum, int64_t, narrow_apply, narrow_read, .merge = narrow_merge);
ACCUMULATOR_KERNELS(wide_sum, state_int128, wide_apply, wide_read, .merge = wide_merge);

/* Of 64-bit values. */
typedef struct {
    int64_t count;
    state_int128 total;
} counted_total;

/* Of 128-bit values: the sum is total + wraps * 2^128. */
typedef struct {
    counted_total low;
    int64_t wraps;
} long_total;

ALWAYS_INLINE void counted_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    counted_total *sum = state;
    if (accumulator_count(acc, &sum->count, weight))
        sum->total = sum->count ? sum->total + (int128)args->i64[row] * weight : 0;
}

ALWAYS_INLINE void long_add(long_total *sum, int128 term) {
    int128 total = 0;
    if (__builtin_add_overflow(sum->low.total, term, &total))
        sum->wraps += term > 0 ? 1 : -1;
    sum->low.total = total;
}

ALWAYS_INLINE void long_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    long_total *sum = state;
    if (weight == WEIGHT_SKIP || !accumulator_count(acc, &sum->low.count, weight))
        return;
    long_add(sum, weight > 0 ? args->i128[row] : -args->i128[row]);
    if (sum->low.count == 0)
        *sum = (long_total){0};
}

static void counted_merge(accumulator *acc, void *state, const void *other) {
    (void)acc;
    counted_total *sum = state;
    const counted_total *more = other;
    sum->count += more->count;
    sum->total += more->total;
}

static void long_merge(accumulator *acc, void *state, const void *other) {
    (void)acc;
    long_total *sum = state;
    const long_total *more = other;
    sum->low.count += more->low.count;
    sum->wraps += more->wraps;
    long_add(sum, more->low.total);
}

ALWAYS_INLINE void counted_sum_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    const counted_total *sum = state;
    write_exact(acc, out, row, sum->total, sum->count == 0 && sum_starts_null(acc));
}

ALWAYS_INLINE void long_sum_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    const long_total *sum = state;
    acc->overflowed |= sum->wraps != 0;
    counted_sum_read(acc, &sum->low, out, row);
}

ALWAYS_INLINE void integer_avg_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    (void)acc;
    const counted_total *sum = state;
    int64_t count = MAX(sum->count, 1);
    int64_t narrow = (int64_t)sum->total;
    out->i64[row] = narrow == sum->total ? narrow / count : (int64_t)(sum->total / count);
    out->nulls[row] = sum->count == 0;
}

/* The mean at the result's scale, rounded half away from zero. */
static int128 decimal_mean(accumulator *acc, int128 total, int64_t wraps, uint64_t count) {
    int64_t top = wraps - (total < 0);
    bool is_negative = top < 0;
    uint128 low = is_negative ? -(uint128)total : (uint128)total;
    uint64_t high = (uint64_t)(is_negative ? -top - (low != 0) : top);

    /* Long division of the 192-bit magnitude. A mean is no larger than its values, so it fits in 128 bits. */
    uint128 upper = (uint128)(high % count) << 64 | (uint64_t)(low >> 64);
    uint128 lower = (upper % count) << 64 | (uint64_t)low;
    uint128 whole = (upper / count) << 64 | (uint64_t)(lower / count);

    int added_digits = acc->call->type->scale - acc->input->scale;
    if (whole >= (uint128)decimal_powers[DECIMAL_MAX_PRECISION - added_digits]) {
        acc->overflowed = true;
        return 0;
    }
    uint128 factor = (uint128)decimal_powers[added_digits];
    int128 mean = (int128)(whole * factor + (lower % count * factor + count / 2) / count);
    return is_negative ? -mean : mean;
}

ALWAYS_INLINE void write_decimal_mean(accumulator *acc, const counted_total *sum, int64_t wraps, silt_column *out,
                                      size_t row) {
    int128 mean = sum->count ? decimal_mean(acc, sum->total, wraps, (uint64_t)sum->count) : 0;
    write_exact(acc, out, row, mean, sum->count == 0);
}

ALWAYS_INLINE void decimal_avg_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    write_decimal_mean(acc, state, 0, out, row);
}

ALWAYS_INLINE void long_avg_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    const long_total *sum = state;
    write_decimal_mean(acc, &sum->low, sum->wraps, out, row);
}

ACCUMULATOR_KERNELS(counted_sum, counted_total, counted_apply, counted_sum_read, .merge = counted_merge);
ACCUMULATOR_KERNELS(long_sum, long_total, long_apply, long_sum_read, .merge = long_merge);
ACCUMULATOR_KERNELS(integer_avg, counted_total, counted_apply, integer_avg_read, .merge = counted_merge);
ACCUMULATOR_KERNELS(decimal_avg, counted_total, counted_apply, decimal_avg_read, .merge = counted_merge);
ACCUMULATOR_KERNELS(long_avg, long_total, long_apply, long_avg_read, .merge = long_merge);

static void sums_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    (void)acc;
    counted_total *sum = state;
    if (weight == WEIGHT_SKIP)
        return;
    sum->total += args[0].i128[row] * weight;
    sum->count += args[1].i64[row] * weight;
}

static void sums_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    if (out->type->id == TYPE_DECIMAL)
        decimal_avg_read(acc, state, out, row);
    else
        integer_avg_read(acc, state, out, row);
}

ACCUMULATOR_KERNELS(avg_of_sums, counted_total, sums_apply, sums_read, NULL);

const aggregate_function avg_of_sums_aggregate = {.name = "AVG", .kernels = &avg_of_sums};

static const silt_type *sum_type(silt_arena *arena, const silt_type *input) {
    if (input->id == TYPE_DECIMAL)
        return type_decimal(arena, DECIMAL_MAX_PRECISION, input->scale);
    return type_is_numeric(input) ? input : NULL;
}

static const silt_type *avg_type(silt_arena *arena, const silt_type *input) {
    if (input->id == TYPE_DECIMAL)
        return type_decimal(arena, DECIMAL_MAX_PRECISION, MAX(input->scale, AVG_MIN_SCALE));
    return type_is_numeric(input) ? input : NULL;
}

static const accumulator_kernels *sum_choose(const silt_type *input, bool retracts) {
    if (input->storage == STORAGE_F64)
        return float_sum_kernels(retracts);
    if (input->storage == STORAGE_I128)
        return &long_sum;
    if (retracts)
        return &counted_sum;
    return type_is_integer(input) && input->id != TYPE_BIGINT ? &narrow_sum : &wide_sum;
}

static const accumulator_kernels *avg_choose(const silt_type *input, bool retracts) {
    if (input->storage == STORAGE_F64)
        return float_avg_kernels(retracts);
    if (input->storage == STORAGE_I128)
        return &long_avg;
    return input->id == TYPE_DECIMAL ? &decimal_avg : &integer_avg;
}

const aggregate_function sum_aggregate = {
    .name = "SUM",
    .signature = "(x number) -> number",
    .summary = "The sum of the values, or NULL if there are none. It has the type of x; a decimal gets 38 digits.",
    .example = "SUM(x)",
    .example_result = "7",
    .min_args = 1,
    .max_args = 1,
    .result_type = sum_type,
    .takes = "a number",
    .choose = sum_choose,
};

const aggregate_function sum0_aggregate = {
    .name = "SUM0",
    .signature = "(x number) -> number",
    .summary = "As SUM, but 0 if there are no values.",
    .example = "SUM0(x) FILTER (WHERE x > 3)",
    .example_result = "0",
    .min_args = 1,
    .max_args = 1,
    .result_type = sum_type,
    .takes = "a number",
    .choose = sum_choose,
};

const aggregate_function avg_aggregate = {
    .name = "AVG",
    .signature = "(x number) -> number",
    .summary = "The mean of the values. That of integers is truncated; that of decimals has a scale of at least 6.",
    .example = "AVG(x)",
    .example_result = "2",
    .min_args = 1,
    .max_args = 1,
    .result_type = avg_type,
    .takes = "a number",
    .choose = avg_choose,
};
