/* state/archive.h: the saved heaps of one view or job, and a record of its owner's, which commit with a transaction.
 * README.md says how they are kept.
 *
 * Open it, and give it each heap with archive_load. Then, for each commit: archive_save for the heaps, archive_flush if
 * the work is to be done before the sequencer, and archive_attach. The next round may start as soon as that returns.
 * If a call fails, or a transaction that it was attached to does not commit, the archive and its heaps are of no more
 * use: close it, and start again with new heaps. With a temporary store it finds nothing and saves nothing. */
#pragma once

#include "state/heap.h"
#include "store/store.h"

/* Raised whenever a container or an operator changes what it keeps in a heap. Other layouts are not loaded. */
enum { STATE_LAYOUT_VERSION = 1 };

typedef struct state_archive state_archive;

typedef enum {
    ARCHIVE_SMALL_COMMITS, /* A view. Pages are copied before they change, so that only the difference is saved. */
    ARCHIVE_LARGE_COMMITS, /* A job, which has many heaps. */
} archive_use;

/* Opens what the last commit saved, and waits for that to be durable. It is empty if `txn` has dropped it. The owner
 * is a number from store_new_table_id, which may also be a table's, and has one open archive at a time. The archive
 * outlives `txn`. Reads one small record. */
MUST_USE bool archive_open(store_txn *txn, uint64_t owner, archive_use use, state_archive **out, silt_error *err);
/* Its heaps can then only be destroyed, which may also come first. Clears *handle. Harmless if it is NULL. */
void archive_close(state_archive **handle);
/* After store_enter: false if any commit has failed since it was opened, which may have been one of its own. */
bool archive_is_current(const state_archive *archive, const store_txn *txn);

/* The owner's record as it was opened, whatever the layout. NULL if there is none. Lasts as long as the archive. */
const void *archive_record(const state_archive *archive, size_t *length);

/* A heap is known by a fingerprint of all that gives its bytes their meaning, such as its dataflow node's and its key
 * group. No two heaps of an archive have the same. */
bool archive_has(const state_archive *archive, uint64_t fingerprint);
/* `heap` is new, and its operator has just been opened on it. If the archive has that fingerprint, the heap becomes
 * what was saved. Its pages are read when they are first touched, and if that fails, so does the operator's call, with
 * SILT_DAMAGED or SILT_IO. Saved heaps that are neither loaded nor saved by the first archive_attach are deleted. */
MUST_USE bool archive_load(state_archive *archive, uint64_t fingerprint, state_heap *heap, silt_error *err);

/* Takes what has changed since the heap was loaded or last saved, or all of a heap that is new to the archive. Between
 * an operator's calls, with no savepoint held, and at most once for a heap in a round. A heap that is left out of a
 * round stays as it was saved. Different heaps may be loaded and saved on several threads at once. It works in memory,
 * unless the round holds over 128 MB. */
MUST_USE bool archive_save(state_archive *archive, uint64_t fingerprint, state_heap *heap, silt_error *err);
/* Puts the bulk of the round on the disk. The heaps may be in use again. A small round costs nothing here. */
MUST_USE bool archive_flush(state_archive *archive, silt_error *err);
/* Ends the round: it commits with `txn`, and so does `record`, which is copied. Flushes first, if that is still due. */
MUST_USE bool archive_attach(state_archive *archive, store_txn *txn, const void *record, size_t length,
                             silt_error *err);

/* Deletes the owner's heaps and record when `txn` commits. An archive of that owner that is open must be closed by
 * then. To reset one: close it, drop it, and open it again in the same transaction. */
void archive_drop(store_txn *txn, uint64_t owner);

/* Deletes what was written for commits that never came. It leaves open archives alone, so one must stay open
 * until the transaction that it is attached to has left the sequencer. */
MUST_USE bool archive_sweep(silt_store *store, silt_error *err);
/* Reads every saved page, and fails at the first that is damaged or missing. */
MUST_USE bool archive_verify(silt_store *store, silt_error *err);
