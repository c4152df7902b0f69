/* Variance and standard deviation, from the sum of the values and that of their squares, so that rows can be taken
 * back. The two nearly cancel when the mean is large, so they are exact or, for floats, of twice the precision. */
#include "column/decimal.h"
#include "column/wide.h"
#include "function/aggregate/accumulator.h"

#include <math.h>

enum { MIN_DECIMAL_SCALE = 6, SUM_LIMBS = 3, SQUARE_LIMBS = 5 };

static bool takes_root(const accumulator *acc) {
    const aggregate_function *function = acc->call->function;
    return function == &stddev_aggregate || function == &stddev_pop_aggregate || function == &stddev_samp_aggregate;
}

/* What the sum of the squared deviations is divided by. There is no result unless that is positive. */
static int64_t divisor_for(const accumulator *acc, int64_t count) {
    const aggregate_function *function = acc->call->function;
    return function == &var_pop_aggregate || function == &stddev_pop_aggregate ? count : count - 1;
}

/* A number held as the sum of two doubles. */
typedef struct {
    double high, low;
} double_pair;

static double_pair pair_of_sum(double a, double b) {
    double high = a + b;
    double taken = high - a;
    return (double_pair){high, (a - (high - taken)) + (b - taken)};
}

static double_pair pair_add(double_pair a, double_pair b) {
    double_pair sum = pair_of_sum(a.high, b.high);
    return pair_of_sum(sum.high, sum.low + a.low + b.low);
}

static double_pair pair_multiply(double_pair a, double_pair b) {
    double high = a.high * b.high;
    return (double_pair){high, fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high)};
}

typedef struct {
    int64_t count;
    int64_t unbounded; /* Values that are NaN, or too large to square. */
    double_pair sum, squares;
} float_moments;

static const double UNBOUNDED_FROM = 0x1p440;
static const double ROUNDING_NOISE = 0x1p-96; /* As a share of the squares. */

ALWAYS_INLINE void float_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    float_moments *moments = state;
    if (weight == WEIGHT_SKIP)
        return;
    double value = args->f64[row];
    if (!(fabs(value) < UNBOUNDED_FROM)) {
        accumulator_count(acc, &moments->unbounded, weight);
    } else if (accumulator_count(acc, &moments->count, weight)) {
        double_pair term = {value * weight, 0};
        moments->sum = pair_add(moments->sum, term);
        moments->squares = pair_add(moments->squares, pair_multiply(term, (double_pair){value, 0}));
        if (moments->count == 0)
            *moments = (float_moments){.unbounded = moments->unbounded};
    }
}

static void float_merge(accumulator *acc, void *state, const void *other) {
    (void)acc;
    float_moments *moments = state;
    const float_moments *more = other;
    moments->count += more->count;
    moments->unbounded += more->unbounded;
    moments->sum = pair_add(moments->sum, more->sum);
    moments->squares = pair_add(moments->squares, more->squares);
}

static double float_variance(const float_moments *moments, int64_t divisor) {
    if (moments->unbounded)
        return NAN;
    double count = (double)moments->count;
    double_pair scaled = pair_multiply(moments->squares, (double_pair){count, 0});
    double_pair negated = {-moments->sum.high, -moments->sum.low};
    double spread = pair_add(scaled, pair_multiply(moments->sum, negated)).high;
    bool is_noise = moments->count == 1 || spread <= fabs(scaled.high) * ROUNDING_NOISE;
    return is_noise ? 0 : spread / (count * (double)divisor);
}

static void float_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    const float_moments *moments = state;
    int64_t divisor = divisor_for(acc, moments->count + moments->unbounded);
    double variance = divisor > 0 ? float_variance(moments, divisor) : 0;
    double result = takes_root(acc) ? sqrt(variance) : variance;
    out->f64[row] = out->type->id == TYPE_FLOAT ? (float)result : result;
    out->nulls[row] = divisor <= 0;
}

/* In two's complement, with the least limb first. */
typedef struct {
    int64_t count;
    uint64_t sum[SUM_LIMBS], squares[SQUARE_LIMBS];
} exact_moments;

ALWAYS_INLINE void limbs_add(uint64_t *total, int size, const uint64_t *term, int term_size, bool subtracts) {
    uint128 carry = subtracts;
    for (int i = 0; i < size; i++) {
        uint64_t limb = i < term_size ? term[i] : 0;
        carry += (uint128)total[i] + (subtracts ? ~limb : limb);
        total[i] = (uint64_t)carry;
        carry >>= 64;
    }
}

static wide_integer wide_of_limbs(const uint64_t *limbs, int count) {
    wide_integer number = {0};
    memcpy(number.limbs, limbs, sizeof *limbs * (size_t)count);
    for (int i = 0; i < count; i++)
        number.count = limbs[i] ? i + 1 : number.count;
    return number;
}

static void exact_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    exact_moments *moments = state;
    if (weight == WEIGHT_SKIP || !accumulator_count(acc, &moments->count, weight))
        return;
    int128 value = args->type->storage == STORAGE_I128 ? args->i128[row] : args->i64[row];
    uint128 size = decimal_magnitude(value);
    limbs_add(moments->sum, SUM_LIMBS, (uint64_t[]){(uint64_t)size, (uint64_t)(size >> 64)}, 2,
              (value < 0) != (weight < 0));
    if (LIKELY(size <= UINT64_MAX)) {
        uint128 square = size * size;
        limbs_add(moments->squares, SQUARE_LIMBS, (uint64_t[]){(uint64_t)square, (uint64_t)(square >> 64)}, 2,
                  weight < 0);
    } else {
        wide_integer square;
        wide_set(&square, size);
        wide_multiply(&square, size);
        limbs_add(moments->squares, SQUARE_LIMBS, square.limbs, square.count, weight < 0);
    }
    if (moments->count == 0)
        *moments = (exact_moments){0};
}

