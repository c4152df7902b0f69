/* Tells heads from tails, and cuts the versions into blocks. */
#include "store/keys.h"
#include "store/segment/block_writer.h"

/* A block that reaches one of these ends with the key that it is at, or within it if that takes a quarter more. */
enum {
    FULL_VERSIONS = 512 << 10,
    FULL_STAMPS = 48000,
    FULL_HEAD_BYTES = 2 << 20,
    FULL_TAIL_BYTES = 4 << 20,
    FULL_DECODED_BYTES = 32 << 20, /* A reader may decode every version at once. */
};

/* The limits are checked after each run. */
enum { RUN_MOST_ROWS = 2048, RUN_MOST_BYTES = 512 << 10, WRITE_BATCH_BYTES = 1 << 20 };

static_assert(FULL_STAMPS / 4 * 5 + 2 * (RUN_MOST_ROWS + 1) < MOST_STAMPS, "codes have 16 bits");

struct segment_writer {
    segment_cache *cache;
    uint64_t id;
    store_layout layout;
    block_writer block;
    size_t full_versions;
    uint32_t block_count;
    silt_buffer entries;
    kv_batch *batch;
    size_t batch_bytes;
    bool has_orphans; /* Chunks have been written that no segment owns. */
    /* The last version given, if any: only the next one can tell whether it is a tail. */
    version_batch last;
    store_stamp last_end;
    uint8_t last_ops;
    silt_arena arena, last_arena;
};

segment_writer *segment_writer_new(segment_cache *cache, uint64_t id, const store_layout *layout) {
    assert(layout->key.count > 0);
    segment_writer *writer = memory_new(sizeof *writer);
    silt_arena *arena = &writer->arena;
    writer->cache = cache;
    writer->id = id;
    writer->layout = *layout;
    writer->layout.columns = arena_copy(arena, layout->columns, layout->column_count * sizeof *layout->columns);
    writer->layout.key.items = arena_copy(arena, layout->key.items, layout->key.count * sizeof *layout->key.items);
    writer->block.layout = &writer->layout;
    writer->block.columns = ARENA_ZEROS(arena, column_runs, layout->column_count);
    size_t row_bytes = sizeof(uint32_t);
    for (int c = 0; c < layout->column_count; c++)
        row_bytes += type_width(store_type_of(layout->columns[c].storage));
    writer->full_versions = MIN((size_t)FULL_VERSIONS, FULL_DECODED_BYTES / row_bytes);
    return writer;
}

void segment_writer_free(segment_writer **handle) {
    segment_writer *writer = *handle;
    if (!writer)
        return;
    if (writer->has_orphans)
        segment_delete_chunks(writer->cache, writer->id);
    kv_batch_free(&writer->batch);
    block_writer_free(&writer->block);
    buffer_free(&writer->entries);
    arena_free(&writer->last_arena);
    arena_free(&writer->arena);
    free(writer);
    *handle = NULL;
}

static bool write_batch(segment_writer *writer, silt_error *err) {
    writer->has_orphans = true;
    writer->batch_bytes = 0;
    return kv_write(segment_cache_kv(writer->cache), writer->batch, KV_UNLOGGED, err);
}

static bool end_block(segment_writer *writer, silt_error *err) {
    if (!writer->batch)
        writer->batch = kv_batch_new(segment_cache_kv(writer->cache));
    writer->batch_bytes +=
        block_writer_encode(&writer->block, writer->id, writer->block_count++, writer->batch, &writer->entries);
    return writer->batch_bytes < WRITE_BATCH_BYTES || write_batch(writer, err);
}

static bool is_full_of_history(const segment_writer *writer, size_t quarters) {
    const block_writer *block = &writer->block;
    return block->version_count >= writer->full_versions / 4 * quarters ||
           block->stamps.list.count >= FULL_STAMPS / 4 * quarters ||
           block->tail_bytes >= FULL_TAIL_BYTES / 4 * quarters;
}

static bool is_full(const segment_writer *writer) {
    return writer->block.head_count == BLOCK_MOST_HEADS || writer->block.head_bytes >= FULL_HEAD_BYTES ||
           is_full_of_history(writer, 4);
}

static size_t bytes_of_rows(const silt_batch *rows, size_t first, size_t count) {
    size_t bytes = 0;
    for (int c = 0; c < rows->column_count; c++) {
        const silt_column *column = &rows->columns[c];
        bytes += count * type_width(column->type);
        for (size_t i = first; column->type->storage == STORAGE_TEXT && i < first + count; i++)
            bytes += column->texts[i].length;
    }
    return bytes;
}

