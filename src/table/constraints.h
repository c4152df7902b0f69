/* table/constraints.h: checks of UNIQUE and WITHOUT OVERLAPS, on what a transaction has settled.
 * The store keeps whole keys unique. Entries that share only their start lie side by side, where these look at them. */
#pragma once

#include "table/keys.h"

static inline bool table_key_needs_check(const stored_key *key) {
    return key->is_without_overlaps || (key->index && key->is_unique);
}

/* Checks these new entries, which have the key's `compared` columns. */
MUST_USE bool table_check_entries(store_txn *txn, const stored_key *key, const silt_batch *entries, silt_error *err);
/* Checks all entries that the transaction has added. There are about `estimate` of them. */
MUST_USE bool table_check_change(store_txn *txn, const stored_key *key, uint64_t estimate, silt_error *err);
MUST_USE bool table_check_all(store_txn *txn, const stored_key *key, silt_error *err);

/* store_settle, where a key that is taken twice is an error. */
MUST_USE bool table_settle_key(store_txn *txn, const stored_key *key, silt_arena *arena, silt_error *err);
