/* runtime/parcel.h: rows on their way from one stage to another. A parcel is a copy that borrows nothing, and lives in
 * a crate: counted memory that goes back to a pool when its last holder lets go. Crates are safe from any thread. */
#pragma once

#include "runtime/graph.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct crate crate;

typedef struct {
    crate *owner;
    const edge *edge;
    silt_batch batch;
    /* On an ordered edge the rows keep their order, and `groups` has the key group of each. Otherwise they are sorted
     * by key group, and group g has the rows from group_starts[g] to group_starts[g + 1]. Both are NULL for one group.
     */
    const uint8_t *groups;
    const uint32_t *group_starts;
} parcel;

typedef struct {
    size_t most_kept_bytes;
    pthread_mutex_t lock;
    VECTOR(crate *) spare, all;
} crate_pool;

struct crate {
    crate_pool *pool;
    atomic_size_t holders;
    silt_arena arena;
    VECTOR(parcel *) parcels;
};

/* In time every crate of a pool is as large as the largest, so a pool serves one use, and keeps no outsize crate. */
void crate_pool_init(crate_pool *pool, size_t most_kept_bytes);
/* Frees every crate, held or not. */
void crate_pool_destroy(crate_pool *pool);

/* Empty, and held by the caller. */
crate *crate_new(crate_pool *pool);
void crate_hold(crate *held);
void crate_release(crate *held);

/* Adds a parcel of these rows for that edge. */
void crate_pack(crate *into, const edge *link, const silt_batch *rows, silt_arena *scratch);

/* The rows of a parcel whose watermarks lie in a range, bounds included. It holds the crate. */
typedef struct {
    parcel *parcel;
    int64_t least, most;
} parcel_slice;

typedef struct {
    uint32_t first, end;
} row_range;

/* Narrows a range of the parcel's rows, whose watermarks ascend, to those of the slice. */
row_range slice_rows(const parcel_slice *slice, row_range rows);