/* A tail has ended, by the time that the next version of its key starts. So a key's starts and ends are in order. */
static void find_tails(const store_layout *layout, const version_run *run, const version_batch *next,
                       uint8_t *restrict is_tail) {
    size_t count = run->count;
    if (!run->versions->ends) {
        memset(is_tail, 0, count);
        return;
    }
    const store_stamp *ends = run->versions->ends + run->first;
    for (size_t i = 0; i < count; i++)
        is_tail[i] = (ends[i].txn != STORE_OPEN_TXN) & (ends[i].txn <= version_start_at(next, run->next_first + i).txn);
    for (int k = 0; k < layout->key.count; k++) {
        silt_column own = column_slice(&run->versions->rows.columns[layout->key.items[k]], run->first);
        silt_column other = column_slice(&run->next_columns[layout->key.items[k]], run->next_first);
        if (own.type->storage == STORAGE_I64 && !own.nulls && !other.nulls) {
            for (size_t i = 0; i < count; i++)
                is_tail[i] &= own.i64[i] == other.i64[i];
        } else {
            for (size_t i = 0; i < count; i++)
                is_tail[i] = is_tail[i] && key_compare_cells(&own, i, &other, i) == 0;
        }
    }
}

/* Cuts the run short if the block must end within it. */
static void fit_to_block(const segment_writer *writer, version_run *run, uint8_t *is_tail) {
    if (is_full_of_history(writer, 5))
        is_tail[0] = false;
    size_t heads_left = is_full(writer) ? 1 : BLOCK_MOST_HEADS - writer->block.head_count;
    if (heads_left >= run->count)
        return;
    size_t count = 0;
    while (count < run->count && heads_left > 0)
        heads_left -= !is_tail[count++];
    run->count = count;
}

/* Adds the first `count` versions. Version i is followed by version `next_first` + i of `next`. */
static bool add_versions(segment_writer *writer, const version_batch *versions, size_t count, const version_batch *next,
                         size_t next_first, silt_error *err) {
    uint8_t is_tail[RUN_MOST_ROWS];
    size_t run_rows = RUN_MOST_ROWS;
    for (size_t done = 0; done < count;) {
        version_run run = {versions, done, MIN(run_rows, count - done), next->rows.columns, next_first + done, is_tail};
        while (run.count > 1 && bytes_of_rows(&versions->rows, done, run.count) > RUN_MOST_BYTES)
            run.count /= 2;
        run_rows = MIN(run.count + run.count / 8 + 1, (size_t)RUN_MOST_ROWS);
        find_tails(&writer->layout, &run, next, is_tail);
        fit_to_block(writer, &run, is_tail);
        block_writer_add(&writer->block, &run);
        if (!is_tail[run.count - 1] && is_full(writer))
            TRY(end_block(writer, err));
        done += run.count;
    }
    return true;
}

static void keep_last(segment_writer *writer, const version_batch *versions) {
    size_t row = versions->rows.row_count - 1;
    arena_reset(&writer->last_arena);
    silt_batch last = batch_slice(&writer->last_arena, &versions->rows, row, 1);
    writer->last_end = versions->ends ? versions->ends[row] : OPEN_STAMP;
    writer->last_ops = versions->ops ? versions->ops[row] : 0;
    writer->last = (version_batch){.rows = batch_clone(&writer->last_arena, &last),
                                   .start = version_start_at(versions, row),
                                   .ends = &writer->last_end,
                                   .ops = &writer->last_ops};
}

bool segment_write(segment_writer *writer, const version_batch *versions, silt_error *err) {
    if (versions->rows.row_count == 0)
        return true;
    TRY(add_versions(writer, &writer->last, writer->last.rows.row_count, versions, 0, err));
    TRY(add_versions(writer, versions, versions->rows.row_count - 1, versions, 1, err));
    keep_last(writer, versions);
    return true;
}

bool segment_writer_finish(segment_writer *writer, store_segment **out, silt_error *err) {
    *out = NULL;
    if (writer->last.rows.row_count == 0)
        return true;
    const uint8_t is_tail = false;
    block_writer_add(&writer->block, &(version_run){.versions = &writer->last, .count = 1, .is_tail = &is_tail});
    writer->last.rows.row_count = 0;
    TRY(end_block(writer, err));
    SCOPED(buffer_free) silt_buffer list = {0};
    list_put_layout(&list, &writer->layout);
    chunk_put_number(&list, writer->block_count);
    buffer_append(&list, writer->entries.data, writer->entries.length);
    kv_put(writer->batch, KV_CHUNKS, list_key(writer->id, 0), list.data, list.length);
    TRY(write_batch(writer, err));
    TRY(segment_from_list(writer->cache, writer->id, &list, out, err));
    writer->has_orphans = false;
    return true;
}
