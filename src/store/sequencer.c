/* The order of commits: claims on tables, the sequencer and its clock, and the group commit. */
#include "base/clock.h"
#include "store/engine.h"
#include "store/records.h"

#include <errno.h>

/* Claims */

static bool claims_overlap(const table_claim *a, const table_claim *b) {
    for (size_t i = 0; i < a->count; i++) {
        for (size_t j = 0; j < b->count; j++) {
            if (a->tables[i] == b->tables[j])
                return true;
        }
    }
    return false;
}

static bool is_blocked(const silt_store *store, const table_claim *claim) {
    for (const table_claim *earlier = store->claims; earlier != claim; earlier = earlier->next) {
        if ((earlier->is_hold || claim->is_hold) && claims_overlap(earlier, claim))
            return true;
    }
    return false;
}

static table_claim **link_to(silt_store *store, const table_claim *claim) {
    table_claim **link = &store->claims;
    while (*link != claim)
        link = &(*link)->next;
    return link;
}

void claim_wait(silt_store *store, table_claim *claim) {
    *link_to(store, NULL) = claim;
    claim->is_queued = true;
    pthread_cond_t wake = PTHREAD_COND_INITIALIZER;
    claim->wake = &wake;
    while (is_blocked(store, claim))
        pthread_cond_wait(&wake, &store->lock);
    claim->wake = NULL;
    pthread_cond_destroy(&wake);
}

static void claim_drop(silt_store *store, table_claim *claim) {
    *link_to(store, claim) = claim->next;
    claim->is_queued = false;
    for (table_claim *later = claim->next; later; later = later->next) {
        if (later->wake && !is_blocked(store, later))
            pthread_cond_signal(later->wake);
    }
}

/* The sequencer */

static void take_sequencer(silt_store *store) {
    while (sem_wait(&store->sequencer) != 0)
        assert(errno == EINTR);
}

/* With the sequencer and the lock. Takes back the commits that a failed write has cost. */
static void repair(silt_store *store) {
    if (!store->is_broken)
        return;
    SCOPED(arena_free) silt_arena arena = {0};
    shape_vector shapes = state_list(store->published, 0, &arena);
    for (size_t i = 0; i < shapes.count; i++) {
        if (state_find(store->tip, shapes.items[i]->id) != shapes.items[i])
            runs_undo(&shapes.items[i]->runs, store->published->txn);
    }
    state_release(store->tip);
    store->tip = state_retain(store->published);
    store->is_broken = false;
}

static bool take_stamp(store_txn *txn, int64_t time_us, silt_error *err) {
    silt_store *store = txn->store;
    if (txn->saw_unpublished && txn->failure_count != store->failure_count) {
        *err = store->failure;
        return false;
    }
    txn->wall_us = clock_wall_us();
    if (time_us > txn->wall_us)
        return silt_fail(err, SILT_BAD_PARAMETER, NO_SPAN, "the commit time must be in the past");
    if (time_us == INT64_MIN)
        time_us = MAX(txn->wall_us, store->clock_us + 1);
    store->clock_us = MAX(store->clock_us, time_us);
    store->entered = txn->stamp = (store_stamp){store->tip->txn + 1, time_us};
    return true;
}

bool sequencer_enter(store_txn *txn, int64_t time_us, store_state **out, silt_error *err) {
    silt_store *store = txn->store;
    pthread_mutex_lock(&store->lock);
    upkeep_throttle(store);
    /* Who holds tables waits for no others, so no two transactions wait for each other. */
    if (!txn->claim.is_queued) {
        txn->claim = (table_claim){.tables = txn->written.items, .count = txn->written.count};
        claim_wait(store, &txn->claim);
    }
    pthread_mutex_unlock(&store->lock);

    take_sequencer(store);
    pthread_mutex_lock(&store->lock);
    txn->is_entered = true;
    repair(store);
    bool is_stamped = take_stamp(txn, time_us, err);
    *out = state_retain(store->tip);
    pthread_mutex_unlock(&store->lock);
    return is_stamped;
}

