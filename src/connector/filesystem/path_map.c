#include "connector/filesystem/path_map.h"

#include "base/hash.h"
#include "base/memory.h"

enum { LEAST_CAPACITY = 16 };

/* The path's entry, or the free one where it belongs. */
static path_entry *probe(const path_map *map, const char *path, size_t length) {
    for (size_t at = hash_bytes(path, length);; at++) {
        path_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->value || (entry->length == length && memcmp(entry->path, path, length) == 0))
            return entry;
    }
}

void *path_map_find(const path_map *map, const char *path, size_t length) {
    return map->count ? probe(map, path, length)->value : NULL;
}

static void grow(path_map *map) {
    path_map old = *map;
    map->capacity = MAX(2 * old.capacity, (size_t)LEAST_CAPACITY);
    map->entries = memory_new(map->capacity * sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].value)
            *probe(map, old.entries[i].path, old.entries[i].length) = old.entries[i];
    }
    free(old.entries);
}

void path_map_add(path_map *map, const char *path, void *value) {
    if (2 * ++map->count > map->capacity)
        grow(map);
    size_t length = strlen(path);
    *probe(map, path, length) = (path_entry){path, length, value};
}

void path_map_free(path_map *map) {
    free(map->entries);
    *map = (path_map){0};
}
