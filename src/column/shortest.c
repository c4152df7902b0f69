/* The value and the midpoints to its neighbours are scaled exactly to integers of 18 or 19 digits. Every integer
 * between the midpoints reads back as the value, so digits are dropped for as long as one is left between them. */
#include "column/shortest.h"

#include "column/decimal.h"
#include "column/wide.h"

typedef struct {
    uint64_t floor;
    bool is_exact;
} scaled;

static scaled scale_slowly(uint64_t number, int twos, int tens) {
    wide_integer wide;
    wide_set(&wide, number);
    bool is_exact = wide_scale(&wide, twos, tens);
    return (scaled){wide.limbs[0], is_exact};
}

/* number * 2^twos * 10^tens */
ALWAYS_INLINE scaled scale(uint64_t number, int twos, int tens) {
    if (UNLIKELY(tens < 0 || tens > DECIMAL_MAX_FIVES))
        return scale_slowly(number, twos, tens);
    uint128 product = (uint128)number * decimal_power_of_five(tens);
    int shift = twos + tens;
    if (shift >= 0)
        return (scaled){(uint64_t)(product << shift), true};
    uint64_t floor = (uint64_t)(product >> -shift);
    return (scaled){floor, (uint128)floor << -shift == product};
}

/* The candidates are above `below` and up to `last`. */
typedef struct {
    uint64_t below, last, value;
    int dropped;
} candidates;

ALWAYS_INLINE void try_dropping(candidates *range, int digits, uint64_t power) {
    if (range->below / power < range->last / power && range->value / power >= 10)
        *range = (candidates){range->below / power, range->last / power, range->value / power, range->dropped + digits};
}

/* Of significand * 2^twos. At a power of two the neighbour below is nearer than the one above. */
static shortest_decimal shortest(uint64_t significand, int twos, bool is_lopsided) {
    int top_bit = 63 - __builtin_clzll(significand) + twos;
    int tens = 17 - (top_bit * 315653 >> 20); /* 315653 / 2^20 is log10(2). */
    scaled low = scale(4 * significand - 2 + is_lopsided, twos - 2, tens);
    scaled high = scale(4 * significand + 2, twos - 2, tens);
    scaled doubled = scale(8 * significand, twos - 2, tens);

    bool wins_ties = significand % 2 == 0;
    candidates range = {low.floor - (low.is_exact && wins_ties), high.floor - (high.is_exact && !wins_ties),
                        doubled.floor / 2, 0};
    try_dropping(&range, 16, UINT64_C(10000000000000000));
    try_dropping(&range, 8, 100000000);
    try_dropping(&range, 4, 10000);
    try_dropping(&range, 2, 100);
    try_dropping(&range, 1, 10);

    uint64_t unit = (uint64_t)decimal_powers[range.dropped];
    uint64_t doubled_rest = doubled.floor - 2 * range.value * unit;
    bool rounds_up = doubled_rest > unit || (doubled_rest == unit && (!doubled.is_exact || range.value % 2));
    shortest_decimal result = {range.value + rounds_up, range.dropped - tens};
    result.digits = MIN(MAX(result.digits, range.below + 1), range.last);
    while (result.digits % 10 == 0) {
        result.digits /= 10;
        result.exponent++;
    }
    return result;
}

static shortest_decimal shortest_of_fields(uint64_t fraction, int exponent, int fraction_bits, int bias) {
    uint64_t significand = exponent ? fraction | UINT64_C(1) << fraction_bits : fraction;
    return shortest(significand, MAX(exponent, 1) - bias - fraction_bits, fraction == 0 && exponent > 1);
}

shortest_decimal shortest_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return shortest_of_fields(bits & ((UINT64_C(1) << 52) - 1), (int)(bits >> 52 & 0x7ff), 52, 1023);
}

shortest_decimal shortest_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return shortest_of_fields(bits & ((UINT32_C(1) << 23) - 1), (int)(bits >> 23 & 0xff), 23, 127);
}
