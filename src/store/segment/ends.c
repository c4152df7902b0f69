/* The one thing about a segment that changes: the ends of its heads. A block's are a page in the cache, which is held
 * there while it has ends that are not saved. All that changes or loads one is under the segment's ends_lock. */
#include "store/segment/internal.h"

enum { SAVE_BATCH_BYTES = 4 << 20 };

static void summary_clear(end_summary *summary) {
    *summary = (end_summary){0, INT64_MAX, INT64_MIN, INT64_MAX, INT64_MIN};
}

static void summary_add(end_summary *summary, stamp_ranges ranges, uint64_t count) {
    atomic_store_explicit(&summary->least_txn, MIN(summary->least_txn, ranges.txn.least), memory_order_relaxed);
    atomic_store_explicit(&summary->most_txn, MAX(summary->most_txn, ranges.txn.most), memory_order_relaxed);
    atomic_store_explicit(&summary->least_us, MIN(summary->least_us, ranges.time_us.least), memory_order_relaxed);
    atomic_store_explicit(&summary->most_us, MAX(summary->most_us, ranges.time_us.most), memory_order_relaxed);
    atomic_store_explicit(&summary->count, summary->count + count, memory_order_release);
}

bool segment_restore_ends(store_segment *segment, uint64_t generation, silt_error *err) {
    if (generation) {
        SCOPED(buffer_free) silt_buffer list = {0};
        TRY(segment_get(segment, list_key(segment->id, generation), &list, err));
        chunk_reader in = chunk_reader_of(list.data, list.length);
        for (uint32_t b = 0; b < segment->block_count; b++)
            segment->blocks[b].saved = list_take_ends(&in, &segment->blocks[b]);
        if (!chunk_is_finished(&in))
            return segment_damaged(segment->id, "the list of ends cannot be decoded", err);
    }
    segment->generation = generation;
    segment->last_generation = generation;
    summary_clear(&segment->head_ends);
    for (uint32_t b = 0; b < segment->block_count; b++) {
        segment_block *block = &segment->blocks[b];
        summary_clear(&block->head_ends);
        summary_add(&block->head_ends, block->saved.ranges, block->saved.count);
        summary_add(&segment->head_ends, block->saved.ranges, block->saved.count);
        segment->stored_bytes += block->saved.stored_bytes;
    }
    segment->saved_end_count = segment->head_ends.count;
    return true;
}

saved_ends ends_encode(silt_buffer *out, stamp_list stamps, const uint16_t *codes, size_t count, silt_arena *scratch) {
    saved_ends saved = {.ranges = NO_STAMPS};
    for (uint32_t i = 0; i < stamps.count; i++)
        stamp_ranges_widen(&saved.ranges, stamp_ranges_at(stamps.items[i]));
    int64_t *stored = ARENA_ARRAY(scratch, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        bool has_ended = codes[i] < 2 * stamps.count;
        stored[i] = has_ended ? codes[i] + 1 : 0;
        saved.count += has_ended;
    }
    size_t start = out->length;
    stamps_encode(out, stamps, scratch);
    integers_encode(out, stored, count, scratch);
    saved.stored_bytes = saved.count ? out->length - start : 0;
    return saved;
}

static bool parse_ends(silt_buffer *stored, const segment_block *block, segment_page *page, uint16_t *codes) {
    memset(buffer_reserve(stored, CHUNK_SLACK), 0, CHUNK_SLACK);
    chunk_reader in = chunk_reader_of(stored->data, stored->length);
    stamp_list stamps = stamps_parse(&in, &page->memory);
    packed_integers packed = integers_parse(&in, block->head_count);
    TRY(chunk_is_finished(&in) && stamps.count <= block->saved.count);
    uint64_t ended_count = 0;
    for (size_t i = 0; i < block->head_count; i++) {
        uint64_t code = (uint64_t)integers_get(&packed, i);
        TRY(code <= 2 * stamps.count);
        codes[i] = (uint16_t)(code - 1);
        ended_count += code != 0;
    }
    page->ends.stamps = (store_stamp *)stamps.items;
    page->ends.stamp_count = stamps.count;
    page->ends.capacity = stamps.count;
    return ended_count == block->saved.count;
}

