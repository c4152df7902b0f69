#include "function/expr_map.h"

#include "base/hash.h"
#include "base/memory.h"

static expr_map_entry *find(const expr_map *map, uintptr_t key) {
    size_t slot = hash_word(HASH_SEED, key) & (map->capacity - 1);
    while (map->entries[slot].key && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

const void *expr_map_get(const expr_map *map, uintptr_t key) {
    return map->capacity ? find(map, key)->value : NULL;
}

static void grow(expr_map *map) {
    expr_map larger = {.count = map->count, .capacity = MAX(2 * map->capacity, 16)};
    larger.entries = memory_new(larger.capacity * sizeof *larger.entries);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].key)
            *find(&larger, map->entries[i].key) = map->entries[i];
    }
    free(map->entries);
    *map = larger;
}

void expr_map_put(expr_map *map, uintptr_t key, const void *value) {
    if (2 * map->count >= map->capacity)
        grow(map);
    expr_map_entry *entry = find(map, key);
    map->count += !entry->key;
    *entry = (expr_map_entry){key, value};
}

void expr_map_free(expr_map *map) {
    free(map->entries);
    *map = (expr_map){0};
}
