/* What unit tests share: cmocka, and random numbers that are the same on every run unless SILT_SEED says otherwise. */
#pragma once

#include "base/hash.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **unused)

static inline uint64_t random_bits(void) {
    static uint64_t counter;
    if (counter == 0) {
        const char *seed = getenv("SILT_SEED");
        counter = hash_word(HASH_SEED, seed ? strtoull(seed, NULL, 10) : 1);
    }
    return hash_word(hash_word(HASH_SEED, counter++), 0);
}

/* Both bounds are included. */
static inline int64_t random_between(int64_t low, int64_t high) {
    return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}
