/* store/segment/internal.h: what a segment is in memory. README.md explains the words. */
#pragma once

#include "store/segment.h"
#include "store/segment/stamps.h"
#include "store/segment/values.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    SEGMENT_FORMAT = 1,
    BLOCK_MOST_HEADS = 8192,
    BLOCK_MOST_VERSIONS = 1 << 20,
    PAGE_PLAIN = 0,
    PAGE_ZSTD = 1,
};

typedef struct segment_block segment_block;

/* Chunks. A block has one for its heads' stamps, one for each column's heads, and if it has tails, the same again. */

typedef struct {
    stamp_list stamps;
    stamp_codes starts;
    packed_integers ops;
} head_stamps;

/* All of these go by position, which counts heads and tails together, in order. */
typedef struct {
    stamp_list stamps;
    stamp_codes starts, ends;
    packed_integers ops;
    ranked_bits is_head;
    const uint32_t *head_positions;
} tail_stamps;

typedef enum { TAILS_NEVER_DIFFER, TAILS_ALWAYS_DIFFER, TAILS_SOMETIMES_DIFFER } tail_changes;

typedef struct {
    tail_changes changes;
    ranked_bits differs;
    value_chunk values;
} tail_values;

typedef union {
    head_stamps heads;
    tail_stamps tails;
    value_chunk head_values;
    tail_values tail_values;
} block_chunk;

/* The ends of a block's heads. A code is twice the place of its stamp, plus one for an update. Readers take no lock:
 * stamps are only added, and a list that is outgrown stays until the page goes. */
typedef struct {
    _Atomic(store_stamp *) stamps;
    _Atomic uint32_t stamp_count;
    uint32_t capacity;
    _Atomic uint16_t *codes;
} head_ends;

enum { END_CODE_CURRENT = UINT16_MAX };

/* One value of the kv store, parsed. It is what the cache holds. */
typedef struct segment_page {
    _Atomic bool was_used;
    _Atomic bool is_held; /* It has, or is about to get, ends that are not saved. */
    struct segment_page *older, *newer;
    segment_block *block;
    _Atomic(struct segment_page *) *slot;
    chunk_memory memory;
    size_t charged_bytes;
    head_ends ends;
    block_chunk chunks[];
} segment_page;

/* Limits that only widen, also when ends are taken back. They are set before the count. */
typedef struct {
    _Atomic uint64_t count;
    _Atomic int64_t least_txn, most_txn, least_us, most_us;
} end_summary;

typedef struct {
    uint64_t count, generation, stored_bytes;
    stamp_ranges ranges;
} saved_ends;

typedef struct {
    uint32_t page, index;
} chunk_place;

struct segment_block {
    _Atomic uint32_t pins; /* While there are any, its pages stay in the cache. */
    uint32_t number, head_count, tail_count, page_count;
    _Atomic(segment_page *) *pages;
    const chunk_place *chunks;
    _Atomic(segment_page *) ends_page;
    stamp_ranges head_starts, tail_starts, tail_ends;
    end_summary head_ends;
    const silt_value *first_key, *last_key;
    const store_range *marks; /* Of each column's values other than NULL. */
    saved_ends saved;         /* These two are under the segment's ends_lock. */
    uint64_t prepared_count;
};

struct store_segment {
    segment_cache *cache;
    uint64_t id;
    store_layout layout; /* As it was written, without absent values. */
    segment_block *blocks;
    uint32_t block_count;
    const int64_t *first_marks, *last_marks; /* Of the first column of each block's first and last key. */
    uint64_t head_count, tail_count;
    stamp_ranges starts, tail_ends;
    end_summary head_ends;
    bool is_restamped;
    store_stamp restamp;
    _Atomic bool is_retired, is_erased;
    _Atomic uint32_t references;
    _Atomic uint64_t stored_bytes, saved_end_count;
    pthread_mutex_t ends_lock;
    uint64_t generation, last_generation; /* Of the ends that were last saved, and last tried. */
    VECTOR(kv_key) superseded;
    silt_arena arena;
};

/* Keys in KV_CHUNKS. Generation 0 of the list is the list of blocks, and later ones list saved ends. */

static inline kv_key list_key(uint64_t id, uint64_t generation) {
    return (kv_key){{id, 0, generation}};
}

static inline kv_key page_key(uint64_t id, uint32_t block, uint32_t page) {
    return (kv_key){{id, 1 + (uint64_t)block, page}};
}

static inline kv_key ends_key(uint64_t id, uint32_t block, uint64_t generation) {
    return (kv_key){{id, UINT64_C(1) << 48 | generation, block}};
}

/* cache.c */

silt_kv *segment_cache_kv(const segment_cache *cache);

static inline void block_pin(segment_block *block) {
    atomic_fetch_add(&block->pins, 1);
}

static inline void block_unpin(segment_block *block) {
    atomic_fetch_sub(&block->pins, 1);
}