void sequencer_leave(store_txn *txn) {
    silt_store *store = txn->store;
    if (txn->claim.is_queued)
        claim_drop(store, &txn->claim);
    if (!txn->is_entered)
        return;
    txn->is_entered = false;
    store->entered = (store_stamp){0};
    sem_post(&store->sequencer);
    if (!store->queue_last || store->queue_last->txn != txn)
        pthread_cond_broadcast(&store->settled);
}

void sequencer_pause(silt_store *store) {
    take_sequencer(store);
    pthread_mutex_lock(&store->lock);
    while (store->queue)
        pthread_cond_wait(&store->settled, &store->lock);
    repair(store);
    pthread_mutex_unlock(&store->lock);
}

void sequencer_resume(silt_store *store, store_state *state) {
    SCOPED(state_drop) store_state *tip = NULL;
    SCOPED(state_drop) store_state *published = NULL;
    if (state) {
        pthread_mutex_lock(&store->lock);
        tip = store->tip;
        published = store->published;
        store->tip = state_retain(state);
        store->published = state;
        pthread_mutex_unlock(&store->lock);
    }
    sem_post(&store->sequencer);
}

store_state *sequencer_published(silt_store *store) {
    pthread_mutex_lock(&store->lock);
    store_state *state = state_retain(store->published);
    pthread_mutex_unlock(&store->lock);
    return state;
}

/* The group commit. Tickets stay in the queue until they are done, and the thread of the first one writes for all. */

static bool write_group(silt_store *store, const commit_ticket *first, const commit_ticket *last, silt_error *err) {
    SCOPED(kv_batch_free) kv_batch *batch = NULL;
    for (const commit_ticket *ticket = first; ticket; ticket = ticket == last ? NULL : ticket->next) {
        const store_txn *txn = ticket->txn;
        if (!batch && (!store->is_temporary || txn->attachments.count))
            batch = kv_batch_new(store->kv);
        if (!store->is_temporary)
            kv_put(batch, KV_LOG, log_key(txn->stamp.txn), ticket->record.data, ticket->record.length);
        for (size_t i = 0; i < txn->attachments.count; i++) {
            const txn_attachment *change = &txn->attachments.items[i];
            if (change->is_range)
                kv_delete_range(batch, change->space, change->key, change->end);
            else if (change->value)
                kv_put(batch, change->space, change->key, change->value, change->length);
            else
                kv_delete(batch, change->space, change->key);
        }
    }
    return !batch || kv_write(store->kv, batch, KV_SYNCED, err);
}

/* Gives whether the commit has erased. */
static bool note_durable(silt_store *store, const commit_ticket *ticket) {
    runs_set_kept(&ticket->discarded, false);
    runs_set_kept(&ticket->kept, true);
    bool erases = false;
    for (const txn_table *table = ticket->txn->tables; table; table = table->next) {
        if (!table->draft)
            continue;
        bool is_erased = table->draft->flags & DRAFT_ERASES;
        /* A dropped table, such as an index, may hold what is later erased from another. */
        if (is_erased || !table->draft->base)
            pool_condemn(&store->pool, table->id, ticket->next_segment_id, &ticket->kept);
        erases |= is_erased;
    }
    return erases;
}

static void note_published(silt_store *store, const commit_ticket *ticket) {
    store_upkeep *upkeep = &store->upkeep;
    store_stamp stamp = ticket->txn->stamp;
    store->saved_clock_us = MAX(store->saved_clock_us, stamp.time_us);
    pins_note_commit(ticket->txn);
    upkeep->log_weight += ticket->weight;
    upkeep->wants_merges |= ticket->wants_merges;
    for (size_t i = 0; i < ticket->logged.count; i++)
        VECTOR_PUSH(&upkeep->logged, (logged_run){run_retain(ticket->logged.items[i]), stamp.txn});
}

