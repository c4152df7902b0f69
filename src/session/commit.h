/* session/commit.h: the one way in which a transaction commits, be it a statement's or a job's. Safe from any thread.
 */
#pragma once

#include "catalog/catalog.h"
#include "runtime/job.h"
#include "session/database.h"

typedef struct {
    store_txn *txn;
    const char *user;
    bool has_time; /* The commit is stamped with `time_us`, and not by the clock. */
    int64_t time_us;
    /* The catalog that is in this transaction. NULL for a job, which then lists the tables whose keys are to be checked
     * against other commits. A view's table need not be listed. */
    silt_catalog *catalog;
    const stored_table *const *tables;
    size_t table_count;
    bool holds_tables; /* As in store_txn_options. It is then run again if it conflicts. */
    /* Optional. Called in the sequencer, before the views are maintained. It may read and write. */
    bool (*entered)(void *context, store_stamp stamp, silt_error *err);
    void *context;

    job_options options;          /* For the views: see view_commit. May be all zero. */
    const atomic_bool *must_stop; /* May be NULL. */
} commit_request;

/* Checks constraints, maintains the views, and returns once all that is durable. The caller then ends the transaction,
 * at once if this has failed, as it may still hold the sequencer. `stamp` may be NULL. */
MUST_USE bool database_commit(silt_database *database, const commit_request *request, store_stamp *stamp,
                              silt_error *err);
