/* Turns the versions that a block has gathered into chunks, pages, and its entry in the list of blocks. */
#include "store/segment/block_writer.h"

enum {
    SHARED_PAGE_BYTES = 16 << 10, /* Chunks share a page up to this size. */
    LEAST_COMPRESSED_BYTES = 256,
    COMPRESSION_LEVEL = 1,
};

typedef struct {
    block_writer *block;
    silt_arena *scratch;
    const uint32_t *head_positions;
    const uint16_t *stamp_order; /* The block's codes, by their stamps. */
    store_range *marks;
    kv_batch *batch;
    kv_key key;
    silt_buffer page, chunk, compressed;
    silt_buffer *list;
    size_t page_chunk_count, compressible_bytes, stored_bytes;
} block_encoder;

static const silt_buffer *compress_page(block_encoder *encoder) {
    const silt_buffer *page = &encoder->page;
    if (encoder->compressible_bytes < MAX(page->length / 4, (size_t)LEAST_COMPRESSED_BYTES))
        return page;
    if (!encoder->block->compressor && !(encoder->block->compressor = ZSTD_createCCtx()))
        silt_die("out of memory");
    silt_buffer *out = &encoder->compressed;
    out->length = 0;
    buffer_put(out, PAGE_ZSTD);
    size_t most = page->length - page->length / 8;
    size_t size = ZSTD_compressCCtx(encoder->block->compressor, buffer_reserve(out, most), most, page->data + 1,
                                    page->length - 1, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return page;
    out->length += size;
    return out;
}

static void end_page(block_encoder *encoder) {
    const silt_buffer *stored = compress_page(encoder);
    kv_put(encoder->batch, KV_CHUNKS, encoder->key, stored->data, stored->length);
    chunk_put_number(encoder->list, encoder->page_chunk_count);
    encoder->stored_bytes += stored->length;
    encoder->key.parts[2]++;
    encoder->page.length = encoder->page_chunk_count = encoder->compressible_bytes = 0;
}

static void end_chunk(block_encoder *encoder, bool is_compressible) {
    silt_buffer *chunk = &encoder->chunk;
    if (encoder->page_chunk_count && encoder->page.length + chunk->length > SHARED_PAGE_BYTES)
        end_page(encoder);
    if (encoder->page_chunk_count++ == 0)
        buffer_put(&encoder->page, PAGE_PLAIN);
    buffer_append(&encoder->page, chunk->data, chunk->length);
    encoder->compressible_bytes += is_compressible ? chunk->length : 0;
    chunk->length = 0;
}

static int compare_codes(const void *a, const void *b, void *stamps) {
    store_stamp left = ((const store_stamp *)stamps)[*(const uint16_t *)a];
    store_stamp right = ((const store_stamp *)stamps)[*(const uint16_t *)b];
    if (left.txn != right.txn)
        return left.txn < right.txn ? -1 : 1;
    return (left.time_us > right.time_us) - (left.time_us < right.time_us);
}

static const uint16_t *order_stamps(const stamp_table *table, silt_arena *scratch) {
    uint16_t *order = ARENA_ARRAY(scratch, uint16_t, table->list.count);
    for (size_t i = 0; i < table->list.count; i++)
        order[i] = (uint16_t)i;
    qsort_r(order, table->list.count, sizeof *order, compare_codes, table->list.items);
    return order;
}

/* Lists, in order, the stamps that some codes use, and changes the codes into places in that list. */
static stamp_list recode(const block_encoder *encoder, uint16_t *codes, size_t count) {
    const stamp_table *table = &encoder->block->stamps;
    uint16_t *places = ARENA_ZEROS(encoder->scratch, uint16_t, table->list.count);
    for (size_t i = 0; i < count; i++)
        places[codes[i]] = 1;
    store_stamp *used = ARENA_ARRAY(encoder->scratch, store_stamp, table->list.count);
    uint32_t used_count = 0;
    for (size_t i = 0; i < table->list.count; i++) {
        uint16_t code = encoder->stamp_order[i];
        if (places[code]) {
            places[code] = (uint16_t)used_count;
            used[used_count++] = table->list.items[code];
        }
    }
    for (size_t i = 0; i < count; i++)
        codes[i] = places[codes[i]];
    return (stamp_list){used, used_count};
}

static stamp_ranges ranges_of(stamp_list stamps, const uint16_t *codes, size_t count) {
    uint16_t least = UINT16_MAX;
    uint16_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, codes[i]);
        most = MAX(most, codes[i]);
    }
    stamp_ranges ranges = NO_STAMPS;
    for (uint32_t code = least; code <= most; code++)
        stamp_ranges_widen(&ranges, stamp_ranges_at(stamps.items[code]));
    return ranges;
}

