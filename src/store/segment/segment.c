/* The life of a segment: loading, references and removal. */
#include "store/segment/internal.h"
#include "store/store.h"

#include <inttypes.h>

void segment_set_damaged(uint64_t id, const char *what, silt_error *err) {
    error_set(err, SILT_DAMAGED, NO_SPAN, "stored data is damaged: in segment %" PRIu64 ", %s", id, what);
    error_set_hint(err, "Restore the data folder from a backup.");
}

bool segment_check_not_erased(const store_segment *segment, silt_error *err) {
    if (LIKELY(!atomic_load(&segment->is_erased)))
        return true;
    error_set(err, SILT_TOO_OLD, NO_SPAN, "rows that this transaction could see have since been erased");
    return silt_hint(err, "Start a new transaction.");
}

bool segment_get(store_segment *segment, kv_key key, silt_buffer *out, silt_error *err) {
    bool is_found = false;
    TRY(kv_get(segment_cache_kv(segment->cache), KV_CHUNKS, key, out, &is_found, err));
    TRY(segment_check_not_erased(segment, err));
    return is_found || segment_damaged(segment->id, "a page is missing", err);
}

/* If this is lost in a crash, the store finds the chunks when it next opens, and they belong to nothing. */
void segment_delete_chunks(segment_cache *cache, uint64_t id) {
    kv_discard(segment_cache_kv(cache), KV_CHUNKS, (kv_key){{id}}, (kv_key){{id + 1}});
}

static store_segment *segment_new(segment_cache *cache, uint64_t id) {
    store_segment *segment = memory_new(sizeof *segment);
    segment->cache = cache;
    segment->id = id;
    segment->references = 1;
    pthread_mutex_init(&segment->ends_lock, NULL);
    return segment;
}

void segment_retain(store_segment *segment) {
    atomic_fetch_add(&segment->references, 1);
}

void segment_release(store_segment *segment) {
    if (!segment || atomic_fetch_sub(&segment->references, 1) != 1)
        return;
    if (segment->is_retired)
        segment_delete_chunks(segment->cache, segment->id);
    segment_cache_drop(segment->cache, segment);
    pthread_mutex_destroy(&segment->ends_lock);
    free(segment->superseded.items);
    arena_free(&segment->arena);
    free(segment);
}

void segment_retire(store_segment *segment, bool is_urgent) {
    segment->is_retired = true;
    if (!is_urgent)
        return;
    segment->is_erased = true;
    segment_delete_chunks(segment->cache, segment->id);
}

static bool read_list(store_segment *segment, const silt_buffer *list, uint64_t generation, silt_error *err) {
    chunk_reader in = chunk_reader_of(list->data, list->length);
    if (!list_parse(segment, &in))
        return segment_damaged(segment->id, "the list of blocks cannot be decoded", err);
    return segment_restore_ends(segment, generation, err);
}

bool segment_from_list(segment_cache *cache, uint64_t id, const silt_buffer *list, store_segment **out,
                       silt_error *err) {
    store_segment *segment = segment_new(cache, id);
    if (!read_list(segment, list, 0, err)) {
        segment_release(segment);
        return false;
    }
    *out = segment;
    return true;
}

bool segment_load(segment_cache *cache, const char *handle, size_t length, store_segment **out, silt_error *err) {
    chunk_reader in = chunk_reader_of(handle, length);
    uint64_t id = chunk_take_number(&in, UINT64_MAX);
    uint64_t generation = chunk_take_number(&in, UINT64_MAX);
    bool is_restamped = chunk_take_number(&in, 1);
    store_stamp restamp = {0};
    if (is_restamped) {
        restamp.txn = chunk_take_signed(&in);
        restamp.time_us = chunk_take_signed(&in);
    }
    if (!chunk_is_finished(&in))
        return segment_damaged(id, "the handle cannot be decoded", err);
    store_segment *segment = segment_new(cache, id);
    SCOPED(buffer_free) silt_buffer list = {0};
    if (!segment_get(segment, list_key(id, 0), &list, err) || !read_list(segment, &list, generation, err)) {
        segment_release(segment);
        return false;
    }
    if (is_restamped)
        segment_restamp(segment, restamp);
    *out = segment;
    return true;
}

bool segment_save(store_segment *segment, int64_t txn, silt_buffer *handle, silt_error *err) {
    TRY(segment_save_ends(segment, txn, err));
    chunk_put_number(handle, segment->id);
    chunk_put_number(handle, segment->generation);
    chunk_put_number(handle, segment->is_restamped);
    if (segment->is_restamped) {
        chunk_put_signed(handle, segment->restamp.txn);
        chunk_put_signed(handle, segment->restamp.time_us);
    }
    return true;
}

/* A window then takes all of a block's starts or none, so only what hands starts out needs to know. */
void segment_restamp(store_segment *segment, store_stamp start) {
    segment->is_restamped = true;
    segment->restamp = start;
    segment->starts = stamp_ranges_at(start);
    for (uint32_t b = 0; b < segment->block_count; b++) {
        segment->blocks[b].head_starts = segment->starts;
        segment->blocks[b].tail_starts = segment->starts;
    }
}

segment_facts segment_describe(const store_segment *segment) {
    uint64_t saved_count = segment->saved_end_count;
    uint64_t ended_count = segment->head_ends.count;
    return (segment_facts){
        .id = segment->id,
        .block_count = segment->block_count,
        .version_count = segment->head_count + segment->tail_count,
        .head_count = segment->head_count,
        .stored_bytes = segment->stored_bytes,
        .current_count = segment->head_count - ended_count,
        .unsaved_end_count = ended_count - saved_count,
        .first_start = {segment->starts.txn.least, segment->starts.time_us.least},
        .last_start = {segment->starts.txn.most, segment->starts.time_us.most},
    };
}

const silt_value *segment_first_key(const store_segment *segment, uint32_t block) {
    return segment->blocks[block].first_key;
}

int segment_column_of(const store_segment *segment, const store_layout *layout, int position) {
    uint32_t id = layout->columns[position].id;
    const store_layout *own = &segment->layout;
    if (position < own->column_count && own->columns[position].id == id)
        return position;
    for (int c = 0; c < own->column_count; c++) {
        if (own->columns[c].id == id)
            return c;
    }
    return -1;
}
