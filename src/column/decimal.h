/* column/decimal.h: exact arithmetic on unscaled decimals of up to 38 digits, with scales from 0 to 38.
 * Digits that do not fit the result's scale are rounded half away from zero, once. A function that returns bool is
 * false when its result has more than 38 digits; holding it to a smaller precision is decimal_fits' job. */
#pragma once

#include "column/type.h"

/* Ten to the power of the index. */
extern const int128 decimal_powers[DECIMAL_MAX_PRECISION + 1];

enum { DECIMAL_MAX_FIVES = 27 }; /* The largest power of five in 64 bits. */

static inline uint64_t decimal_power_of_five(int exponent) {
    return (uint64_t)(decimal_powers[exponent] >> exponent);
}

static inline bool decimal_fits(int128 unscaled, int precision) {
    return unscaled < decimal_powers[precision] && unscaled > -decimal_powers[precision];
}

static inline uint128 decimal_magnitude(int128 unscaled) {
    return unscaled < 0 ? -(uint128)unscaled : (uint128)unscaled;
}

/* value / divisor, rounded half away from zero. `divisor` is positive. */
static inline int64_t decimal_round_divide64(int64_t value, int64_t divisor) {
    int64_t rest = value % divisor;
    int64_t half = divisor - divisor / 2;
    return value / divisor + (rest >= half) - (rest <= -half);
}

/* `to_scale` may be negative: 1250 at scale 0 is 13 at scale -2. */
MUST_USE bool decimal_rescale(int128 unscaled, int from_scale, int to_scale, int128 *out);
/* Negative, zero or positive. */
int decimal_compare(int128 a, int a_scale, int128 b, int b_scale);

/* Each gives its result at `scale`. To subtract, add the negation. A divisor is not zero. */
MUST_USE bool decimal_add(int128 a, int a_scale, int128 b, int b_scale, int scale, int128 *out);
MUST_USE bool decimal_multiply(int128 a, int a_scale, int128 b, int b_scale, int scale, int128 *out);
MUST_USE bool decimal_divide(int128 a, int a_scale, int128 b, int b_scale, int scale, int128 *out);
/* The remainder has the sign of `a`. */
MUST_USE bool decimal_modulo(int128 a, int a_scale, int128 b, int b_scale, int scale, int128 *out);

/* From the shortest text that reads back as `value`, so 1.005 is 1.01 at scale 2. False also for NaN and infinities.
 * `scale` may be negative, as for decimal_rescale. */
MUST_USE bool decimal_from_double(double value, int scale, int128 *out);
MUST_USE bool decimal_from_float(float value, int scale, int128 *out);
/* Correctly rounded. `scale` may be negative. */
double decimal_to_double(int128 unscaled, int scale);
float decimal_to_float(int128 unscaled, int scale);
