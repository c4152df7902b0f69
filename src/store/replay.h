/* store/replay.h: what it takes to make a table's history again: commits are made anew in a temporary store, under
 * their old stamps, and the versions are copied back. */
#pragma once

#include "store/store.h"

/* The earliest commit that made a version which the transaction has erased from the table, or STORE_OPEN_TXN. */
int64_t store_first_erased(const store_txn *txn, store_table_id table);
/* The transaction then conflicts with any commit to the table that it has not seen. */
void store_depend_on(store_txn *txn, store_table_id table);

/* For a temporary store with no open transaction: its next commit gets this number, which is after its last. */
void store_skip_to(silt_store *store, int64_t next_txn);
/* Replaces the table in `txn`, or creates it, with the committed versions that it has in `from`, as they were just
 * after commit `last_txn`. The two may be one transaction. What is replaced is erased, as by store_erase. */
MUST_USE bool store_copy_versions(store_txn *txn, store_txn *from, store_table_id table, bool keeps_history,
                                  int64_t last_txn, silt_error *err);
