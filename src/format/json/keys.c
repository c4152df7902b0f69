#include "format/json/keys.h"

#include "base/hash.h"

json_keys json_keys_new(silt_arena *arena, const char *const *names, int count) {
    size_t bucket_count = 4;
    while (bucket_count < 4 * (size_t)count)
        bucket_count *= 2;
    json_keys keys = {.items = ARENA_ARRAY(arena, json_key, count),
                      .count = count,
                      .buckets = ARENA_ZEROS(arena, int, bucket_count),
                      .bucket_mask = bucket_count - 1};
    for (int i = 0; i < count; i++) {
        size_t length = strlen(names[i]);
        keys.items[i] = (json_key){names[i], length};
        keys.lengths |= UINT64_C(1) << (length % 64);
        size_t bucket = hash_bytes(names[i], length) & keys.bucket_mask;
        while (keys.buckets[bucket])
            bucket = (bucket + 1) & keys.bucket_mask;
        keys.buckets[bucket] = i + 1;
    }
    return keys;
}

static bool is_named(const json_key *key, const char *name, size_t length) {
    return key->length == length && memcmp(key->name, name, length) == 0;
}

int json_keys_find(const json_keys *keys, const char *name, size_t length, int guess) {
    if (!(keys->lengths >> (length % 64) & 1))
        return -1;
    if (guess < keys->count && is_named(&keys->items[guess], name, length))
        return guess;
    size_t bucket = hash_bytes(name, length) & keys->bucket_mask;
    for (; keys->buckets[bucket]; bucket = (bucket + 1) & keys->bucket_mask) {
        int index = keys->buckets[bucket] - 1;
        if (is_named(&keys->items[index], name, length))
            return index;
    }
    return -1;
}
