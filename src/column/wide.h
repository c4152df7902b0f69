/* column/wide.h: unsigned integers wider than 128 bits, for the rare steps of decimal arithmetic and of printing a
 * double that need them. Callers stay within WIDE_LIMBS. */
#pragma once

#include "base/macros.h"

enum { WIDE_LIMBS = 20 }; /* The smallest double, scaled to 19 digits, takes 1,190 bits. */

typedef struct {
    int count; /* Of limbs in use. The top one is not zero. */
    uint64_t limbs[WIDE_LIMBS];
} wide_integer;

void wide_set(wide_integer *number, uint128 value);
/* False if it has more than 128 bits. */
MUST_USE bool wide_get(const wide_integer *number, uint128 *out);
int wide_compare(const wide_integer *a, const wide_integer *b);

void wide_add(wide_integer *number, const wide_integer *addend);
/* `subtrahend` is not the greater. */
void wide_subtract(wide_integer *number, const wide_integer *subtrahend);
void wide_multiply(wide_integer *number, uint128 factor);
/* Returns the remainder. */
uint128 wide_divide(wide_integer *number, uint128 divisor);

/* Multiplies by 2^twos * 10^tens, rounding down. Returns whether that was exact. */
bool wide_scale(wide_integer *number, int twos, int tens);