static stamp_ranges encode_head_stamps(block_encoder *encoder) {
    const block_writer *block = encoder->block;
    uint16_t *starts = ARENA_ARRAY(encoder->scratch, uint16_t, block->head_count);
    uint8_t *ops = arena_alloc(encoder->scratch, block->head_count);
    for (size_t i = 0; i < block->head_count; i++) {
        starts[i] = ((const uint16_t *)block->starts.data)[encoder->head_positions[i]];
        ops[i] = block->ops.data[encoder->head_positions[i]] & ~VERSION_ENDED_BY_UPDATE;
    }
    stamp_list stamps = recode(encoder, starts, block->head_count);
    stamps_encode(&encoder->chunk, stamps, encoder->scratch);
    stamp_codes_encode(&encoder->chunk, starts, block->head_count, stamps.count);
    integers_encode_bytes(&encoder->chunk, ops, block->head_count, encoder->scratch);
    end_chunk(encoder, true);
    return ranges_of(stamps, starts, block->head_count);
}

static saved_ends encode_head_ends(block_encoder *encoder, kv_key key) {
    const block_writer *block = encoder->block;
    const uint16_t *ends = (const uint16_t *)block->ends.data;
    uint16_t *ended = ARENA_ARRAY(encoder->scratch, uint16_t, block->head_count);
    size_t ended_count = 0;
    for (size_t i = 0; i < block->head_count; i++) {
        ended[ended_count] = ends[encoder->head_positions[i]];
        ended_count += ended[ended_count] != END_CODE_CURRENT;
    }
    if (ended_count == 0)
        return (saved_ends){0};
    stamp_list stamps = recode(encoder, ended, ended_count);
    uint16_t *codes = ARENA_ARRAY(encoder->scratch, uint16_t, block->head_count);
    for (size_t i = 0; i < block->head_count; i++) {
        uint32_t position = encoder->head_positions[i];
        bool is_update = block->ops.data[position] & VERSION_ENDED_BY_UPDATE;
        codes[i] = ends[position] == END_CODE_CURRENT ? END_CODE_CURRENT : 2 * *ended++ + is_update;
    }
    saved_ends saved = ends_encode(&encoder->chunk, stamps, codes, block->head_count, encoder->scratch);
    kv_put(encoder->batch, KV_CHUNKS, key, encoder->chunk.data, encoder->chunk.length);
    encoder->chunk.length = 0;
    return saved;
}

/* Heads have their stamps elsewhere. Here they take those of a tail, which widens no range. */
static void encode_tail_stamps(block_encoder *encoder, stamp_ranges *start_ranges, stamp_ranges *end_ranges) {
    const block_writer *block = encoder->block;
    size_t count = block->version_count;
    uint16_t *starts = ARENA_ARRAY(encoder->scratch, uint16_t, 2 * count);
    uint16_t *ends = memcpy(starts + count, block->ends.data, block->ends.length);
    memcpy(starts, block->starts.data, block->starts.length);
    uint8_t *ops = arena_copy(encoder->scratch, block->ops.data, count);
    size_t tail = 0;
    while (tail < block->head_count && encoder->head_positions[tail] == tail)
        tail++;
    for (size_t i = 0; i < block->head_count; i++) {
        uint32_t position = encoder->head_positions[i];
        starts[position] = starts[tail];
        ends[position] = ends[tail];
        ops[position] = ops[tail];
    }
    stamp_list stamps = recode(encoder, starts, 2 * count);
    bits_encode(&encoder->chunk, encoder->head_positions, block->head_count, count);
    stamps_encode(&encoder->chunk, stamps, encoder->scratch);
    stamp_codes_encode(&encoder->chunk, starts, count, stamps.count);
    stamp_codes_encode(&encoder->chunk, ends, count, stamps.count);
    integers_encode_bytes(&encoder->chunk, ops, count, encoder->scratch);
    end_chunk(encoder, true);
    *start_ranges = ranges_of(stamps, starts, count);
    *end_ranges = ranges_of(stamps, ends, count);
}

