#include "store/attach.h"

#include "store/engine.h"

void store_attach_in(store_txn *txn, kv_space space, kv_key key, const void *value, size_t length) {
    assert(key.parts[0] >= (space == KV_META ? STORE_FIRST_FOREIGN_KEY : STORE_FIRST_FOREIGN_CHUNK));
    const void *copy = value ? arena_copy(&txn->arena, value, length) : NULL;
    ARENA_PUSH(&txn->arena, &txn->attachments, (txn_attachment){key, copy, length, ++txn->step, space});
}

void store_attach(store_txn *txn, kv_key key, const void *value, size_t length) {
    store_attach_in(txn, KV_META, key, value, length);
}

void store_attach_deletion(store_txn *txn, kv_space space, kv_key first, kv_key end) {
    store_attach_in(txn, space, first, NULL, 0);
    txn_attachment *added = &txn->attachments.items[txn->attachments.count - 1];
    added->is_range = true;
    added->end = end;
}

bool store_detach_deletion(store_txn *txn, kv_space space, kv_key first) {
    size_t count = txn->attachments.count;
    txn->attachments.count = 0;
    for (size_t i = 0; i < count; i++) {
        txn_attachment change = txn->attachments.items[i];
        if (!change.is_range || change.space != space || memcmp(&change.key, &first, sizeof first) != 0)
            txn->attachments.items[txn->attachments.count++] = change;
    }
    return txn->attachments.count < count;
}

void store_await_commits(silt_store *store) {
    pthread_mutex_lock(&store->lock);
    int64_t last = store->tip->txn;
    while (store->queue && store->queue->txn->stamp.txn <= last)
        pthread_cond_wait(&store->settled, &store->lock);
    pthread_mutex_unlock(&store->lock);
}

uint64_t store_failed_commits(silt_store *store) {
    pthread_mutex_lock(&store->lock);
    uint64_t count = store->failure_count + store->refusal_count;
    pthread_mutex_unlock(&store->lock);
    return count;
}
