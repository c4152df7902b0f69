/* kv/state.h: what the files of this folder share.
 *
 * RocksDB is first opened for reading, which is quick, works on a full disk, and leaves a damaged folder as it is. The
 * first write opens it again. So does the first after a failure, from which RocksDB 7.8 has no other way back. */
#pragma once

#include "kv/instance.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    kv_space space;
    kv_key first, end;
} kv_range;

typedef VECTOR(kv_range) range_vector;

typedef struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool is_started, has_work, is_closing;
    range_vector overdue; /* What kv_discard could not delete. */
} kv_reclaimer;

/* The locks are taken in the order in which they stand. */
struct silt_kv {
    bool is_temporary;
    data_folder folder;

    pthread_mutex_t upkeep; /* One purge, reclaiming or backup at a time. */
    pthread_mutex_t reopening;
    pthread_rwlock_t use; /* Shared by all that use `instance`. */
    kv_instance instance;
    atomic_bool has_failed;
    bool is_in_doubt; /* A write that failed is in the log all the same. */

    pthread_mutex_t writing;
    write_tally tally, durable; /* The second leaves out writes that are not yet synced. */
    /* Each space's changes from its first unlogged one that may not be flushed: they are made again after reopening. */
    silt_buffer unflushed[KV_SPACE_COUNT];
    uint64_t flushed_bytes[KV_SPACE_COUNT];

    kv_reclaimer reclaimer;
};

/* Shares `use` until kv_leave, with an instance that can be written. */
MUST_USE bool kv_enter_to_write(silt_kv *kv, silt_error *err);
void kv_leave(silt_kv *kv);
/* kv_flush, between those two. */
MUST_USE bool kv_flush_entered(silt_kv *kv, kv_space space, silt_error *err);

/* Gives the disk back the space of deleted values, soon, on a thread of its own. */
void reclaim_later(silt_kv *kv);
void reclaim_finish(silt_kv *kv);
