/* function/expr_map.h: a map from nonzero words to pointers, by which a walk visits a shared subexpression once. */
#pragma once

#include "base/macros.h"

typedef struct {
    uintptr_t key;
    const void *value;
} expr_map_entry;

/* Empty when zeroed. */
typedef struct {
    expr_map_entry *entries;
    size_t count, capacity;
} expr_map;

/* NULL if the key is absent. */
const void *expr_map_get(const expr_map *map, uintptr_t key);
void expr_map_put(expr_map *map, uintptr_t key, const void *value);
void expr_map_free(expr_map *map);