static silt_column column_of_run(const block_writer *block, int column, value_run *run) {
    if (run->nulls.length) {
        size_t missing = run->count - run->nulls.length;
        memset(buffer_reserve(&run->nulls, missing), 0, missing);
        run->nulls.length = run->count;
    }
    return (silt_column){.type = store_type_of(block->layout->columns[column].storage),
                         .values = run->values.data,
                         .nulls = run->nulls.length ? (uint8_t *)run->nulls.data : NULL};
}

static void encode_run(block_encoder *encoder, int column, value_run *run) {
    arena_mark mark = arena_here(encoder->scratch);
    silt_column values = column_of_run(encoder->block, column, run);
    bool is_compressible = values_encode(&encoder->chunk, &values, run->count, encoder->scratch);
    int64_t *marks = ARENA_ARRAY(encoder->scratch, int64_t, run->count);
    column_marks(&values, run->count, marks);
    store_range range = encoder->marks[column];
    for (size_t i = 0; i < run->count; i++) {
        if (!column_is_null(&values, i))
            range_widen(&range, (store_range){marks[i], marks[i]});
    }
    encoder->marks[column] = range;
    end_chunk(encoder, is_compressible);
    arena_rewind(encoder->scratch, mark);
}

static void encode_tail_values(block_encoder *encoder, int column) {
    const block_writer *block = encoder->block;
    column_runs *runs = &block->columns[column];
    if (runs->tails.count == 0) {
        chunk_put_number(&encoder->chunk, TAILS_NEVER_DIFFER);
        end_chunk(encoder, false);
        return;
    }
    bool always_differ = runs->tails.count == block->version_count - block->head_count;
    chunk_put_number(&encoder->chunk, always_differ ? TAILS_ALWAYS_DIFFER : TAILS_SOMETIMES_DIFFER);
    if (!always_differ)
        bits_encode(&encoder->chunk, (const uint32_t *)runs->tail_positions.data, runs->tails.count,
                    block->version_count);
    encode_run(encoder, column, &runs->tails);
}

static void put_key(const block_writer *block, size_t head, silt_buffer *list) {
    for (int k = 0; k < block->layout->key.count; k++) {
        int c = block->layout->key.items[k];
        silt_column column = column_of_run(block, c, &block->columns[c].heads);
        silt_value value = column_get(&column, head);
        list_put_value(list, column.type->storage, &value);
    }
}

size_t block_writer_encode(block_writer *block, uint64_t id, uint32_t number, kv_batch *batch, silt_buffer *list) {
    int column_count = block->layout->column_count;
    size_t tail_count = block->version_count - block->head_count;
    block_encoder encoder = {.block = block,
                             .scratch = &block->scratch,
                             .head_positions = (const uint32_t *)block->head_positions.data,
                             .stamp_order = order_stamps(&block->stamps, &block->scratch),
                             .marks = ARENA_ARRAY(&block->scratch, store_range, column_count),
                             .batch = batch,
                             .key = page_key(id, number, 0),
                             .list = list};
    chunk_put_number(list, block->head_count);
    chunk_put_number(list, tail_count);
    saved_ends ends = encode_head_ends(&encoder, ends_key(id, number, 0));
    stamp_ranges ranges[3] = {encode_head_stamps(&encoder)};
    for (int c = 0; c < column_count; c++) {
        encoder.marks[c] = EMPTY_RANGE;
        encode_run(&encoder, c, &block->columns[c].heads);
    }
    if (tail_count)
        encode_tail_stamps(&encoder, &ranges[1], &ranges[2]);
    for (int c = 0; tail_count && c < column_count; c++)
        encode_tail_values(&encoder, c);
    end_page(&encoder);

    chunk_put_number(list, encoder.stored_bytes);
    for (int i = 0; i < (tail_count ? 3 : 1); i++)
        stamp_ranges_encode(list, ranges[i]);
    list_put_ends(list, &ends);
    for (int c = 0; c < column_count; c++) {
        chunk_put_signed(list, encoder.marks[c].least);
        chunk_put_signed(list, encoder.marks[c].most);
    }
    put_key(block, 0, list);
    put_key(block, block->head_count - 1, list);
    buffer_free(&encoder.page);
    buffer_free(&encoder.chunk);
    buffer_free(&encoder.compressed);
    block_writer_clear(block);
    return encoder.stored_bytes + ends.stored_bytes;
}
