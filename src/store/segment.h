/* store/segment.h: versions in order of key and start, in blocks of encoded columns. Safe from any thread.
 *
 * In a block, each key's last version is its head, and the earlier ones are its tail. Heads and tails are stored apart,
 * so a read of the present never touches a tail, and a tail holds only the values that differ from the next version's.
 * A segment never changes, but for one thing: a head that was current can be ended. */
#pragma once

#include "kv/kv.h"
#include "store/version.h"

typedef struct segment_cache segment_cache; /* Chunks that were read, up to a size. */
typedef struct store_segment store_segment;
typedef struct segment_writer segment_writer;
typedef struct segment_rows segment_rows;

segment_cache *segment_cache_new(silt_kv *kv, size_t most_bytes);
void segment_cache_free(segment_cache *cache);

/* Versions in memory. `rows` has a layout's columns, and no kinds. */
typedef struct {
    silt_batch rows;
    const store_stamp *starts; /* NULL if all have `start`. */
    store_stamp start;
    const store_stamp *ends; /* NULL if all are current. */
    const uint8_t *ops;      /* VERSION_*. NULL if none has any. */
} version_batch;

enum { VERSION_BEGAN_BY_UPDATE = 1, VERSION_ENDED_BY_UPDATE = 2 };

/* Writing. One thread for each writer. The chunks go to KV_CHUNKS, unlogged, under keys whose first part is `id`. */

segment_writer *segment_writer_new(segment_cache *cache, uint64_t id, const store_layout *layout);
/* In order, and after those of the call before. Copies what it keeps. A current version is a head, even if its key
 * comes again. */
MUST_USE bool segment_write(segment_writer *writer, const version_batch *versions, silt_error *err);
/* *out has one reference, or is NULL if nothing was written. */
MUST_USE bool segment_writer_finish(segment_writer *writer, store_segment **out, silt_error *err);
/* Deletes the chunks of an unfinished one. Clears *handle. Harmless if it is NULL. */
void segment_writer_free(segment_writer **handle);

/* Keeping */

void segment_retain(store_segment *segment);
void segment_release(store_segment *segment);
/* Its chunks are deleted when the last reference goes, or now if `is_urgent`: then reads fail with SILT_TOO_OLD.
 * It may be called again. */
void segment_retire(store_segment *segment, bool is_urgent);
/* Writes, unlogged and under new keys, the ends up to `txn` that are not yet saved, and appends to `handle` the few
 * bytes that segment_load needs. The handle before it stays good until segment_forget_saved. */
MUST_USE bool segment_save(store_segment *segment, int64_t txn, silt_buffer *handle, silt_error *err);
void segment_forget_saved(store_segment *segment);
/* Reads the list of its blocks, and none of them. */
MUST_USE bool segment_load(segment_cache *cache, const char *handle, size_t length, store_segment **out,
                           silt_error *err);
/* Gives every version this start, before the segment is shared. It is kept in the handle, so a large write is stamped
 * at no cost for each row. */
void segment_restamp(store_segment *segment, store_stamp start);

typedef struct {
    uint64_t id, block_count, version_count, head_count, stored_bytes;
    uint64_t current_count;     /* Heads that have not ended. */
    uint64_t unsaved_end_count; /* They hold memory until they are saved. */
    store_stamp first_start, last_start;
} segment_facts;

segment_facts segment_describe(const store_segment *segment);
MUST_USE bool segment_verify(store_segment *segment, const store_layout *layout, silt_error *err);

/* Reading. A version that starts at STORE_OPEN_TXN - 1 has NULL for STORE_START_TXN and STORE_START_US. */

typedef struct {
    const store_layout *layout; /* The reader's: columns are matched by id. */
    int64_t snapshot;           /* Later starts and ends have not happened. */
    store_window window;
    const store_bound *bounds;
    int bound_count;
} segment_view;

/* A version's place. Heads come first in a block, in key order. */
typedef struct {
    uint32_t block, row;
} segment_place;

/* Lists the blocks that may have versions in view, by their ranges of keys, values and times. Reads nothing. */
size_t segment_find_blocks(const store_segment *segment, const segment_view *view, silt_arena *arena, uint32_t **out);
/* The least key of a block, in the order of the layout's key. Lasts as long as the segment. */
const silt_value *segment_first_key(const store_segment *segment, uint32_t block);

/* A block's versions in view, by key and start, narrowed by any bounds on the key's first columns. What is handed out
 * lasts as long as `arena`, which holds the chunks in the cache. */
MUST_USE bool segment_select(store_segment *segment, const segment_view *view, uint32_t block, silt_arena *arena,
                             segment_rows **out, size_t *count, silt_error *err);
/* The same for heads that are known to be in view, by their rows, which ascend and last as long as `arena`. */
MUST_USE bool segment_select_heads(store_segment *segment, const segment_view *view, uint32_t block,
                                   const uint32_t *heads, size_t count, silt_arena *arena, segment_rows **out,
                                   silt_error *err);
/* The versions in view whose key starts with a row of `keys`, by probe, key and start. Only the listed `probes`, which
 * ascend, are looked up, or all if that is NULL. found_by[i] is the row of `keys` that found version i.
 * The caller keeps the segment while it uses *out. The columns that it reads from that borrow nothing. */
MUST_USE bool segment_lookup(store_segment *segment, const segment_view *view, const silt_batch *keys,
                             const uint32_t *probes, size_t probe_count, silt_arena *arena, segment_rows **out,
                             size_t *count, const uint32_t **found_by, silt_error *err);
/* As store_piece_column. */
MUST_USE bool segment_column(segment_rows *versions, int column, size_t first, const uint32_t *rows, size_t count,
                             silt_column *out, silt_error *err);
MUST_USE bool segment_places(segment_rows *versions, const segment_place **out, silt_error *err);

/* Ending. One thread at a time, while others read. Stamps never go back. */

/* Ends current heads. Fastest in order. Cannot fail once segment_prepare_ends has succeeded for the same places. */
MUST_USE bool segment_prepare_ends(store_segment *segment, const segment_place *places, size_t count, silt_error *err);
void segment_end(store_segment *segment, const segment_place *places, size_t count, store_stamp end, bool is_update);
/* Takes back the ends after `txn`, none of which is saved: their commit has failed. */
void segment_undo_ends(store_segment *segment, int64_t txn);

/* Merging. Gives the versions in view of several segments in order of key and start, a batch at a time, within a fixed
 * amount of memory for each. Versions that tie come in the order of their segments. One thread. */

typedef struct segment_merger segment_merger;

segment_merger *segment_merger_new(store_segment *const *segments, size_t count, const segment_view *view);
/* *out lasts until the next call, and has no rows at the end. *sources, if asked for, is each version's segment. */
MUST_USE bool segment_merger_next(segment_merger *merger, version_batch *out, const uint32_t **sources,
                                  silt_error *err);
void segment_merger_free(segment_merger **handle);