/* The page in a slot of a pinned block. NULL is not final: ask segment_cache_find. */
static inline segment_page *page_at(_Atomic(segment_page *) *slot) {
    segment_page *page = atomic_load(slot);
    if (page && !atomic_load_explicit(&page->was_used, memory_order_relaxed))
        atomic_store_explicit(&page->was_used, true, memory_order_relaxed);
    return page;
}

segment_page *segment_page_new(segment_block *block, _Atomic(segment_page *) *slot, size_t chunk_count);
void segment_page_free(segment_page *page);
segment_page *segment_cache_find(segment_cache *cache, _Atomic(segment_page *) *slot);
/* Takes the page, and returns the one that is then in its slot. */
segment_page *segment_cache_add(segment_cache *cache, segment_page *page);
/* For a page in the cache whose memory has grown. */
void segment_cache_charge(segment_cache *cache, segment_page *page);
void segment_cache_drop(segment_cache *cache, store_segment *segment);

/* segment.c */

void segment_set_damaged(uint64_t id, const char *what, silt_error *err);
#define segment_damaged(id, what, err) (segment_set_damaged(id, what, err), error_failed())
MUST_USE bool segment_check_not_erased(const store_segment *segment, silt_error *err);
/* A value that is missing is an error. */
MUST_USE bool segment_get(store_segment *segment, kv_key key, silt_buffer *out, silt_error *err);
void segment_delete_chunks(segment_cache *cache, uint64_t id);
MUST_USE bool segment_from_list(segment_cache *cache, uint64_t id, const silt_buffer *list, store_segment **out,
                                silt_error *err);
/* The segment's column for a position in a reader's layout, or -1. */
int segment_column_of(const store_segment *segment, const store_layout *layout, int position);

/* list.c */

void list_put_layout(silt_buffer *out, const store_layout *layout);
void list_put_value(silt_buffer *out, silt_storage storage, const silt_value *value);
void list_put_ends(silt_buffer *out, const saved_ends *ends);
saved_ends list_take_ends(chunk_reader *in, const segment_block *block);
MUST_USE bool list_parse(store_segment *segment, chunk_reader *in);

/* pages.c. The block must be pinned for as long as a chunk is used. Each gives NULL if it fails. */

const segment_page *block_load_page(store_segment *segment, segment_block *block, uint32_t number, silt_error *err);

static inline uint32_t block_chunk_count(const store_segment *segment, const segment_block *block) {
    return (1 + (uint32_t)segment->layout.column_count) * (block->tail_count ? 2 : 1);
}

static inline const block_chunk *block_chunk_at(store_segment *segment, segment_block *block, int chunk,
                                                silt_error *err) {
    chunk_place place = block->chunks[chunk];
    const segment_page *page = page_at(&block->pages[place.page]);
    if (UNLIKELY(!page))
        page = block_load_page(segment, block, place.page, err);
    return page ? &page->chunks[place.index] : NULL;
}

static inline const head_stamps *block_head_stamps(store_segment *segment, segment_block *block, silt_error *err) {
    return (const head_stamps *)block_chunk_at(segment, block, 0, err);
}

static inline const value_chunk *block_head_values(store_segment *segment, segment_block *block, int column,
                                                   silt_error *err) {
    return (const value_chunk *)block_chunk_at(segment, block, 1 + column, err);
}

static inline const tail_stamps *block_tail_stamps(store_segment *segment, segment_block *block, silt_error *err) {
    return (const tail_stamps *)block_chunk_at(segment, block, 1 + segment->layout.column_count, err);
}

static inline const tail_values *block_tail_values(store_segment *segment, segment_block *block, int column,
                                                   silt_error *err) {
    return (const tail_values *)block_chunk_at(segment, block, 2 + segment->layout.column_count + column, err);
}

/* The position of the earliest version of a head's key. */
static inline uint32_t tail_first_position(const tail_stamps *tails, uint32_t head) {
    return head ? tails->head_positions[head - 1] + 1 : 0;
}

/* ends.c */

/* A reader's look at the ends of a block's heads. A code beyond its stamps is current. */
typedef struct {
    stamp_list stamps;
    const _Atomic uint16_t *codes;
} ends_look;

MUST_USE bool block_look_at_ends(store_segment *segment, segment_block *block, ends_look *out, silt_error *err);
/* Encodes those of the codes that are for `stamps`, and describes them, but for their generation. */
saved_ends ends_encode(silt_buffer *out, stamp_list stamps, const uint16_t *codes, size_t count, silt_arena *scratch);
/* Makes the summaries from the saved ends: those of the list of blocks, or of a later generation. */
MUST_USE bool segment_restore_ends(store_segment *segment, uint64_t generation, silt_error *err);
MUST_USE bool segment_save_ends(store_segment *segment, int64_t txn, silt_error *err);

static inline uint32_t ends_code(const ends_look *ends, size_t head) {
    return atomic_load_explicit(&ends->codes[head], memory_order_relaxed);
}

static inline code_filter filter_of_head_ends(const ends_look *ends, const stamp_window *window) {
    code_filter filter = filter_of_ends(ends->stamps, window);
    return (code_filter){2 * filter.first, 2 * filter.end, 2 * filter.open};
}