/* The block is pinned and the lock is held. NULL if it fails. */
static segment_page *load_ends(store_segment *segment, segment_block *block, silt_error *err) {
    segment_page *page = page_at(&block->ends_page);
    if (page || (page = segment_cache_find(segment->cache, &block->ends_page)))
        return page;
    SCOPED(buffer_free) silt_buffer stored = {0};
    kv_key key = ends_key(segment->id, block->number, block->saved.generation);
    if (block->saved.count && !segment_get(segment, key, &stored, err))
        return NULL;
    page = segment_page_new(block, &block->ends_page, 0);
    size_t size = block->head_count * sizeof(uint16_t);
    uint16_t *codes = memset(chunk_alloc(&page->memory, size), 0xff, size);
    page->ends.codes = (_Atomic uint16_t *)codes;
    if (block->saved.count == 0 || parse_ends(&stored, block, page, codes))
        return segment_cache_add(segment->cache, page);
    segment_page_free(page);
    segment_set_damaged(segment->id, "the ends of a block cannot be decoded", err);
    return NULL;
}

bool block_look_at_ends(store_segment *segment, segment_block *block, ends_look *out, silt_error *err) {
    segment_page *page = page_at(&block->ends_page);
    if (!page) {
        pthread_mutex_lock(&segment->ends_lock);
        page = load_ends(segment, block, err);
        pthread_mutex_unlock(&segment->ends_lock);
    }
    TRY(page);
    /* In this order, because a list is never followed by a smaller one. */
    out->stamps.count = page->ends.stamp_count;
    out->stamps.items = page->ends.stamps;
    out->codes = page->ends.codes;
    return true;
}

static bool has_unsaved_ends(const segment_block *block) {
    return block->head_ends.count != block->saved.count;
}

/* The page of a block with unsaved or prepared ends. */
static segment_page *held_page(store_segment *segment, segment_block *block) {
    segment_page *page = page_at(&block->ends_page);
    return page ? page : segment_cache_find(segment->cache, &block->ends_page);
}

/* After this the page may be gone. */
static void update_hold(const segment_block *block, segment_page *page) {
    page->is_held = block->prepared_count > 0 || has_unsaved_ends(block);
}

static size_t count_in_block(const segment_place *places, size_t count) {
    size_t same = 1;
    while (same < count && places[same].block == places[0].block)
        same++;
    return same;
}

static bool prepare_block(store_segment *segment, const segment_place *places, size_t count, silt_error *err) {
    segment_block *block = &segment->blocks[MIN(places->block, segment->block_count - 1)];
    for (size_t i = 0; i < count; i++) {
        if (places[i].block != block->number || places[i].row >= block->head_count)
            return segment_damaged(segment->id, "a commit ends a version that is not there", err);
    }
    block_pin(block);
    segment_page *page = load_ends(segment, block, err);
    if (page) {
        block->prepared_count += count;
        update_hold(block, page);
    }
    block_unpin(block);
    return page != NULL;
}

bool segment_prepare_ends(store_segment *segment, const segment_place *places, size_t count, silt_error *err) {
    bool is_prepared = true;
    pthread_mutex_lock(&segment->ends_lock);
    for (size_t done = 0, same; done < count && is_prepared; done += same) {
        same = count_in_block(places + done, count - done);
        is_prepared = prepare_block(segment, places + done, same, err);
    }
    pthread_mutex_unlock(&segment->ends_lock);
    return is_prepared;
}

/* Readers may still have the old list, so it stays. The rest of the new one is later than any snapshot. */
static void replace_stamps(store_segment *segment, segment_page *page, uint32_t capacity) {
    head_ends *ends = &page->ends;
    store_stamp *stamps = chunk_alloc(&page->memory, capacity * sizeof *stamps);
    for (uint32_t i = 0, count = ends->stamp_count; i < capacity; i++)
        stamps[i] = i < count ? ends->stamps[i] : OPEN_STAMP;
    ends->stamps = stamps;
    ends->capacity = capacity;
    segment_cache_charge(segment->cache, page);
}

