#include "column/column.h"

#include "base/hash.h"

silt_column column_new(silt_arena *arena, const silt_type *type, size_t count) {
    return (silt_column){.type = type, .values = arena_alloc(arena, type_width(type) * count)};
}

silt_column column_repeat(silt_arena *arena, const silt_type *type, silt_value value, size_t count) {
    silt_column column = column_new(arena, type, count);
    size_t width = type_width(type);
    if (value.is_null) {
        memset(column.values, 0, width * count);
        column.nulls = memset(arena_alloc(arena, count), 1, count);
    } else if (width == 1) {
        memset(column.values, value.boolean, count);
    } else if (width == 8) {
        for (size_t i = 0; i < count; i++)
            column.i64[i] = value.i64;
    } else {
        for (size_t i = 0; i < count; i++)
            column.texts[i] = value.text;
    }
    return column;
}

void column_set_null(silt_arena *arena, silt_column *column, size_t count, size_t row) {
    if (!column->nulls)
        column->nulls = arena_zeroed(arena, count);
    column->nulls[row] = 1;
    size_t width = type_width(column->type);
    memset((char *)column->values + row * width, 0, width);
}

silt_column column_slice(const silt_column *column, size_t first) {
    return (silt_column){.type = column->type,
                         .values = (char *)column->values + first * type_width(column->type),
                         .nulls = column->nulls ? column->nulls + first : NULL};
}

ALWAYS_INLINE void gather(char *restrict target, const char *source, size_t width, const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy(target + i * width, source + rows[i] * width, width);
}

void items_gather(void *target, const void *source, size_t width, const uint32_t *rows, size_t count) {
    if (width == 8)
        gather(target, source, 8, rows, count);
    else if (width == 16)
        gather(target, source, 16, rows, count);
    else
        gather(target, source, 1, rows, count);
}

silt_column column_gather(silt_arena *arena, const silt_column *column, const uint32_t *rows, size_t count) {
    silt_column result = column_new(arena, column->type, count);
    items_gather(result.values, column->values, type_width(column->type), rows, count);
    if (column->nulls) {
        result.nulls = arena_alloc(arena, count);
        items_gather(result.nulls, column->nulls, 1, rows, count);
    }
    return result;
}

ALWAYS_INLINE void scatter(void *restrict target, const void *source, size_t width, const uint32_t *rows,
                           size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)target + rows[i] * width, (const char *)source + i * width, width);
}

void column_scatter(silt_arena *arena, silt_column *target, size_t target_count, const silt_column *source,
                    const uint32_t *rows, size_t count) {
    size_t width = type_width(source->type);
    if (width == 8)
        scatter(target->values, source->values, 8, rows, count);
    else if (width == 16)
        scatter(target->values, source->values, 16, rows, count);
    else
        scatter(target->values, source->values, 1, rows, count);

    if (source->nulls && !target->nulls)
        target->nulls = arena_zeroed(arena, target_count);
    if (target->nulls) {
        for (size_t i = 0; i < count; i++)
            target->nulls[rows[i]] = column_is_null(source, i);
    }
}

void column_own_text(silt_arena *arena, silt_column *column, size_t count) {
    if (column->type->storage != STORAGE_TEXT)
        return;
    silt_text *texts = column->texts;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += texts[i].length > TEXT_INLINE ? texts[i].length : 0;
    if (total == 0)
        return;
    /* After a join many rows point to the same text, which is then copied once. */
    enum { RECENT_BITS = 7 };
    struct {
        const char *source;
        const silt_text *copy;
    } recent[1 << RECENT_BITS] = {0};
    char *bytes = arena_alloc(arena, total);
    for (size_t i = 0; i < count; i++) {
        if (texts[i].length <= TEXT_INLINE)
            continue;
        const char *source = texts[i].pointer;
        size_t slot = ((uintptr_t)source * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - RECENT_BITS);
        if (recent[slot].source == source && recent[slot].copy->length == texts[i].length) {
            texts[i].pointer = recent[slot].copy->pointer;
            continue;
        }
        recent[slot].source = source;
        recent[slot].copy = &texts[i];
        texts[i].pointer = memcpy(bytes, source, texts[i].length);
        bytes += texts[i].length;
    }
}

silt_column column_clone(silt_arena *arena, const silt_column *column, size_t count) {
    silt_column copy = {.type = column->type};
    copy.values = arena_copy(arena, column->values, type_width(column->type) * count);
    if (column->nulls)
        copy.nulls = arena_copy(arena, column->nulls, count);
    column_own_text(arena, &copy, count);
    return copy;
}

size_t column_select_true(const silt_column *column, size_t count, uint32_t *rows) {
    const uint8_t *values = column->booleans;
    const uint8_t *nulls = column->nulls;
    size_t selected = 0;
    for (size_t i = 0; i < count; i++) {
        rows[selected] = (uint32_t)i;
        selected += values[i] & (nulls ? !nulls[i] : 1);
    }
    return selected;
}

ALWAYS_INLINE void hash_column(const silt_column *column, silt_storage storage, size_t count,
                               uint64_t *restrict hashes) {
    const uint64_t null_word = UINT64_C(0x5bd1e9955bd1e995);
    const uint8_t *nulls = column->nulls;
    const void *values = column->values;
    for (size_t i = 0; i < count; i++) {
        if (nulls && nulls[i]) {
            hashes[i] = hash_word(hashes[i], null_word);
        } else if (storage == STORAGE_BOOL) {
            hashes[i] = hash_word(hashes[i], ((const uint8_t *)values)[i]);
        } else if (storage == STORAGE_I64) {
            hashes[i] = hash_word(hashes[i], ((const uint64_t *)values)[i]);
        } else {
            const silt_text *text = (const silt_text *)values + i;
            bool is_long = storage == STORAGE_TEXT && text->length > TEXT_INLINE;
            uint64_t rest = is_long ? hash_bytes(text->pointer, text->length) : text->words[1];
            hashes[i] = hash_word(hash_word(hashes[i], text->words[0]), rest);
        }
    }
}

void columns_hash(const silt_column *columns, int column_count, size_t count, uint64_t *hashes) {
    for (size_t i = 0; i < count; i++)
        hashes[i] = HASH_SEED;
    for (int c = 0; c < column_count; c++) {
        silt_storage storage = columns[c].type->storage;
        if (storage == STORAGE_TEXT)
            hash_column(&columns[c], STORAGE_TEXT, count, hashes);
        else if (storage == STORAGE_I128)
            hash_column(&columns[c], STORAGE_I128, count, hashes);
        else if (storage == STORAGE_BOOL)
            hash_column(&columns[c], STORAGE_BOOL, count, hashes);
        else
            hash_column(&columns[c], STORAGE_I64, count, hashes);
    }
}
