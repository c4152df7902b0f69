#include "column/decimal.h"

#include "column/print.h"
#include "column/shortest.h"
#include "column/wide.h"

#include <math.h>

#define E9 ((int128)1000000000)
#define NINE_POWERS_FROM(first)                                                                                        \
    (first), (first)*10, (first)*100, (first)*1000, (first)*10000, (first)*100000, (first)*1000000, (first)*10000000,  \
        (first)*100000000
#define E18 (E9 * E9)
#define E27 (E18 * E9)
#define E36 (E18 * E18)

const int128 decimal_powers[DECIMAL_MAX_PRECISION + 1] = {
    NINE_POWERS_FROM((int128)1),
    NINE_POWERS_FROM(E9),
    NINE_POWERS_FROM(E18),
    NINE_POWERS_FROM(E27),
    E36,
    (E36 * 10),
    (E36 * 100),
};

static bool give(uint128 magnitude, bool is_negative, int128 *out) {
    if (magnitude >= (uint128)decimal_powers[DECIMAL_MAX_PRECISION])
        return false;
    *out = is_negative ? -(int128)magnitude : (int128)magnitude;
    return true;
}

static uint128 round_divide(uint128 value, uint128 divisor) {
    uint128 quotient = (value | divisor) <= UINT64_MAX ? (uint64_t)value / (uint64_t)divisor : value / divisor;
    return quotient + (value - quotient * divisor >= divisor - divisor / 2);
}

/* False if magnitude * 10^tens overflows. */
static bool scale_up(uint128 magnitude, int tens, uint128 *out) {
    *out = 0;
    if (tens > DECIMAL_MAX_PRECISION)
        return magnitude == 0;
    return !__builtin_mul_overflow(magnitude, (uint128)decimal_powers[tens], out);
}

static bool give_scaled(uint128 magnitude, bool is_negative, int tens, int128 *out) {
    if (tens >= 0)
        return scale_up(magnitude, tens, &magnitude) && give(magnitude, is_negative, out);
    if (tens < -DECIMAL_MAX_PRECISION)
        return give(0, false, out);
    return give(round_divide(magnitude, (uint128)decimal_powers[-tens]), is_negative, out);
}

static bool give_wide(wide_integer *magnitude, bool is_negative, int tens, int128 *out) {
    wide_scale(magnitude, 0, tens + 1);
    bool rounds_up = wide_divide(magnitude, 10) >= 5;
    uint128 narrow;
    return wide_get(magnitude, &narrow) && narrow + rounds_up >= narrow && give(narrow + rounds_up, is_negative, out);
}

static void widen(wide_integer *wide, int128 unscaled, int tens) {
    wide_set(wide, decimal_magnitude(unscaled));
    wide_scale(wide, 0, tens);
}

bool decimal_rescale(int128 unscaled, int from_scale, int to_scale, int128 *out) {
    return give_scaled(decimal_magnitude(unscaled), unscaled < 0, to_scale - from_scale, out);
}

int decimal_compare(int128 a, int a_scale, int128 b, int b_scale) {
    /* What overflows is further from zero than any decimal. */
    if (a_scale < b_scale && !decimal_rescale(a, a_scale, b_scale, &a))
        return a < 0 ? -1 : 1;
    if (b_scale < a_scale && !decimal_rescale(b, b_scale, a_scale, &b))
        return b < 0 ? 1 : -1;
    return (a > b) - (a < b);
}

bool decimal_add(int128 a, int a_scale, int128 b, int b_scale, int scale, int128 *out) {
    int common = MAX(a_scale, b_scale);
    int128 left;
    int128 right;
    int128 sum;
    if (decimal_rescale(a, a_scale, common, &left) && decimal_rescale(b, b_scale, common, &right) &&
        !__builtin_add_overflow(left, right, &sum))
        return decimal_rescale(sum, common, scale, out);

    wide_integer wide_a;
    wide_integer wide_b;
    widen(&wide_a, a, common - a_scale);
    widen(&wide_b, b, common - b_scale);
    bool a_leads = wide_compare(&wide_a, &wide_b) >= 0;
    wide_integer *greater = a_leads ? &wide_a : &wide_b;
    const wide_integer *lesser = a_leads ? &wide_b : &wide_a;
    if ((a < 0) == (b < 0))
        wide_add(greater, lesser);
    else
        wide_subtract(greater, lesser);
    return give_wide(greater, (a_leads ? a : b) < 0, scale - common, out);
}

bool decimal_multiply(int128 a, int a_scale, int128 b, int b_scale, int scale, int128 *out) {
    bool is_negative = (a < 0) != (b < 0);
    int tens = scale - a_scale - b_scale;
    uint128 product;
    if (!__builtin_mul_overflow(decimal_magnitude(a), decimal_magnitude(b), &product))
        return give_scaled(product, is_negative, tens, out);
    wide_integer wide;
    widen(&wide, a, 0);
    wide_multiply(&wide, decimal_magnitude(b));
    return give_wide(&wide, is_negative, tens, out);
}

