#include "column/wide.h"

#include "column/decimal.h"

enum { TENS_PER_STEP = 19, TWOS_PER_STEP = 63 }; /* The largest powers that one limb holds. */

static void trim(wide_integer *number) {
    while (number->count && !number->limbs[number->count - 1])
        number->count--;
}

static uint64_t limb(const wide_integer *number, int index) {
    return index < number->count ? number->limbs[index] : 0;
}

void wide_set(wide_integer *number, uint128 value) {
    number->limbs[0] = (uint64_t)value;
    number->limbs[1] = (uint64_t)(value >> 64);
    number->count = 2;
    trim(number);
}

bool wide_get(const wide_integer *number, uint128 *out) {
    *out = (uint128)limb(number, 1) << 64 | limb(number, 0);
    return number->count <= 2;
}

int wide_compare(const wide_integer *a, const wide_integer *b) {
    for (int i = MAX(a->count, b->count) - 1; i >= 0; i--) {
        if (limb(a, i) != limb(b, i))
            return limb(a, i) < limb(b, i) ? -1 : 1;
    }
    return 0;
}

void wide_add(wide_integer *number, const wide_integer *addend) {
    int count = MAX(number->count, addend->count) + 1;
    uint128 carry = 0;
    for (int i = 0; i < count; i++) {
        carry += (uint128)limb(number, i) + limb(addend, i);
        number->limbs[i] = (uint64_t)carry;
        carry >>= 64;
    }
    number->count = count;
    trim(number);
}

void wide_subtract(wide_integer *number, const wide_integer *subtrahend) {
    bool borrow = false;
    for (int i = 0; i < number->count; i++) {
        uint128 difference = (uint128)number->limbs[i] - limb(subtrahend, i) - borrow;
        number->limbs[i] = (uint64_t)difference;
        borrow = difference >> 64;
    }
    trim(number);
}

void wide_multiply(wide_integer *number, uint128 factor) {
    assert(number->count + 2 <= WIDE_LIMBS);
    uint128 carry = 0;
    for (int i = 0; i < number->count; i++) {
        uint128 low = (uint128)number->limbs[i] * (uint64_t)factor + (uint64_t)carry;
        carry = (uint128)number->limbs[i] * (uint64_t)(factor >> 64) + (carry >> 64) + (low >> 64);
        number->limbs[i] = (uint64_t)low;
    }
    number->limbs[number->count++] = (uint64_t)carry;
    number->limbs[number->count++] = (uint64_t)(carry >> 64);
    trim(number);
}

/* One step of long division: (*rest, next) by a divisor whose top bit is set. The guess from the divisor's top limb
 * is never too low, and is corrected against its bottom limb. */
static uint64_t divide_step(uint128 *rest, uint64_t next, uint128 divisor) {
    uint64_t top = (uint64_t)(divisor >> 64);
    uint128 guess = *rest / top;
    guess = MIN(guess, (uint128)UINT64_MAX);
    uint128 left = *rest - guess * top;
    while (left <= UINT64_MAX && guess * (uint64_t)divisor > (left << 64 | next)) {
        guess--;
        left += top;
    }
    *rest = (left << 64 | next) - guess * (uint64_t)divisor;
    return (uint64_t)guess;
}

uint128 wide_divide(wide_integer *number, uint128 divisor) {
    uint128 rest = 0;
    if (divisor <= UINT64_MAX) {
        for (int i = number->count - 1; i >= 0; i--) {
            rest = rest << 64 | number->limbs[i];
            number->limbs[i] = (uint64_t)(rest / divisor);
            rest -= number->limbs[i] * divisor;
        }
    } else {
        int shift = __builtin_clzll((uint64_t)(divisor >> 64));
        wide_multiply(number, (uint128)1 << shift);
        for (int i = number->count - 1; i >= 0; i--)
            number->limbs[i] = divide_step(&rest, number->limbs[i], divisor << shift);
        rest >>= shift;
    }
    trim(number);
    return rest;
}

bool wide_scale(wide_integer *number, int twos, int tens) {
    for (int left = tens; left > 0; left -= TENS_PER_STEP)
        wide_multiply(number, (uint128)decimal_powers[MIN(left, TENS_PER_STEP)]);
    for (int left = twos; left > 0; left -= TWOS_PER_STEP)
        wide_multiply(number, (uint128)1 << MIN(left, TWOS_PER_STEP));
    uint128 lost = 0;
    for (int left = -tens; left > 0 && number->count; left -= TENS_PER_STEP)
        lost |= wide_divide(number, (uint128)decimal_powers[MIN(left, TENS_PER_STEP)]);
    for (int left = -twos; left > 0 && number->count; left -= TWOS_PER_STEP)
        lost |= wide_divide(number, (uint128)1 << MIN(left, TWOS_PER_STEP));
    return !lost;
}
