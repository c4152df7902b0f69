/* function/nested.h: what kernels on rows, arrays and maps share. */
#pragma once

#include "column/packed.h"
#include "function/function.h"

static inline bool type_is_keyed(const silt_type *type) {
    return type->id == TYPE_MAP || type->id == TYPE_MULTISET;
}

/* NULL equals NULL, and the order of a map's entries does not count. */
bool values_equal(const silt_type *type, const silt_value *a, const silt_value *b);

/* Values of one type, each with a number that starts at 0. Equality is that of values_equal. */
typedef struct {
    const silt_value *value;
    size_t number;
} value_tally_entry;

typedef struct {
    const silt_type *type;
    value_tally_entry *entries;
    size_t mask;
} value_tally;

/* For at most `capacity` different values. */
value_tally value_tally_new(silt_arena *arena, const silt_type *type, size_t capacity);
/* The value's number. A value that is new is borrowed. */
size_t *value_tally_of(value_tally *tally, const silt_value *value);

/* The value under that key, or NULL. */
silt_value map_lookup(const silt_type *type, const silt_text *map, const silt_value *key);
/* Keeps one entry for each key, in the place of the first and with the value of the last. Returns the items left. */
size_t map_merge_keys(const silt_type *type, silt_value *items, size_t count);
/* packed_make, within the limit on a value's size. */
MUST_USE bool call_pack(const silt_call *call, const silt_value *items, size_t count, silt_text *out);