bool decimal_divide(int128 a, int a_scale, int128 b, int b_scale, int scale, int128 *out) {
    bool is_negative = (a < 0) != (b < 0);
    int tens = scale + b_scale - a_scale;
    uint128 dividend;
    if (tens >= 0 && scale_up(decimal_magnitude(a), tens, &dividend))
        return give(round_divide(dividend, decimal_magnitude(b)), is_negative, out);
    /* One digit more than is kept decides the rounding. */
    wide_integer wide;
    widen(&wide, a, tens + 1);
    wide_divide(&wide, decimal_magnitude(b));
    return give_wide(&wide, is_negative, -1, out);
}

bool decimal_modulo(int128 a, int a_scale, int128 b, int b_scale, int scale, int128 *out) {
    int common = MAX(a_scale, b_scale);
    uint128 divisor;
    uint128 dividend;
    if (!scale_up(decimal_magnitude(b), common - b_scale, &divisor))
        return decimal_rescale(a, a_scale, scale, out);
    assert(divisor);
    if (scale_up(decimal_magnitude(a), common - a_scale, &dividend))
        return give_scaled(dividend % divisor, a < 0, scale - common, out);
    wide_integer wide;
    widen(&wide, a, common - a_scale);
    return give_scaled(wide_divide(&wide, divisor), a < 0, scale - common, out);
}

bool decimal_from_double(double value, int scale, int128 *out) {
    TRY(isfinite(value));
    shortest_decimal text = value == 0 ? (shortest_decimal){0} : shortest_of_double(value);
    return give_scaled(text.digits, value < 0, text.exponent + scale, out);
}

bool decimal_from_float(float value, int scale, int128 *out) {
    TRY(isfinite(value));
    shortest_decimal text = value == 0 ? (shortest_decimal){0} : shortest_of_float(value);
    return give_scaled(text.digits, value < 0, text.exponent + scale, out);
}

/* unscaled / 10^scale as bits * 2^twos, for the usual sizes. `bits` has its lowest bit set if it is inexact, and is
 * long enough that converting it then rounds as the exact quotient would. */
static bool binary_quotient(int128 unscaled, int scale, int64_t *bits, int *twos) {
    uint128 magnitude = decimal_magnitude(unscaled);
    if (magnitude == 0 || magnitude > UINT64_MAX || scale < 0 || scale > DECIMAL_MAX_FIVES)
        return false;
    uint64_t divisor = decimal_power_of_five(scale);
    int shift = 62 + __builtin_clzll((uint64_t)magnitude) - __builtin_clzll(divisor);
    uint128 dividend = magnitude << (shift + 1);
    uint64_t quotient = (uint64_t)(dividend / divisor);
    int64_t halved = (int64_t)(quotient >> 1 | (quotient & 1) | ((uint128)quotient * divisor != dividend));
    *bits = unscaled < 0 ? -halved : halved;
    *twos = -shift - scale;
    return true;
}

enum { SCIENTIFIC_SIZE = 2 * PRINT_MAX_SCALAR };

/* With no point in it, the text means the same in every locale. */
static const char *scientific(char text[SCIENTIFIC_SIZE], int128 unscaled, int scale) {
    char *end = print_decimal(text, unscaled, 0);
    *end++ = 'e';
    *print_integer(end, -(int64_t)scale) = '\0';
    return text;
}

double decimal_to_double(int128 unscaled, int scale) {
    if (decimal_magnitude(unscaled) <= UINT64_C(1) << 53 && scale >= 0 && scale <= DECIMAL_I64_PRECISION)
        return (double)(int64_t)unscaled / (double)(int64_t)decimal_powers[scale]; /* Both are exact. */
    int64_t bits;
    int twos;
    if (binary_quotient(unscaled, scale, &bits, &twos))
        return ldexp((double)bits, twos);
    char text[SCIENTIFIC_SIZE];
    return strtod(scientific(text, unscaled, scale), NULL);
}

float decimal_to_float(int128 unscaled, int scale) {
    if (decimal_magnitude(unscaled) <= UINT64_C(1) << 24 && scale >= 0 && scale <= 10)
        return (float)(int64_t)unscaled / (float)(int64_t)decimal_powers[scale]; /* Both are exact. */
    int64_t bits;
    int twos;
    if (binary_quotient(unscaled, scale, &bits, &twos))
        return ldexpf((float)bits, twos);
    char text[SCIENTIFIC_SIZE];
    return strtof(scientific(text, unscaled, scale), NULL);
}
