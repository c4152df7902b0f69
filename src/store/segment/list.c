/* A segment's list of blocks: all that is known of them without reading one. block_writer.c writes each entry. */
#include "store/segment/internal.h"

void list_put_layout(silt_buffer *out, const store_layout *layout) {
    chunk_put_number(out, SEGMENT_FORMAT);
    chunk_put_number(out, (uint64_t)layout->column_count);
    for (int c = 0; c < layout->column_count; c++) {
        chunk_put_number(out, layout->columns[c].id);
        chunk_put_number(out, layout->columns[c].storage);
    }
    chunk_put_number(out, (uint64_t)layout->key.count);
    for (int k = 0; k < layout->key.count; k++)
        chunk_put_number(out, (uint64_t)layout->key.items[k]);
}

static bool take_layout(chunk_reader *in, silt_arena *arena, store_layout *out) {
    TRY(chunk_take_number(in, SEGMENT_FORMAT) == SEGMENT_FORMAT);
    int column_count = (int)chunk_take_number(in, MIN(chunk_remaining(in), (size_t)INT16_MAX));
    store_column *columns = ARENA_ZEROS(arena, store_column, column_count);
    for (int c = 0; c < column_count; c++) {
        columns[c].id = chunk_take_number(in, UINT32_MAX);
        columns[c].storage = chunk_take_number(in, STORAGE_TEXT);
    }
    int key_count = (int)chunk_take_number(in, (uint64_t)column_count);
    int *key = ARENA_ARRAY(arena, int, key_count);
    for (int k = 0; k < key_count; k++)
        key[k] = (int)chunk_take_number(in, (uint64_t)column_count - 1);
    *out = (store_layout){columns, column_count, {key, key_count}};
    return !in->is_bad && key_count > 0;
}

void list_put_value(silt_buffer *out, silt_storage storage, const silt_value *value) {
    if (value->is_null) {
        chunk_put_number(out, 0);
        return;
    }
    size_t length = storage == STORAGE_TEXT ? value->text.length : type_width(store_type_of(storage));
    chunk_put_number(out, 1 + length);
    buffer_append(out, storage == STORAGE_TEXT ? (const void *)text_data(&value->text) : &value->i128, length);
}

static silt_value take_value(chunk_reader *in, silt_storage storage, silt_arena *arena) {
    size_t length = chunk_take_number(in, 1 + TEXT_MAX_BYTES);
    if (length-- == 0)
        return NULL_VALUE;
    const char *bytes = chunk_take_bytes(in, length);
    in->is_bad |= storage != STORAGE_TEXT && length != type_width(store_type_of(storage));
    silt_value value = {.i128 = 0, .is_null = in->is_bad};
    if (!in->is_bad && storage == STORAGE_TEXT)
        value.text = text_copy(arena, bytes, length);
    else if (!in->is_bad)
        memcpy(&value.i128, bytes, length);
    return value;
}

static const silt_value *take_key(chunk_reader *in, store_segment *segment, int64_t *mark) {
    const store_layout *layout = &segment->layout;
    silt_value *key = ARENA_ARRAY(&segment->arena, silt_value, layout->key.count);
    for (int k = 0; k < layout->key.count; k++)
        key[k] = take_value(in, layout->columns[layout->key.items[k]].storage, &segment->arena);
    *mark = value_mark(layout->columns[layout->key.items[0]].storage, &key[0]);
    return key;
}

void list_put_ends(silt_buffer *out, const saved_ends *ends) {
    chunk_put_number(out, ends->count);
    if (ends->count == 0)
        return;
    chunk_put_number(out, ends->generation);
    chunk_put_number(out, ends->stored_bytes);
    stamp_ranges_encode(out, ends->ranges);
}

saved_ends list_take_ends(chunk_reader *in, const segment_block *block) {
    saved_ends ends = {.count = chunk_take_number(in, block->head_count), .ranges = NO_STAMPS};
    if (ends.count == 0)
        return ends;
    ends.generation = chunk_take_number(in, UINT64_MAX);
    ends.stored_bytes = chunk_take_number(in, UINT32_MAX);
    ends.ranges = stamp_ranges_parse(in);
    return ends;
}

static bool take_pages(chunk_reader *in, store_segment *segment, segment_block *block) {
    uint32_t chunk_count = block_chunk_count(segment, block);
    chunk_place *chunks = ARENA_ARRAY(&segment->arena, chunk_place, chunk_count);
    uint32_t page_count = 0;
    for (uint32_t placed = 0; placed < chunk_count; page_count++) {
        uint32_t count = chunk_take_number(in, chunk_count - placed);
        TRY(count > 0);
        for (uint32_t index = 0; index < count; index++)
            chunks[placed++] = (chunk_place){page_count, index};
    }
    block->chunks = chunks;
    block->pages = arena_zeroed(&segment->arena, page_count * sizeof *block->pages);
    block->page_count = page_count;
    segment->stored_bytes += chunk_take_number(in, UINT64_MAX);
    return true;
}

static bool take_block(chunk_reader *in, store_segment *segment, segment_block *block, int64_t *first_mark,
                       int64_t *last_mark) {
    block->head_count = chunk_take_number(in, BLOCK_MOST_HEADS);
    block->tail_count = chunk_take_number(in, BLOCK_MOST_VERSIONS);
    TRY(block->head_count > 0 && take_pages(in, segment, block));
    block->head_starts = stamp_ranges_parse(in);
    block->tail_starts = block->tail_count ? stamp_ranges_parse(in) : NO_STAMPS;
    block->tail_ends = block->tail_count ? stamp_ranges_parse(in) : NO_STAMPS;
    block->saved = list_take_ends(in, block);
    store_range *marks = ARENA_ARRAY(&segment->arena, store_range, segment->layout.column_count);
    for (int c = 0; c < segment->layout.column_count; c++) {
        marks[c].least = chunk_take_signed(in);
        marks[c].most = chunk_take_signed(in);
    }
    block->marks = marks;
    block->first_key = take_key(in, segment, first_mark);
    block->last_key = take_key(in, segment, last_mark);
    return !in->is_bad;
}

bool list_parse(store_segment *segment, chunk_reader *in) {
    enum { LEAST_ENTRY_BYTES = 12 };
    segment->stored_bytes = chunk_remaining(in);
    TRY(take_layout(in, &segment->arena, &segment->layout));
    uint32_t count = chunk_take_number(in, MIN(chunk_remaining(in) / LEAST_ENTRY_BYTES, (size_t)INT32_MAX));
    int64_t *first_marks = ARENA_ARRAY(&segment->arena, int64_t, count);
    int64_t *last_marks = ARENA_ARRAY(&segment->arena, int64_t, count);
    segment->blocks = ARENA_ZEROS(&segment->arena, segment_block, count);
    segment->block_count = count;
    segment->first_marks = first_marks;
    segment->last_marks = last_marks;
    segment->starts = NO_STAMPS;
    segment->tail_ends = NO_STAMPS;
    for (uint32_t b = 0; b < count; b++) {
        segment_block *block = &segment->blocks[b];
        block->number = b;
        TRY(take_block(in, segment, block, &first_marks[b], &last_marks[b]));
        segment->head_count += block->head_count;
        segment->tail_count += block->tail_count;
        stamp_ranges_widen(&segment->starts, block->head_starts);
        stamp_ranges_widen(&segment->starts, block->tail_starts);
        stamp_ranges_widen(&segment->tail_ends, block->tail_ends);
    }
    return count > 0 && chunk_is_finished(in);
}