static void exact_merge(accumulator *acc, void *state, const void *other) {
    (void)acc;
    exact_moments *moments = state;
    const exact_moments *more = other;
    moments->count += more->count;
    limbs_add(moments->sum, SUM_LIMBS, more->sum, SUM_LIMBS, false);
    limbs_add(moments->squares, SQUARE_LIMBS, more->squares, SQUARE_LIMBS, false);
}

static void divide(wide_integer *number, uint128 divisor, bool rounds) {
    uint128 rest = wide_divide(number, divisor);
    if (rounds && rest >= divisor - rest)
        wide_add(number, &(wide_integer){.count = 1, .limbs = {1}});
}

/* (squares - sum * sum / count) / divisor, with `added_digits` more than the squares have. As in Flink, each division
 * truncates for integers and rounds for decimals. False if the sum has more than 128 bits. */
static bool exact_variance(const exact_moments *moments, int64_t divisor, int added_digits, bool rounds,
                           wide_integer *out) {
    uint64_t magnitude[SUM_LIMBS] = {0};
    limbs_add(magnitude, SUM_LIMBS, moments->sum, SUM_LIMBS, (int64_t)moments->sum[SUM_LIMBS - 1] < 0);
    wide_integer centre = wide_of_limbs(magnitude, SUM_LIMBS);
    uint128 sum = 0;
    TRY(wide_get(&centre, &sum));
    wide_multiply(&centre, sum);
    wide_scale(&centre, 0, added_digits);
    divide(&centre, (uint128)moments->count, rounds);

    *out = wide_of_limbs(moments->squares, SQUARE_LIMBS);
    wide_scale(out, 0, added_digits);
    wide_subtract(out, wide_compare(out, &centre) >= 0 ? &centre : out);
    divide(out, (uint128)divisor, rounds);
    return true;
}

static double wide_to_double(const wide_integer *number) {
    double sum = 0;
    for (int i = 0; i < number->count; i++)
        sum += ldexp((double)number->limbs[i], 64 * i);
    return sum;
}

static bool exact_result(const accumulator *acc, const exact_moments *moments, int64_t divisor, int128 *out) {
    const silt_type *type = acc->call->type;
    bool is_decimal = type->id == TYPE_DECIMAL;
    int scale = MAX(2 * acc->input->scale, type->scale);
    wide_integer variance;
    TRY(exact_variance(moments, divisor, scale - 2 * acc->input->scale, is_decimal, &variance));
    if (takes_root(acc)) {
        double root = sqrt(wide_to_double(&variance) / pow(10, scale));
        TRY(decimal_from_double(is_decimal ? root : floor(root), type->scale, out));
    } else {
        divide(&variance, (uint128)decimal_powers[scale - type->scale], true);
        uint128 narrow = 0;
        TRY(wide_get(&variance, &narrow) && narrow < (uint128)decimal_powers[DECIMAL_MAX_PRECISION]);
        *out = (int128)narrow;
    }
    return is_decimal || *out <= type_integer_max(type);
}

static void exact_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    const exact_moments *moments = state;
    int64_t divisor = divisor_for(acc, moments->count);
    int128 result = 0;
    if (divisor > 0 && !exact_result(acc, moments, divisor, &result))
        acc->overflowed = true;
    if (out->type->storage == STORAGE_I128)
        out->i128[row] = result;
    else
        out->i64[row] = (int64_t)result;
    out->nulls[row] = divisor <= 0;
}

ACCUMULATOR_KERNELS(float_spread, float_moments, float_apply, float_read, .merge = float_merge);
ACCUMULATOR_KERNELS(exact_spread, exact_moments, exact_apply, exact_read, .merge = exact_merge);

static const silt_type *spread_type(silt_arena *arena, const silt_type *input) {
    if (input->id == TYPE_DECIMAL)
        return type_decimal(arena, DECIMAL_MAX_PRECISION, MAX(input->scale, MIN_DECIMAL_SCALE));
    return type_is_numeric(input) ? input : NULL;
}

static const accumulator_kernels *spread_choose(const silt_type *input, bool retracts) {
    (void)retracts;
    return input->storage == STORAGE_F64 ? &float_spread : &exact_spread;
}

#define SPREAD(spelling, what, result)                                                                                 \
    {                                                                                                                  \
        .name = (spelling), .signature = "(x number) -> number", .summary = (what),                                    \
        .example = spelling "(CAST(x AS DOUBLE))", .example_result = (result), .min_args = 1, .max_args = 1,           \
        .result_type = spread_type, .takes = "a number", .choose = spread_choose                                       \
    }

const aggregate_function var_pop_aggregate =
    SPREAD("VAR_POP", "The variance of a population, in the type that AVG gives.", "0.8888888888888888");
const aggregate_function var_samp_aggregate =
    SPREAD("VAR_SAMP", "The variance of a sample, or NULL for fewer than two values.", "1.3333333333333333");
const aggregate_function variance_aggregate = SPREAD("VARIANCE", "The same as VAR_SAMP.", "1.3333333333333333");
const aggregate_function stddev_pop_aggregate =
    SPREAD("STDDEV_POP", "The square root of VAR_POP.", "0.9428090415820634");
const aggregate_function stddev_samp_aggregate =
    SPREAD("STDDEV_SAMP", "The square root of VAR_SAMP.", "1.1547005383792515");
const aggregate_function stddev_aggregate = SPREAD("STDDEV", "The same as STDDEV_SAMP.", "1.1547005383792515");
