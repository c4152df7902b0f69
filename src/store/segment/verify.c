/* Reads all of a segment, and checks that it is in order and that its list of blocks tells the truth. */
#include "store/keys.h"
#include "store/segment/reading.h"

static bool is_within(store_range range, int64_t number) {
    return number >= range.least && number <= range.most;
}

static bool stamp_is_within(const stamp_ranges *ranges, store_stamp stamp) {
    return is_within(ranges->txn, stamp.txn) && is_within(ranges->time_us, stamp.time_us);
}

/* Each of these gives what is wrong, or NULL. */

static const char *check_order(const store_layout *layout, const version_batch *batch) {
    for (size_t i = 1; i < batch->rows.row_count; i++) {
        int order = key_compare_rows(layout->key, batch->rows.columns, i - 1, batch->rows.columns, i);
        if (order > 0)
            return "keys are out of order";
        if (order == 0 && batch->ends[i - 1].txn > batch->starts[i].txn)
            return "versions of a key overlap";
    }
    return NULL;
}

static const char *check_ranges(const segment_block *block, const version_batch *batch, const uint32_t *positions) {
    for (size_t i = 0; i < batch->rows.row_count; i++) {
        bool is_tail = positions && positions[i] != NOT_A_TAIL;
        if (!stamp_is_within(is_tail ? &block->tail_starts : &block->head_starts, batch->starts[i]) ||
            (is_tail && !stamp_is_within(&block->tail_ends, batch->ends[i])))
            return "a version is outside the times of its block";
        if (batch->ends[i].txn < batch->starts[i].txn)
            return "a version ends before it starts";
    }
    for (int c = 0; c < batch->rows.column_count; c++) {
        const silt_column *column = &batch->rows.columns[c];
        for (size_t i = 0; i < batch->rows.row_count; i++) {
            silt_value value = column_get(column, i);
            if (!value.is_null && !is_within(block->marks[c], value_mark(column->type->storage, &value)))
                return "a value is outside the range of its block";
        }
    }
    return NULL;
}

static bool has_key(const store_layout *layout, const version_batch *batch, size_t row, const silt_value *key,
                    silt_arena *arena) {
    return key_compare_to_values(batch_pick(arena, &batch->rows, layout->key), row, key, layout->key.count) == 0;
}

static bool verify_block(store_segment *segment, uint32_t number, silt_arena *arena, silt_error *err) {
    const store_layout *layout = &segment->layout;
    const segment_block *block = &segment->blocks[number];
    segment_view view = {.layout = layout, .snapshot = STORE_OPEN_TXN, .window = STORE_ALL_VERSIONS};
    segment_rows *rows;
    size_t count;
    TRY(segment_select(segment, &view, number, arena, &rows, &count, err));
    if (count != block->head_count + block->tail_count)
        return segment_damaged(segment->id, "a block has lost versions", err);
    arena_mark mark = arena_here(arena);
    for (size_t first = 0; first < count; first += BATCH_DEFAULT_ROWS) {
        size_t size = MIN(count - first, (size_t)BATCH_DEFAULT_ROWS + 1); /* Batches share a version. */
        version_batch batch;
        TRY(segment_rows_batch(rows, first, size, arena, &batch, err));
        const char *fault = check_order(layout, &batch);
        if (!fault)
            fault = check_ranges(block, &batch, rows->positions ? rows->positions + first : NULL);
        if ((first == 0 && !has_key(layout, &batch, 0, block->first_key, arena)) ||
            (first + size == count && !has_key(layout, &batch, size - 1, block->last_key, arena)))
            fault = "a block does not have the keys that are listed for it";
        if (fault)
            return segment_damaged(segment->id, fault, err);
        arena_rewind(arena, mark);
    }
    return true;
}

static bool fits_layout(const store_segment *segment, const store_layout *layout) {
    const store_layout *own = &segment->layout;
    for (int c = 0; c < layout->column_count; c++) {
        int column = segment_column_of(segment, layout, c);
        TRY(column < 0 || own->columns[column].storage == layout->columns[c].storage);
    }
    TRY(layout->key.count == own->key.count);
    for (int k = 0; k < layout->key.count; k++)
        TRY(segment_column_of(segment, layout, layout->key.items[k]) == own->key.items[k]);
    return true;
}

bool segment_verify(store_segment *segment, const store_layout *layout, silt_error *err) {
    if (!fits_layout(segment, layout))
        return segment_damaged(segment->id, "the columns are not those of its table", err);
    SCOPED(arena_free) silt_arena arena = {0};
    for (uint32_t b = 0; b < segment->block_count; b++) {
        key_prefix first = {segment->blocks[b].first_key, layout->key.count};
        if (b > 0 && key_compare_whole(segment, segment->blocks[b - 1].last_key, &first) > 0)
            return segment_damaged(segment->id, "blocks are out of order", err);
        TRY(verify_block(segment, b, &arena, err));
        arena_reset(&arena);
    }
    return true;
}
