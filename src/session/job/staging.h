/* session/job/staging.h: how an endless INSERT writes stored tables. Rows wait in memory until the commit point, and
 * are then written as one statement, in a transaction that has those tables to itself. So the job never conflicts,
 * which would lose the rows of a source that cannot be read again, and it is in no other writer's way meanwhile. */
#pragma once

#include "runtime/job.h"
#include "table/table.h"

typedef struct {
    /* Set by the caller. */
    job_keeper *keeper;
    const char *user;
    void (*ask_for_commit)(void *context); /* Much is waiting. */
    void *context;

    VECTOR(store_table_id) ids;
    VECTOR(const stored_table *) tables;
    store_txn *replaced; /* The keeper's transaction, once one that holds the tables has taken its place. */

    /* The row that a table has refused, if one is to blame. The caller frees the text. */
    silt_buffer refused;
    uint64_t refused_origin;
} job_staging;

/* The same dataflow, whose sinks of stored tables wait in this way. */
silt_dataflow staging_apply(job_staging *staging, const silt_dataflow *dataflow, silt_arena *arena);
