/* store/run.h: a run is a segment or a delta, and a table's versions lie in a list of runs. This is what is done with
 * either alike. A key has at most one current version in a list. */
#pragma once

#include "store/delta.h"
#include "store/marks.h"
#include "store/store.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct store_run store_run;

/* What a store's runs share. It knows every segment that is still in memory, whoever holds it. */
typedef struct {
    segment_cache *cache;
    _Atomic uint64_t next_id;
    pthread_mutex_t lock;
    store_run *first;
} run_pool;

struct store_run {
    _Atomic size_t references;
    store_segment *segment; /* One of these two. */
    store_delta *delta;
    store_table_id table;
    _Atomic bool is_kept;   /* A durable record names it. Otherwise its chunks go with its last reference. */
    bool is_flushed;        /* Its chunks are durable. */
    _Atomic bool is_sealed; /* A delta that gets no more rows. */
    bool is_merging;        /* Upkeep's own. */
    int64_t written_txn;    /* Likewise: the commit that it was flushed or merged at. */
    bool is_condemned;      /* It may hold what was erased. Under the pool's lock, like the links. */
    run_pool *pool;
    store_run *previous, *next;
};

/* Holds a reference to each. Empty when zeroed. */
typedef VECTOR(store_run *) run_list;

store_run *run_of_delta(const store_layout *layout);
MUST_USE bool run_load(run_pool *pool, store_table_id table, const char *handle, size_t length, store_run **out,
                       silt_error *err);
store_run *run_retain(store_run *run);
void run_release(store_run *run);

run_list runs_copy(const run_list *runs);
void runs_free(run_list *runs);
bool runs_hold(const run_list *runs, const store_run *run);
bool runs_equal(const run_list *a, const run_list *b);
void runs_remove(run_list *runs, const run_list *unwanted);
void runs_set_kept(const run_list *runs, bool is_kept);
/* The delta that takes new rows, which is added if there is none. */
store_delta *runs_open_delta(run_list *runs, const store_layout *layout);
void runs_seal(const run_list *runs);

/* Condemns the table's segments whose ids are below `end_id`, but for those in `spared`. */
void pool_condemn(run_pool *pool, store_table_id table, uint64_t end_id, const run_list *spared);
/* Deletes the chunks of the condemned segments that no record names, whoever is reading them. */
void pool_execute(run_pool *pool);

/* Reading */

/* Some versions of one run. They, and the columns read from them, last as long as the run, the view and the arena. */
typedef struct {
    size_t count;
    const segment_view *view;
    silt_arena *arena;
    segment_rows *stored;
    const store_delta *delta;
    const delta_version *const *versions;
} run_rows;

/* As segment_lookup. */
MUST_USE bool run_lookup(const store_run *run, const segment_view *view, const silt_batch *keys, const uint32_t *probes,
                         size_t probe_count, silt_arena *arena, run_rows *out, const uint32_t **found_by,
                         silt_error *err);
/* As store_piece_column. */
MUST_USE bool run_column(const run_rows *versions, int column, size_t first, const uint32_t *rows, size_t count,
                         silt_column *out, silt_error *err);
MUST_USE bool run_batch(const run_rows *versions, silt_column_list columns, silt_batch *out, silt_error *err);
MUST_USE bool run_places(const run_rows *versions, const segment_place **out, silt_error *err);
/* Takes the probes that are in `found_by` out of a list that ascends, and gives how many are left. */
size_t probes_drop_found(uint32_t *probes, size_t count, const uint32_t *found_by, size_t found_count);

/* Visits the versions in view, some thousand at a time, in no order. What a visitor takes from `versions->arena` lasts
 * for its call. */
typedef bool (*rows_visitor)(void *context, const run_rows *versions, silt_error *err);
MUST_USE bool runs_visit(const run_list *runs, const segment_view *view, silt_arena *scratch, rows_visitor visit,
                         void *context, silt_error *err);
/* Visits one delta, or any segments, in order of key and start. The visitor may change `versions` itself. */
typedef bool (*versions_visitor)(void *context, version_batch *versions, silt_arena *scratch, silt_error *err);
MUST_USE bool runs_merge(store_run *const *runs, size_t count, const segment_view *view, versions_visitor visit,
                         void *context, silt_error *err);

typedef struct {
    bool is_found;
    bool began_by_update; /* If it was asked for. */
    uint16_t run;
    segment_place place;
} run_find;

/* For each whole key, a version of it that is in view. */
MUST_USE bool runs_locate(const run_list *runs, const segment_view *view, const silt_batch *keys, bool wants_ops,
                          silt_arena *arena, run_find **out, silt_error *err);

/* Ending, as for segments. The marks are all of this run. */

MUST_USE bool run_prepare_ends(store_run *run, mark_span marks, silt_error *err);
void run_end(store_run *run, mark_span marks, store_stamp end);
/* Takes back the ends after `txn`, and the starts too in deltas. */
void runs_undo(const run_list *runs, int64_t txn);

/* Writing a segment. Set the first three fields. */

typedef struct {
    run_pool *pool;
    store_table_id table;
    const store_layout *layout;
    segment_writer *writer;
} run_writer;

MUST_USE bool run_write(run_writer *writer, const version_batch *versions, silt_error *err);
/* Adds the segment to `runs`, unless nothing was written. The writer may then write another. */
MUST_USE bool run_finish(run_writer *writer, run_list *runs, silt_error *err);
void run_abandon(run_writer *writer);
/* Writes the versions of a run that are in view as a segment, and adds that to `runs`. */
MUST_USE bool run_flush(store_run *run, const segment_view *view, run_pool *pool, store_table_id table, run_list *runs,
                        silt_error *err);
version_batch versions_gather(silt_arena *arena, const version_batch *versions, const uint32_t *rows, size_t count);

/* Of some segments, those that are worth merging by their sizes, or none. No version is then rewritten more than a
 * logarithmic number of times. */
run_list runs_choose_tier(const run_list *segments);
