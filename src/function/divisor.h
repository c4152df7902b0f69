/* function/divisor.h: division of many numbers by one, as a multiplication and a shift.
 * The method is that of Granlund and Montgomery, "Division by invariant integers using multiplication". */
#pragma once

#include "base/macros.h"

typedef struct {
    uint64_t value, multiplier;
    int shift;
} fixed_divisor;

static inline uint64_t magnitude64(int64_t number) {
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* `value` is from 2 to 2^63. */
static inline fixed_divisor divisor_new(uint64_t value) {
    int bits = 64 - __builtin_clzll(value - 1);
    return (fixed_divisor){value, (uint64_t)(((uint128)1 << (63 + bits)) / value) + 1, bits - 1};
}

/* `number` is at most 2^63. */
static inline uint64_t divisor_divide(fixed_divisor divisor, uint64_t number) {
    return (uint64_t)((uint128)number * divisor.multiplier >> 64) >> divisor.shift;
}

/* Rounds towards zero. */
static inline int64_t divisor_truncate(fixed_divisor divisor, int64_t number) {
    int64_t sign = number >> 63;
    return ((int64_t)divisor_divide(divisor, magnitude64(number)) ^ sign) - sign;
}

/* Rounds towards minus infinity. */
static inline int64_t divisor_floor(fixed_divisor divisor, int64_t number) {
    int64_t sign = number >> 63;
    return (int64_t)divisor_divide(divisor, (uint64_t)(number ^ sign)) ^ sign;
}

/* Rounds halves away from zero. `number` is at most 2^62 from zero, and the divisor at most 2^62. */
static inline int64_t divisor_round(fixed_divisor divisor, int64_t number) {
    int64_t sign = number >> 63;
    return ((int64_t)divisor_divide(divisor, magnitude64(number) + divisor.value / 2) ^ sign) - sign;
}

static inline bool divisor_can_round(int128 number) {
    return (uint128)number + (UINT64_C(1) << 62) < UINT64_C(1) << 63;
}
