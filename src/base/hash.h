/* base/hash.h: hashes that are the same on every processor, because they place keys in state and in key groups. */
#pragma once

#include "base/macros.h"

#include <xxhash.h>

#define HASH_SEED UINT64_C(0x243f6a8885a308d3)

/* Mixes one more word into `hash`. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    uint128 product = (uint128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline uint64_t hash_bytes(const void *bytes, size_t length) {
    return XXH3_64bits(bytes, length);
}
