/* format/json/keys.h: finds which of some names a member's key is. Immutable. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *name;
    size_t length;
} json_key;

typedef struct {
    json_key *items;
    int count;
    uint64_t lengths; /* A bit for each length, modulo 64, which turns most other keys away. */
    int *buckets;     /* One more than an index in `items`, or 0. */
    size_t bucket_mask;
} json_keys;

/* Borrows the names. */
json_keys json_keys_new(silt_arena *arena, const char *const *names, int count);
/* The index of a name, or -1. `guess` is tried first, and may be `count`. */
int json_keys_find(const json_keys *keys, const char *name, size_t length, int guess);
