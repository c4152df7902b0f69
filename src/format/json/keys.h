/* format/json/keys.h: finds which of some names a member's key is. Immutable. */
#pragma once

#include "base/arena.h"
#include "base/hash.h"

/* Its first and last eight bytes are all there is to most names. */
typedef struct {
    const char *name;
    size_t length;
    uint64_t head, tail;
} json_key;

typedef struct {
    json_key *items;
    int count;
    int *buckets; /* An index in `items`, or -1. */
    size_t bucket_mask;
} json_keys;

json_keys json_keys_new(silt_arena *arena, const char *const *names, int count);

/* Eight bytes can be read at `name`, whatever its length. */
static inline json_key json_key_of(const char *name, size_t length) {
    json_key key = {.name = name, .length = length};
    size_t word_length = MIN(length, sizeof key.head);
    memcpy(&key.head, name, sizeof key.head);
    memcpy(&key.tail, name + length - word_length, sizeof key.tail);
    size_t half_shift = 4 * (sizeof key.head - word_length);
    key.head = key.head << half_shift << half_shift;
    key.tail = key.tail << half_shift << half_shift;
    return key;
}

static inline size_t json_key_bucket(const json_keys *keys, json_key key) {
    return hash_word(HASH_SEED + key.length + 2 * key.tail, key.head) & keys->bucket_mask;
}

static inline bool json_key_equal(const json_key *known, json_key key) {
    return known->head == key.head && known->tail == key.tail && known->length == key.length &&
           (key.length <= 2 * sizeof key.head || memcmp(known->name, key.name, key.length) == 0);
}

/* The index of a name, or -1. `guess` is tried first, and may be `count`. */
static inline int json_keys_find(const json_keys *keys, json_key key, int guess) {
    if (guess < keys->count && json_key_equal(&keys->items[guess], key))
        return guess;
    for (size_t bucket = json_key_bucket(keys, key);; bucket = (bucket + 1) & keys->bucket_mask) {
        int index = keys->buckets[bucket];
        if (index < 0 || json_key_equal(&keys->items[index], key))
            return index;
    }
}
