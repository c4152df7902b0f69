/* table/changes.h: stored relations as sources of changes, for a plan that was made with STORED_MAINTAINED.
 *
 * Its first run reads rows (FEED_ROWS or FEED_ROWS_AT), and so does the first after direct_forget. Constants, such as
 * VALUES, give their rows only in such a run. Each later run reads one commit's change: for each scan, what it gives
 * after the commit less what it gave before, with a key's old row before its new one. */
#pragma once

#include "table/backlog.h"

typedef enum {
    FEED_ROWS,       /* All rows, as the transaction sees them. */
    FEED_ROWS_AT,    /* All rows, as they were just after commit `stamp.txn`, which the snapshot holds. */
    FEED_OWN_CHANGE, /* The net change of the transaction, which has entered. */
    FEED_COMMIT,     /* The change of commit `stamp.txn`, which the snapshot holds. */
} feed_kind;

/* What job_options.changes points to. It lasts as long as the run. NULL there means FEED_ROWS with no stamp. */
typedef struct stored_feed {
    feed_kind kind;
    /* For FEED_ROWS and FEED_OWN_CHANGE, what store_enter gave: the hidden columns of the transaction's own versions
     * then have their final values. Zero if it has not entered. For the other two only `txn` is read. */
    store_stamp stamp;
    /* For those two, optional, and much quicker over many commits. Who gives it has called feed_check_whole. */
    feed_backlog *backlog;
} stored_feed;

static inline bool feed_gives_rows(const stored_feed *feed) {
    return !feed || feed->kind == FEED_ROWS || feed->kind == FEED_ROWS_AT;
}

typedef enum {
    FEED_UNTOUCHED, /* A run would read nothing, and can be left out. */
    FEED_CHANGED,
    /* History that a scan reads was deleted, or a table was erased from or altered. That is no change of rows, so the
     * result must be made anew: direct_forget, then FEED_ROWS. */
    FEED_NEEDS_REBUILD,
} feed_effect;

struct stored_read;
/* What the transaction's own change, so far, means to a scan. Reads no rows. */
feed_effect feed_effect_on(const struct stored_read *read, store_txn *txn);
/* Fails if a commit after `after` has done to a table what would need a rebuild. */
MUST_USE bool feed_check_followed(const struct stored_read *read, store_txn *txn, int64_t after, silt_error *err);
/* Fails with SILT_TOO_OLD unless the tables still have every version that ended after this commit. */
MUST_USE bool feed_check_whole(store_txn *txn, feed_tables tables, int64_t after, silt_error *err);
