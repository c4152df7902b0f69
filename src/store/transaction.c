/* A transaction's life up to its commit: its snapshot, its drafts and its savepoints. */
#include "store/engine.h"

store_txn *store_begin(silt_store *store, const store_txn_options *options) {
    const char *user = options && options->user ? options->user : "";
    size_t user_size = strlen(user) + 1;
    store_txn *txn = memory_resize(NULL, sizeof *txn + user_size);
    *txn = (store_txn){.store = store, .user = memcpy(txn + 1, user, user_size)};
    bool holds = options && options->held_count;
    if (holds) {
        txn->claim.tables = arena_copy(&txn->arena, options->held, options->held_count * sizeof *options->held);
        txn->claim.count = options->held_count;
        txn->claim.is_hold = true;
    }

    pthread_mutex_lock(&store->lock);
    if (holds)
        claim_wait(store, &txn->claim);
    txn->began = txn->state = state_retain(holds && !store->is_broken ? store->tip : store->published);
    txn->saw_unpublished = txn->began != store->published;
    txn->failure_count = store->failure_count;
    txn->next = store->open;
    if (txn->next)
        txn->next->previous = txn;
    store->open = txn;
    pthread_mutex_unlock(&store->lock);
    return txn;
}

static void forget_erasures(txn_table *table, int64_t after_step) {
    for (; table->erasure && table->erasure->first_step > after_step; table->erasure = table->erasure->earlier)
        run_release(table->erasure->versions);
}

void store_end(store_txn **handle) {
    store_txn *txn = *handle;
    if (!txn)
        return;
    *handle = NULL;
    silt_store *store = txn->store;
    pthread_mutex_lock(&store->lock);
    sequencer_leave(txn);
    /* What it has read is durable before anyone acts on it. */
    while (txn->saw_unpublished && store->published->txn < txn->began->txn &&
           store->failure_count == txn->failure_count)
        pthread_cond_wait(&store->settled, &store->lock);
    *(txn->previous ? &txn->previous->next : &store->open) = txn->next;
    if (txn->next)
        txn->next->previous = txn->previous;
    pthread_mutex_unlock(&store->lock);

    arena_free(&txn->scratch);
    for (txn_table *table = txn->tables; table; table = table->next) {
        step_free(&table->step);
        draft_release(table->draft);
        forget_erasures(table, 0);
    }
    for (size_t i = 0; i < txn->forms.count; i++)
        form_release(txn->forms.items[i]);
    if (txn->state != txn->began)
        state_release(txn->state);
    state_release(txn->began);
    arena_free(&txn->arena);
    free(txn);
}

silt_store *store_of(const store_txn *txn) {
    return txn->store;
}

int64_t store_snapshot(const store_txn *txn) {
    return txn->state->txn;
}

const int64_t *store_other_snapshots(const store_txn *txn, silt_arena *arena, size_t *count) {
    VECTOR(int64_t) snapshots = {0};
    pthread_mutex_lock(&txn->store->lock);
    for (const store_txn *other = txn->store->open; other; other = other->next) {
        if (other != txn)
            ARENA_PUSH(arena, &snapshots, other->began->txn);
    }
    pthread_mutex_unlock(&txn->store->lock);
    *count = snapshots.count;
    return snapshots.items;
}

const store_table_id *store_written_tables(const store_txn *txn, size_t *count) {
    *count = txn->written.count;
    return txn->written.items;
}

txn_table *txn_find(const store_txn *txn, store_table_id id) {
    txn_table *table = atomic_load_explicit(&txn->buckets[id % TXN_BUCKETS], memory_order_acquire);
    while (table && table->id != id)
        table = table->next_in_bucket;
    return table;
}

txn_table *txn_touch(store_txn *txn, store_table_id id) {
    txn_table *table = txn_find(txn, id);
    if (table)
        return table;
    table = ARENA_NEW(&txn->arena, txn_table);
    table->id = id;
    table->next = txn->tables;
    table->next_in_bucket = txn->buckets[id % TXN_BUCKETS];
    atomic_store_explicit(&txn->tables, table, memory_order_release);
    atomic_store_explicit(&txn->buckets[id % TXN_BUCKETS], table, memory_order_release);
    ARENA_PUSH(&txn->arena, &txn->written, id);
    return table;
}

table_shape *txn_shape(const store_txn *txn, store_table_id id) {
    const txn_table *table = txn_find(txn, id);
    return table && table->draft ? table->draft->base : state_find(txn->state, id);
}

bool txn_no_table(store_table_id id, silt_error *err) {
    return silt_fail(err, SILT_UNDEFINED_TABLE, NO_SPAN, "stored table %llu does not exist", (unsigned long long)id);
}

bool txn_draft(store_txn *txn, txn_table *table, int64_t step, table_draft **out, silt_error *err) {
    table_shape *shape = txn_shape(txn, table->id);
    if (!shape)
        return txn_no_table(table->id, err);
    *out = table->draft ? draft_copy(table->draft, step) : draft_new(shape, step);
    return true;
}

void txn_install(store_txn *txn, txn_table *table, table_draft **handle) {
    table_draft *before = table->draft;
    const table_shape *base = (*handle)->base, *earlier = txn_shape(txn, table->id);
    if (base && (!earlier || earlier->form != base->form))
        ARENA_PUSH(&txn->arena, &txn->forms, form_retain(base->form));
    if (before)
        (*handle)->earlier = draft_retain(before->step <= txn->last_savepoint ? before : before->earlier);
    table->draft = *handle;
    *handle = NULL;
    draft_release(before);
}

int64_t store_savepoint(store_txn *txn) {
    return txn->last_savepoint = txn->step;
}

static void roll_table_back(txn_table *table, int64_t savepoint) {
    bool has_changed = table->step != NULL;
    step_free(&table->step);
    while (table->draft && table->draft->step > savepoint) {
        table_draft *later = table->draft;
        table->draft = draft_retain(later->earlier);
        draft_release(later);
        has_changed = true;
    }
    forget_erasures(table, savepoint);
    if (table->draft && has_changed) {
        runs_undo(&table->draft->made, table->draft->step);
        runs_undo(&table->draft->removed, table->draft->step);
    }
}

bool store_rollback_to(store_txn *txn, int64_t savepoint, silt_error *err) {
    if (txn->stamp.txn || savepoint > txn->last_savepoint)
        return silt_fail(err, STORE_MISUSE, NO_SPAN, "the transaction cannot go back to that savepoint");
    arena_reset(&txn->scratch);
    for (txn_table *table = txn->tables; table; table = table->next)
        roll_table_back(table, savepoint);
    while (txn->attachments.count && txn->attachments.items[txn->attachments.count - 1].step > savepoint)
        txn->attachments.count--;
    txn->last_savepoint = savepoint;
    return true;
}
