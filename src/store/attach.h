/* store/attach.h: more for those who keep records of their own beside the tables, with store_attach. */
#pragma once

#include "store/store.h"

/* The store leaves alone the keys of KV_CHUNKS whose first part is at least this. */
#define STORE_FIRST_FOREIGN_CHUNK (UINT64_C(1) << 61)

/* store_attach, in any space. Attachments take effect in the order in which they were made. */
void store_attach_in(store_txn *txn, kv_space space, kv_key key, const void *value, size_t length);
/* Deletes [first, end) in the commit's own write. */
void store_attach_deletion(store_txn *txn, kv_space space, kv_key first, kv_key end);
/* Takes back the deletions that start at `first`, and gives whether there were any. */
bool store_detach_deletion(store_txn *txn, kv_space space, kv_key first);

/* Returns once each commit that has left the sequencer is durable, or has failed. */
void store_await_commits(silt_store *store);
/* Rises when store_commit fails, before any transaction enters that does not build on that commit. */
uint64_t store_failed_commits(silt_store *store);
