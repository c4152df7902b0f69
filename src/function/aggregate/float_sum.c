/* SUM and AVG of FLOAT and DOUBLE. */
#include "function/aggregate/sum.h"

#include <math.h>

ALWAYS_INLINE void write_float(silt_column *out, size_t row, double number, bool is_null) {
    out->f64[row] = out->type->id == TYPE_FLOAT ? (float)number : number;
    out->nulls[row] = is_null;
}

typedef struct {
    int64_t count;
    double total;
} plain_total;

ALWAYS_INLINE void plain_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    (void)acc;
    plain_total *sum = state;
    sum->count += weight;
    sum->total += weight ? args->f64[row] : 0.0;
}

static void plain_merge(accumulator *acc, void *state, const void *other) {
    (void)acc;
    plain_total *sum = state;
    const plain_total *more = other;
    sum->count += more->count;
    sum->total += more->total;
}

ALWAYS_INLINE void plain_sum_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    const plain_total *sum = state;
    write_float(out, row, sum->total, sum->count == 0 && sum_starts_null(acc));
}

ALWAYS_INLINE void plain_avg_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    (void)acc;
    const plain_total *sum = state;
    write_float(out, row, sum->total / (double)MAX(sum->count, 1), sum->count == 0);
}

/* A total with what rounding took from it, so that a large value which comes and goes spares the small ones. */
typedef struct {
    int64_t count;
    double total, error;
} compensated_total;

/* Values that could make the total infinite or NaN are kept apart from it, so that they too can be taken back. */
typedef struct {
    compensated_total ordinary;
    compensated_total huge;  /* Scaled down by HUGE_SCALE. */
    int64_t rising, falling; /* Infinities of either sign. A NaN counts as one of each. */
} revocable_total;

static const double HUGE_FROM = 0x1p128, HUGE_SCALE = 0x1p128;

ALWAYS_INLINE void compensated_add(accumulator *acc, compensated_total *sum, double value, int weight) {
    if (!accumulator_count(acc, &sum->count, weight))
        return;
    double term = weight > 0 ? value : -value;
    double total = sum->total + term;
    double taken = total - sum->total;
    double error = sum->error + ((sum->total - (total - taken)) + (term - taken));
    sum->total = sum->count ? total : 0.0;
    sum->error = sum->count ? error : 0.0;
}

ALWAYS_INLINE void revocable_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    revocable_total *sum = state;
    if (weight == WEIGHT_SKIP)
        return;
    double value = args->f64[row];
    if (LIKELY(fabs(value) < HUGE_FROM)) {
        compensated_add(acc, &sum->ordinary, value, weight);
    } else if (isfinite(value)) {
        compensated_add(acc, &sum->huge, value / HUGE_SCALE, weight);
    } else {
        if (value != -INFINITY)
            accumulator_count(acc, &sum->rising, weight);
        if (value != INFINITY)
            accumulator_count(acc, &sum->falling, weight);
    }
}

ALWAYS_INLINE double revocable_value(const revocable_total *sum) {
    if (UNLIKELY(sum->rising && sum->falling))
        return NAN;
    if (UNLIKELY(sum->rising || sum->falling))
        return sum->rising ? INFINITY : -INFINITY;
    return (sum->huge.total + sum->huge.error) * HUGE_SCALE + (sum->ordinary.total + sum->ordinary.error);
}

/* A NaN is counted twice, which cannot show in a result. */
ALWAYS_INLINE int64_t revocable_count(const revocable_total *sum) {
    return sum->ordinary.count + sum->huge.count + sum->rising + sum->falling;
}

ALWAYS_INLINE void revocable_sum_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    write_float(out, row, revocable_value(state), revocable_count(state) == 0 && sum_starts_null(acc));
}

ALWAYS_INLINE void revocable_avg_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    (void)acc;
    int64_t count = revocable_count(state);
    write_float(out, row, revocable_value(state) / (double)MAX(count, 1), count == 0);
}

ACCUMULATOR_KERNELS(plain_sum, plain_total, plain_apply, plain_sum_read, .merge = plain_merge);
ACCUMULATOR_KERNELS(plain_avg, plain_total, plain_apply, plain_avg_read, .merge = plain_merge);
ACCUMULATOR_KERNELS(revocable_sum, revocable_total, revocable_apply, revocable_sum_read, NULL);
ACCUMULATOR_KERNELS(revocable_avg, revocable_total, revocable_apply, revocable_avg_read, NULL);

const accumulator_kernels *float_sum_kernels(bool retracts) {
    return retracts ? &revocable_sum : &plain_sum;
}

const accumulator_kernels *float_avg_kernels(bool retracts) {
    return retracts ? &revocable_avg : &plain_avg;
}
