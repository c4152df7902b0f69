/* store/follow.h: what it takes to follow a table's commits. A pin keeps the versions that end after some commit, also
 * in a table without history, for reads under STORE_SEES_KEPT. Erasing and converting a column go past it. */
#pragma once

#include "store/store.h"

typedef struct store_pin store_pin;

/* Keeps all that is still there, until it is moved. So take it first, and then the snapshot that is to be followed. */
MUST_USE bool store_pin_new(silt_store *store, const store_table_id *tables, size_t count, store_pin **out,
                            silt_error *err);
/* Clears *handle. Harmless if it is NULL. */
void store_pin_free(store_pin **handle);
/* Lets go of the versions that ended with commit `after`, or before. */
void store_pin_move(store_pin *pin, int64_t after);
/* Gives a descriptor that becomes readable when the next commit to one of its tables is seen. So call this first, then
 * look for commits in a new snapshot, and wait only if there are none. */
int store_pin_watch(store_pin *pin);
/* Makes that descriptor readable. Safe from any thread, and from a signal handler. */
void store_pin_wake(store_pin *pin);
void store_wake_followers(silt_store *store);

/* Makes or moves a pin that outlasts the process, as part of the commit. With no tables, removes it. */
void store_save_pin(store_txn *txn, uint64_t owner, const store_table_id *tables, size_t count, int64_t after);

/* What has happened to a table, other than the start and end of versions, is told by these. */
enum {
    STORE_WAS_WRITTEN = 1,
    STORE_WAS_PRUNED = 2,    /* History may have been deleted. */
    STORE_WAS_ALTERED = 4,   /* It was created, altered, erased from or dropped. */
    STORE_WAS_REWRITTEN = 8, /* In a way that no pin outlasts. */
};

/* By the transaction's own steps, but for STORE_WAS_REWRITTEN. */
unsigned store_own_events(const store_txn *txn, store_table_id id);
/* By the commits that it sees after `after`. Only writes are sure to be remembered from before the store was opened. */
unsigned store_events_since(const store_txn *txn, store_table_id table, int64_t after);
