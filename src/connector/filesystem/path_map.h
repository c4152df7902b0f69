/* connector/filesystem/path_map.h: a hash table from paths to pointers, empty when zeroed. */
#pragma once

#include "base/macros.h"

typedef struct {
    const char *path;
    size_t length;
    void *value;
} path_entry;

typedef struct {
    path_entry *entries;
    size_t count, capacity;
} path_map;

/* NULL if the path is not there. */
void *path_map_find(const path_map *map, const char *path, size_t length);
/* The path is new, and is borrowed. `value` is not NULL. */
void path_map_add(path_map *map, const char *path, void *value);
/* Leaves it empty and ready for use. */
void path_map_free(path_map *map);