static uint32_t place_of_stamp(store_segment *segment, segment_page *page, store_stamp end) {
    head_ends *ends = &page->ends;
    uint32_t count = ends->stamp_count;
    if (count && ends->stamps[count - 1].txn == end.txn)
        return count - 1;
    assert(count == 0 || ends->stamps[count - 1].txn < end.txn);
    if (count == ends->capacity)
        replace_stamps(segment, page, MAX(2 * count, 4));
    ends->stamps[count] = end;
    ends->stamp_count = count + 1;
    return count;
}

static void end_in_block(store_segment *segment, const segment_place *places, size_t count, store_stamp end,
                         bool is_update) {
    segment_block *block = &segment->blocks[places->block];
    block_pin(block);
    silt_error err;
    segment_page *page = load_ends(segment, block, &err);
    if (!page)
        silt_die("ends were not prepared: %s", err.message);
    _Atomic uint16_t *codes = page->ends.codes;
    uint64_t ended_count = 0;
    uint16_t code = 0;
    for (size_t i = 0; i < count; i++) {
        if (atomic_load_explicit(&codes[places[i].row], memory_order_relaxed) != END_CODE_CURRENT)
            continue;
        if (ended_count++ == 0)
            code = (uint16_t)(2 * place_of_stamp(segment, page, end) + is_update);
        atomic_store_explicit(&codes[places[i].row], code, memory_order_relaxed);
    }
    summary_add(&block->head_ends, stamp_ranges_at(end), ended_count);
    summary_add(&segment->head_ends, stamp_ranges_at(end), ended_count);
    block->prepared_count -= MIN(block->prepared_count, count);
    update_hold(block, page);
    block_unpin(block);
}

void segment_end(store_segment *segment, const segment_place *places, size_t count, store_stamp end, bool is_update) {
    pthread_mutex_lock(&segment->ends_lock);
    for (size_t done = 0, same; done < count; done += same) {
        same = count_in_block(places + done, count - done);
        end_in_block(segment, places + done, same, end, is_update);
    }
    pthread_mutex_unlock(&segment->ends_lock);
}

static void undo_in_block(store_segment *segment, segment_block *block, int64_t txn) {
    segment_page *page = held_page(segment, block);
    head_ends *ends = &page->ends;
    uint32_t kept = stamps_until((stamp_list){ends->stamps, ends->stamp_count}, txn);
    if (kept == ends->stamp_count)
        return;
    uint64_t undone_count = 0;
    for (uint32_t i = 0; i < block->head_count; i++) {
        if (ends->codes[i] != END_CODE_CURRENT && ends->codes[i] >= 2 * kept) {
            atomic_store_explicit(&ends->codes[i], END_CODE_CURRENT, memory_order_relaxed);
            undone_count++;
        }
    }
    ends->stamp_count = kept;
    replace_stamps(segment, page, ends->capacity);
    block->head_ends.count -= undone_count;
    segment->head_ends.count -= undone_count;
    update_hold(block, page);
}

void segment_undo_ends(store_segment *segment, int64_t txn) {
    pthread_mutex_lock(&segment->ends_lock);
    for (uint32_t b = 0; b < segment->block_count && segment->head_ends.most_txn > txn; b++) {
        segment_block *block = &segment->blocks[b];
        if (has_unsaved_ends(block) && block->head_ends.most_txn > txn)
            undo_in_block(segment, block, txn);
    }
    pthread_mutex_unlock(&segment->ends_lock);
}

