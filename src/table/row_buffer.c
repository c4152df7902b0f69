#include "table/row_buffer.h"

enum { FULL_ROWS = 1 << 18, FULL_BYTES = 32 << 20 };

static void *moved(silt_arena *arena, const void *items, size_t item_size, size_t count, size_t capacity) {
    void *copy = arena_alloc(arena, item_size * capacity);
    return count ? memcpy(copy, items, item_size * count) : copy;
}

static void grow(row_buffer *buffer, size_t needed) {
    silt_batch *held = &buffer->rows;
    buffer->capacity = MAX(needed, 4 * buffer->capacity);
    held->kinds = moved(&buffer->arena, held->kinds, 1, held->row_count, buffer->capacity);
    for (int c = 0; c < held->column_count; c++) {
        silt_column *column = &held->columns[c];
        size_t width = type_width(column->type);
        column->values = moved(&buffer->arena, column->values, width, held->row_count, buffer->capacity);
        if (column->nulls)
            column->nulls = moved(&buffer->arena, column->nulls, 1, held->row_count, buffer->capacity);
    }
}

static void copy_flags(uint8_t *target, const uint8_t *source, size_t count) {
    if (source)
        memcpy(target, source, count);
    else
        memset(target, 0, count);
}

void row_buffer_append(row_buffer *buffer, const silt_batch *rows) {
    silt_batch *held = &buffer->rows;
    if (!rows->row_count)
        return;
    if (!buffer->capacity) {
        *held = batch_new(&buffer->arena, rows->column_count, 0);
        for (int c = 0; c < rows->column_count; c++)
            held->columns[c] = (silt_column){.type = rows->columns[c].type};
    }
    const size_t first = held->row_count;
    const size_t count = rows->row_count;
    if (first + count > buffer->capacity)
        grow(buffer, first + count);
    copy_flags(held->kinds + first, rows->kinds, count);
    for (int c = 0; c < held->column_count; c++) {
        const silt_column *source = &rows->columns[c];
        silt_column *column = &held->columns[c];
        if (source->nulls && !column->nulls)
            column->nulls = arena_zeroed(&buffer->arena, buffer->capacity);
        silt_column added = column_slice(column, first);
        memcpy(added.values, source->values, count * type_width(column->type));
        if (added.nulls)
            copy_flags(added.nulls, source->nulls, count);
        if (column->type->storage == STORAGE_TEXT)
            column_own_text(&buffer->arena, &added, count);
    }
    held->row_count += count;
}

bool row_buffer_is_full(const row_buffer *buffer) {
    return buffer->rows.row_count >= FULL_ROWS || arena_used(&buffer->arena) >= FULL_BYTES;
}

void row_buffer_clear(row_buffer *buffer) {
    arena_reset(&buffer->arena);
    buffer->rows = (silt_batch){0};
    buffer->capacity = 0;
}

void row_buffer_free(void *buffer) {
    arena_free(&((row_buffer *)buffer)->arena);
}
