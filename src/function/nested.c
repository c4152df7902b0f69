#include "function/nested.h"

#include "base/hash.h"

#include <math.h>

/* The index of the key's item, or `count`. The search starts at `first`, and goes round. */
static size_t find_key(const silt_type *type, const silt_text *map, const silt_value *key, size_t first) {
    const silt_type *key_type = type->fields[0].type;
    size_t count = packed_count(map);
    for (size_t i = first; i < first + count; i += 2) {
        size_t index = i < count ? i : i - count;
        silt_value candidate = packed_get(map, index, key_type);
        if (values_equal(key_type, &candidate, key))
            return index;
    }
    return count;
}

silt_value map_lookup(const silt_type *type, const silt_text *map, const silt_value *key) {
    size_t index = find_key(type, map, key, 0);
    return index < packed_count(map) ? packed_get(map, index + 1, type->fields[1].type) : NULL_VALUE;
}

bool values_equal(const silt_type *type, const silt_value *a, const silt_value *b) {
    if (a->is_null || b->is_null || type->storage != STORAGE_TEXT)
        return value_compare(type, a, b) == 0;
    bool has_same_bytes = text_equal(&a->text, &b->text);
    if (has_same_bytes || !type_is_nested(type))
        return has_same_bytes;
    size_t count = packed_count(&a->text);
    if (count != packed_count(&b->text))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t other = i;
        if (type_is_keyed(type)) {
            silt_value key = packed_get(&a->text, i, type->fields[0].type);
            other = find_key(type, &b->text, &key, i++) + 1;
            if (other > count)
                return false;
        }
        const silt_type *item_type = packed_item_type(type, i);
        silt_value left = packed_get(&a->text, i, item_type);
        silt_value right = packed_get(&b->text, other, item_type);
        if (!values_equal(item_type, &left, &right))
            return false;
    }
    return true;
}

static uint64_t hash_of(const silt_type *type, const silt_value *value) {
    if (value->is_null || (type_is_floating(type) && (value->f64 == 0 || isnan(value->f64))))
        return 0;
    if (type->storage != STORAGE_TEXT)
        return hash_word(HASH_SEED, type->storage == STORAGE_BOOL ? value->boolean : (uint64_t)value->i64);
    if (!type_is_nested(type))
        return hash_bytes(text_data(&value->text), value->text.length);
    uint64_t hash = 0;
    for (size_t i = 0, count = packed_count(&value->text); i < count; i++) {
        silt_value item = packed_get(&value->text, i, packed_item_type(type, i));
        hash += hash_word(HASH_SEED + (type_is_keyed(type) ? i % 2 : i), hash_of(packed_item_type(type, i), &item));
    }
    return hash;
}

value_tally value_tally_new(silt_arena *arena, const silt_type *type, size_t capacity) {
    size_t size = 4;
    while (size <= capacity + capacity / 2)
        size *= 2;
    return (value_tally){type, ARENA_ZEROS(arena, value_tally_entry, size), size - 1};
}

size_t *value_tally_of(value_tally *tally, const silt_value *value) {
    for (size_t place = hash_of(tally->type, value);; place++) {
        value_tally_entry *entry = &tally->entries[place & tally->mask];
        if (!entry->value)
            entry->value = value;
        if (entry->value == value || values_equal(tally->type, entry->value, value))
            return &entry->number;
    }
}

static size_t merge_many_keys(const silt_type *type, silt_value *items, size_t count) {
    SCOPED(arena_free) silt_arena arena = {0};
    const silt_value *given = arena_copy(&arena, items, count * sizeof *items);
    value_tally ends = value_tally_new(&arena, type->fields[0].type, count / 2);
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 2) {
        size_t *end = value_tally_of(&ends, &given[i]);
        if (*end == 0)
            *end = kept += 2;
        memcpy(&items[*end - 2], &given[i], 2 * sizeof *items);
    }
    return kept;
}

size_t map_merge_keys(const silt_type *type, silt_value *items, size_t count) {
    enum { MOST_ITEMS_TO_SEARCH = 48 };
    if (count > MOST_ITEMS_TO_SEARCH)
        return merge_many_keys(type, items, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i += 2) {
        size_t place = 0;
        while (place < kept && !values_equal(type->fields[0].type, &items[place], &items[i]))
            place += 2;
        items[place] = items[i];
        items[place + 1] = items[i + 1];
        kept = MAX(kept, place + 2);
    }
    return kept;
}

bool call_pack(const silt_call *call, const silt_value *items, size_t count, silt_text *out) {
    const silt_type *type = call->expr->type;
    size_t size = count * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) {
        const silt_type *item_type = packed_item_type(type, i);
        if (!items[i].is_null)
            size += item_type->storage == STORAGE_TEXT ? items[i].text.length : type_width(item_type);
    }
    if (size > TEXT_MAX_BYTES)
        return call_fail(call, SILT_LIMIT, "the result of %s would be larger than %d MB", call->expr->function->name,
                         TEXT_MAX_BYTES >> 20);
    *out = packed_make(call->arena, type, items, count);
    return true;
}
