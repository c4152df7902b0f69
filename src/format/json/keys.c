#include "format/json/keys.h"

json_keys json_keys_new(silt_arena *arena, const char *const *names, int count) {
    size_t bucket_count = 64;
    while (bucket_count < 8 * (size_t)count)
        bucket_count *= 2;
    json_keys keys = {.items = ARENA_ARRAY(arena, json_key, count),
                      .count = count,
                      .buckets = ARENA_ARRAY(arena, int, bucket_count),
                      .bucket_mask = bucket_count - 1};
    memset(keys.buckets, -1, bucket_count * sizeof *keys.buckets);
    for (int i = 0; i < count; i++) {
        /* The copy can be read past its end. */
        keys.items[i] = json_key_of(arena_strdup(arena, names[i]), strlen(names[i]));
        size_t bucket = json_key_bucket(&keys, keys.items[i]);
        while (keys.buckets[bucket] >= 0)
            bucket = (bucket + 1) & keys.bucket_mask;
        keys.buckets[bucket] = i;
    }
    return keys;
}