/* Gives what the block's saved ends will be, and if they change, their bytes. */
static saved_ends encode_block(store_segment *segment, segment_block *block, int64_t txn, uint64_t generation,
                               silt_buffer *out, silt_arena *scratch) {
    pthread_mutex_lock(&segment->ends_lock);
    saved_ends saved = block->saved;
    if (has_unsaved_ends(block)) {
        const head_ends *ends = &held_page(segment, block)->ends;
        stamp_list stamps = {ends->stamps, ends->stamp_count};
        stamps.count = stamps_until(stamps, txn);
        saved_ends later = ends_encode(out, stamps, (const uint16_t *)ends->codes, block->head_count, scratch);
        later.generation = generation;
        if (later.count > saved.count)
            saved = later;
    }
    pthread_mutex_unlock(&segment->ends_lock);
    return saved;
}

static bool write_ends(store_segment *segment, int64_t txn, uint64_t generation, saved_ends *saved, bool *has_changed,
                       silt_error *err) {
    silt_kv *kv = segment_cache_kv(segment->cache);
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
    SCOPED(buffer_free) silt_buffer list = {0};
    SCOPED(buffer_free) silt_buffer bytes = {0};
    SCOPED(arena_free) silt_arena scratch = {0};
    size_t batch_bytes = 0;
    for (uint32_t b = 0; b < segment->block_count; b++) {
        bytes.length = 0;
        arena_reset(&scratch);
        saved[b] = encode_block(segment, &segment->blocks[b], txn, generation, &bytes, &scratch);
        list_put_ends(&list, &saved[b]);
        if (saved[b].generation != generation)
            continue;
        *has_changed = true;
        kv_put(batch, KV_CHUNKS, ends_key(segment->id, b, generation), bytes.data, bytes.length);
        batch_bytes += bytes.length;
        if (batch_bytes >= SAVE_BATCH_BYTES) {
            TRY(kv_write(kv, batch, KV_UNLOGGED, err));
            batch_bytes = 0;
        }
    }
    if (!*has_changed)
        return true;
    kv_put(batch, KV_CHUNKS, list_key(segment->id, generation), list.data, list.length);
    return kv_write(kv, batch, KV_UNLOGGED, err);
}

static void adopt_saved(store_segment *segment, uint64_t generation, const saved_ends *saved) {
    pthread_mutex_lock(&segment->ends_lock);
    for (uint32_t b = 0; b < segment->block_count; b++) {
        segment_block *block = &segment->blocks[b];
        if (saved[b].generation != generation)
            continue;
        if (block->saved.count)
            VECTOR_PUSH(&segment->superseded, ends_key(segment->id, b, block->saved.generation));
        segment->saved_end_count += saved[b].count - block->saved.count;
        segment->stored_bytes += saved[b].stored_bytes - block->saved.stored_bytes;
        block->saved = saved[b];
        update_hold(block, held_page(segment, block));
    }
    if (segment->generation)
        VECTOR_PUSH(&segment->superseded, list_key(segment->id, segment->generation));
    segment->generation = generation;
    pthread_mutex_unlock(&segment->ends_lock);
}

bool segment_save_ends(store_segment *segment, int64_t txn, silt_error *err) {
    if (segment->head_ends.count == segment->saved_end_count)
        return true;
    SCOPED(arena_free) silt_arena arena = {0};
    saved_ends *saved = ARENA_ARRAY(&arena, saved_ends, segment->block_count);
    uint64_t generation = ++segment->last_generation;
    bool has_changed = false;
    TRY(write_ends(segment, txn, generation, saved, &has_changed, err));
    if (has_changed)
        adopt_saved(segment, generation, saved);
    return true;
}

/* What is not deleted here goes with the segment. */
void segment_forget_saved(store_segment *segment) {
    if (segment->superseded.count == 0)
        return;
    silt_kv *kv = segment_cache_kv(segment->cache);
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
    for (size_t i = 0; i < segment->superseded.count; i++)
        kv_delete(batch, KV_CHUNKS, segment->superseded.items[i]);
    silt_error ignored;
    if (kv_write(kv, batch, KV_UNLOGGED, &ignored))
        segment->superseded.count = 0;
}
