/* table/backlog.h: the commits to some tables that a follower has yet to read. A scan for one commit may have to look
 * at a whole table, so this reads many in one, and holds them in a bounded amount of memory. One thread at a time. */
#pragma once

#include "store/store.h"

typedef struct feed_backlog feed_backlog;
typedef VECTOR(store_table_id) feed_tables;

/* Copies the list. Its tables must not be altered while it is used. */
feed_backlog *backlog_new(feed_tables tables);
/* Clears *handle. Harmless if it is NULL. */
void backlog_free(feed_backlog **handle);

/* The first commit after `after`, and in the snapshot, that made or ended a version. Its `txn` is 0 if there is none.
 */
MUST_USE bool backlog_next(feed_backlog *self, store_txn *txn, int64_t after, store_stamp *out, silt_error *err);

/* The versions that one commit made or ended, by key and start. They have the layout's columns, then the hidden ones
 * at backlog_column, and last until another commit is asked for. If they are too many to hold, *is_held is false. */
MUST_USE bool backlog_versions(feed_backlog *self, store_txn *txn, store_table_id table, int64_t commit,
                               silt_arena *arena, silt_batch *out, bool *is_held, silt_error *err);

enum { BACKLOG_HIDDEN_COLUMNS = -STORE_END_OP };

static inline int backlog_column(int width, int column) {
    return column < 0 ? width - 1 - column : column;
}

/* For the versions that the commits in this range ended, or else those that they made. */
store_query backlog_query(store_table_id table, store_range commits, bool are_ended);
