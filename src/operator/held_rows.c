#include "operator/held_rows.h"

/* Timers that are all due at once are a queue. The row follows as much of this as the context asks for, and has its
 * kind in its owner's first byte. */
typedef struct {
    int64_t tick;
    int64_t watermark;
    silt_place place;
} held_labels;

held_rows held_open(const operator_context *context, row_layout row) {
    size_t row_offset = context->emits_places       ? sizeof(held_labels)
                        : context->emits_watermarks ? offsetof(held_labels, place)
                                                    : offsetof(held_labels, watermark);
    return (held_rows){context, row, row_offset, timers_open(context->heap, row_offset + row.size, false)};
}

void held_add(const held_rows *held, const silt_batch *changes) {
    const operator_context *context = held->context;
    const size_t size = held->items.item_size;
    char *items = arena_alloc(context->scratch, size * changes->row_count);
    rows_encode(&held->row, changes->columns, changes->row_count, items + held->row_offset, size);
    for (size_t i = 0; i < changes->row_count; i++) {
        held_labels labels = {.tick = INT64_MIN};
        if (context->emits_watermarks)
            labels.watermark = changes->watermarks[i];
        if (context->emits_places)
            labels.place = changes->places[i];
        char *row = items + i * size + held->row_offset;
        memcpy(items + i * size, &labels, held->row_offset);
        row[0] = (char)batch_kind(changes, i);
        row_keep(context->heap, &held->row, row);
    }
    timers_add(&held->items, items, changes->row_count);
}

silt_batch held_take(const held_rows *held, silt_arena *arena) {
    const operator_context *context = held->context;
    const char **rows = ARENA_ARRAY(arena, const char *, context->batch_rows);
    const size_t count = timers_take(&held->items, INT64_MIN, rows, context->batch_rows);
    silt_batch batch = batch_new(arena, held->row.column_count, count);
    batch.kinds = arena_alloc(arena, count);
    batch.watermarks = context->emits_watermarks ? ARENA_ARRAY(arena, int64_t, count) : NULL;
    batch.places = context->emits_places ? ARENA_ARRAY(arena, silt_place, count) : NULL;
    uint8_t any_kind = ROW_INSERT;
    for (size_t i = 0; i < count; i++) {
        const held_labels *labels = (const held_labels *)rows[i];
        if (batch.watermarks)
            batch.watermarks[i] = labels->watermark;
        if (batch.places)
            batch.places[i] = labels->place;
        rows[i] += held->row_offset;
        any_kind |= batch.kinds[i] = (uint8_t)rows[i][0];
        row_release(context->heap, &held->row, rows[i]);
    }
    if (any_kind == ROW_INSERT)
        batch.kinds = NULL;
    rows_decode(context->heap, &held->row, rows, count, arena, batch.columns);
    for (int c = 0; c < batch.column_count; c++)
        column_own_text(arena, &batch.columns[c], count);
    return batch;
}