/* With the lock, which it lets go of while it writes. Gives the state that is no longer the published one. */
static store_state *lead_group(silt_store *store) {
    commit_ticket *first = store->queue, *last = store->queue_last;
    pthread_mutex_unlock(&store->lock);
    bool is_written = write_group(store, first, last, first->err);
    int64_t erase_txn = 0;
    for (commit_ticket *ticket = first; is_written && ticket; ticket = ticket == last ? NULL : ticket->next) {
        if (note_durable(store, ticket))
            erase_txn = ticket->txn->stamp.txn;
    }
    pthread_mutex_lock(&store->lock);

    store_state *replaced = NULL;
    if (is_written) {
        replaced = store->published;
        store->published = state_retain(last->state);
        store->upkeep.erase_txn = MAX(store->upkeep.erase_txn, erase_txn);
    } else {
        /* The commits that have queued meanwhile build on these. */
        last = store->queue_last;
        store->is_broken = true;
        store->failure = *first->err;
        store->failure_count++;
    }
    store->queue = last->next;
    for (commit_ticket *ticket = first; ticket != store->queue; ticket = ticket->next) {
        if (is_written)
            note_published(store, ticket);
        else
            *ticket->err = store->failure;
        ticket->has_failed = !is_written;
        ticket->is_done = true;
    }
    if (store->queue)
        pthread_cond_signal(&store->queue->wake);
    else
        store->queue_last = NULL;
    for (commit_ticket *ticket = first->next; ticket != store->queue; ticket = ticket->next)
        pthread_cond_signal(&ticket->wake);
    pthread_cond_broadcast(&store->settled);
    upkeep_wake(store);
    return replaced;
}

bool sequencer_commit(commit_ticket *ticket) {
    silt_store *store = ticket->txn->store;
    pthread_cond_init(&ticket->wake, NULL);
    pthread_mutex_lock(&store->lock);
    store_state *tip = store->tip, *published = NULL;
    store->tip = state_retain(ticket->state);
    if (store->is_broken) {
        *ticket->err = store->failure;
        ticket->is_done = ticket->has_failed = true;
    } else {
        *(store->queue ? &store->queue_last->next : &store->queue) = ticket;
        store->queue_last = ticket;
    }
    sequencer_leave(ticket->txn);
    while (!ticket->is_done && store->queue != ticket)
        pthread_cond_wait(&ticket->wake, &store->lock);
    if (!ticket->is_done)
        published = lead_group(store);
    pthread_mutex_unlock(&store->lock);
    pthread_cond_destroy(&ticket->wake);
    state_release(tip);
    state_release(published);
    return !ticket->has_failed;
}

/* Reading the past */

static bool is_awaited(const silt_store *store, store_stamp limit) {
    for (const commit_ticket *ticket = store->queue; ticket; ticket = ticket->next) {
        if (ticket->txn->stamp.txn <= limit.txn && ticket->txn->stamp.time_us <= limit.time_us)
            return true;
    }
    return store->entered.txn && store->entered.txn <= limit.txn && store->entered.time_us <= limit.time_us;
}

/* Reads must work on a full disk, so a failure only costs the promise across a restart with a clock that is behind. */
static void save_clock(silt_store *store, int64_t time_us) {
    SCOPED(buffer_free) silt_buffer record = {0};
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(store->kv);
    chunk_put_signed(&record, time_us);
    kv_put(batch, KV_META, meta_key(META_CLOCK, 0), record.data, record.length);
    silt_error ignored;
    if (!kv_write(store->kv, batch, KV_LOGGED, &ignored))
        return;
    pthread_mutex_lock(&store->lock);
    store->saved_clock_us = MAX(store->saved_clock_us, time_us);
    pthread_mutex_unlock(&store->lock);
}

store_state *sequencer_past(store_txn *txn, const store_window *window) {
    silt_store *store = txn->store;
    store_stamp limit = {window->start_txn.most, window->start_us.most};
    pthread_mutex_lock(&store->lock);
    bool is_past = limit.time_us <= store->clock_us || limit.time_us <= clock_wall_us();
    if (is_past)
        store->clock_us = MAX(store->clock_us, limit.time_us);
    bool must_save = is_past && limit.time_us > store->saved_clock_us && !store->is_temporary;
    if (!txn->is_entered && (is_past || limit.txn < STORE_OPEN_TXN - 1)) {
        limit.txn = MIN(limit.txn, MAX(store->tip->txn, store->entered.txn));
        while (is_awaited(store, limit))
            pthread_cond_wait(&store->settled, &store->lock);
    }
    store_state *state = state_retain(txn->is_entered ? txn->state : store->published);
    pthread_mutex_unlock(&store->lock);
    if (must_save)
        save_clock(store, limit.time_us + CLOCK_LEASE_US);
    return state;
}
