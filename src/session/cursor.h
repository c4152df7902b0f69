/* session/cursor.h: a result that waits to be fetched. A small one is gathered whole on the caller's thread. A large or
 * endless one is made on a thread of its own, which waits while the reader is behind. */
#pragma once

#include "session/jobs.h"
#include "session/rows.h"

typedef struct result_cursor result_cursor;

/* A session's cursors that have threads. */
typedef struct {
    pthread_mutex_t lock;
    VECTOR(result_cursor *) running;
    result_cursor *borrower; /* It reads in the transaction that BEGIN opened. */
} cursor_set;

typedef struct {
    silt_batch rows;
    int64_t commit;
} cursor_batch;

typedef struct {
    silt_arena arena;
    VECTOR(cursor_batch) batches;
} cursor_page;

struct result_cursor {
    silt_session *session;
    silt_config output;        /* Results that are sent here reach the cursor. */
    const silt_result *result; /* NULL unless one is open. */
    bool refuses_overflow;     /* Without a thread, a result that outgrows a page is given up, */
    bool has_overflowed;       /* which sets this. */
    cursor_page reading;
    size_t next_batch;
    silt_rows rows;

    bool has_thread;
    pthread_t thread;
    job_set jobs;
    session_job *job;
    struct subscription *subscription; /* In the place of a job. */
    struct store_txn *own_txn;
    bool has_failed, was_stopped; /* Once the thread has ended. */
    silt_error error;

    /* With a thread, the rest is guarded by the lock. */
    pthread_mutex_t lock;
    pthread_cond_t change;
    cursor_page filling;
    bool has_ended, is_abandoned, has_no_limit;
};

void cursors_init(cursor_set *set);
void cursors_free(cursor_set *set);
/* Safe from any thread. */
void cursors_stop(cursor_set *set);

void cursor_init(result_cursor *self, silt_session *session);
void cursor_free(result_cursor *self);
/* Stops the query, and drops the result. */
void cursor_clear(result_cursor *self);

/* Starts a query whose sink sends to `output`. It ends `options->txn` when it is done, unless that `is_borrowed`. */
MUST_USE bool cursor_start(result_cursor *self, const silt_dataflow *dataflow, const job_options *options,
                           bool is_borrowed, silt_error *err);
/* Likewise a subscription, which it opens and closes. `results` is its sink. */
MUST_USE bool cursor_subscribe(result_cursor *self, struct subscription *followed, const silt_sink *results,
                               silt_error *err);
/* Gathers the rest of the borrower's result, so that its session can go on with the transaction. */
void cursor_return_transaction(result_cursor *self);
/* silt_fetch. */
silt_status cursor_fetch(result_cursor *self, int timeout_ms, silt_rows **out);
