#include "operator/changes.h"

ALWAYS_INLINE bool values_differ(const silt_column *a, const silt_column *b, size_t row, silt_storage storage) {
    if (storage == STORAGE_BOOL)
        return a->booleans[row] != b->booleans[row];
    if (storage == STORAGE_I128)
        return a->i128[row] != b->i128[row];
    if (storage == STORAGE_TEXT)
        return !text_equal(&a->texts[row], &b->texts[row]);
    return a->i64[row] != b->i64[row];
}

ALWAYS_INLINE void mark_differences(silt_column a, silt_column b, size_t count, uint8_t *restrict differs,
                                    silt_storage storage) {
    if (!a.nulls && !b.nulls) {
        for (size_t i = 0; i < count; i++)
            differs[i] |= values_differ(&a, &b, i, storage);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        bool is_null = column_is_null(&a, i);
        bool has_other_value = values_differ(&a, &b, i, storage);
        differs[i] |= is_null != column_is_null(&b, i) || (!is_null && has_other_value);
    }
}

void column_mark_differences(const silt_column *a, const silt_column *b, size_t count, uint8_t *differs) {
    silt_storage storage = a->type->storage;
    if (storage == STORAGE_BOOL)
        mark_differences(*a, *b, count, differs, STORAGE_BOOL);
    else if (storage == STORAGE_I128)
        mark_differences(*a, *b, count, differs, STORAGE_I128);
    else if (storage == STORAGE_TEXT)
        mark_differences(*a, *b, count, differs, STORAGE_TEXT);
    else
        mark_differences(*a, *b, count, differs, STORAGE_I64);
}

static bool is_one_change_each(const uint8_t *existed, const uint8_t *exists, const uint8_t *differs, size_t count,
                               bool emits_update_before) {
    uint8_t all = true;
    for (size_t i = 0; i < count; i++)
        all &= exists[i] & ((existed[i] ^ 1) | (differs[i] & !emits_update_before));
    return all;
}

change_list changes_between(silt_arena *arena, const uint8_t *existed, const uint8_t *exists, const uint8_t *differs,
                            size_t count, bool emits_update_before) {
    uint32_t *restrict rows = ARENA_ARRAY(arena, uint32_t, 2 * count);
    uint8_t *restrict kinds = arena_alloc(arena, 2 * count);
    if (is_one_change_each(existed, exists, differs, count, emits_update_before)) {
        for (size_t i = 0; i < count; i++) {
            rows[i] = (uint32_t)i;
            kinds[i] = existed[i] ? ROW_UPDATE_AFTER : ROW_INSERT;
        }
        return (change_list){.count = count, .rows = rows, .kinds = kinds, .is_identity = true};
    }
    size_t total = 0;
    unsigned any_retracts = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned was = existed[i];
        unsigned is = exists[i];
        unsigned retracts = was & ((is ^ 1) | (differs[i] & emits_update_before));
        rows[total] = (uint32_t)i;
        kinds[total] = is ? ROW_UPDATE_BEFORE : ROW_DELETE;
        total += retracts;
        rows[total] = (uint32_t)i;
        kinds[total] = was ? ROW_UPDATE_AFTER : ROW_INSERT;
        total += is & ((was ^ 1) | differs[i]);
        any_retracts |= retracts;
    }
    return (change_list){.count = total, .rows = rows, .kinds = kinds, .has_retractions = any_retracts};
}

ALWAYS_INLINE void merge(char *restrict target, const void *before, const void *after, size_t width,
                         change_list changes) {
    const char *const sides[2] = {after, before};
    for (size_t i = 0; i < changes.count; i++)
        memcpy(target + i * width, sides[row_kind_retracts(changes.kinds[i])] + changes.rows[i] * width, width);
}

silt_column changes_column(silt_arena *arena, const change_list *changes, const silt_column *before,
                           const silt_column *after) {
    if (changes->is_identity)
        return *after;
    if (!changes->has_retractions || before == after)
        return column_gather(arena, after, changes->rows, changes->count);

    silt_column result = column_new(arena, after->type, changes->count);
    size_t width = type_width(after->type);
    if (width == 8)
        merge(result.values, before->values, after->values, 8, *changes);
    else if (width == 16)
        merge(result.values, before->values, after->values, 16, *changes);
    else
        merge(result.values, before->values, after->values, 1, *changes);

    if (before->nulls || after->nulls) {
        const uint8_t *none = arena_zeroed(arena, changes->rows[changes->count - 1] + 1);
        result.nulls = arena_alloc(arena, changes->count);
        merge((char *)result.nulls, before->nulls ? before->nulls : none, after->nulls ? after->nulls : none, 1,
              *changes);
    }
    return result;
}
