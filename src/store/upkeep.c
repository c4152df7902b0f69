/* Flushing, merging and purging: on demand, and on a thread of the store's own. */
#include "store/engine.h"
#include "store/policy.h"
#include "store/records.h"

#include <signal.h>
#include <time.h>

enum {
    BATCH_VERSIONS = 256 << 10, /* Merges smaller than this share a checkpoint. */
    CLOSING_VERSIONS = 2 << 20, /* A merge with more than this to go is given up when the store closes. */
    CLOSING_LOG_BYTES = 256 << 10,
    CROWDED_RUNS = 64,
    MOST_LOGS_BEHIND = 4,
    NESTED_SHARE = 8, /* A merge makes way for those this many times smaller. */
};

typedef struct {
    silt_store *store;
    run_writer current, ended;
    bool splits;
    uint64_t cost, done_count;
} segment_merge;

static bool tend(silt_store *store, uint64_t most_cost, silt_error *err);

static bool is_log_full(const silt_store *store) {
    return store->upkeep.log_weight >= store->log_bytes;
}

static bool has_work(const silt_store *store) {
    return is_log_full(store) || store->upkeep.wants_merges;
}

/* A long merge does the more urgent work as it goes. */
static bool make_way(const segment_merge *merge, silt_error *err) {
    silt_store *store = merge->store;
    pthread_mutex_lock(&store->lock);
    bool is_closing = store->upkeep.is_closing;
    bool is_long = !store->upkeep.is_crowded && merge->cost > merge->done_count + CLOSING_VERSIONS;
    bool gives_up = is_closing && (is_long || store->is_temporary);
    bool is_wanted = !is_closing && merge->cost > BATCH_VERSIONS && has_work(store);
    pthread_mutex_unlock(&store->lock);
    if (gives_up)
        return silt_fail(err, SILT_CANCELED, NO_SPAN, "the store is closing");
    return !is_wanted || tend(store, merge->cost / NESTED_SHARE, err);
}

static bool write_merged(void *context, version_batch *versions, silt_arena *scratch, silt_error *err) {
    segment_merge *merge = context;
    size_t count = versions->rows.row_count;
    merge->done_count += count;
    TRY(make_way(merge, err));
    if (!merge->splits || !versions->ends)
        return run_write(&merge->current, versions, err);
    uint32_t *current_rows = ARENA_ARRAY(scratch, uint32_t, count), *ended_rows = ARENA_ARRAY(scratch, uint32_t, count);
    size_t current_count = 0;
    for (size_t i = 0; i < count; i++) {
        current_rows[current_count] = ended_rows[i - current_count] = (uint32_t)i;
        current_count += versions->ends[i].txn == STORE_OPEN_TXN;
    }
    version_batch current = versions_gather(scratch, versions, current_rows, current_count);
    version_batch ended = versions_gather(scratch, versions, ended_rows, count - current_count);
    current.ends = NULL;
    return run_write(&merge->current, &current, err) && run_write(&merge->ended, &ended, err);
}

/* Takes over the choice, and adds what it has made of it to `merges`. */
static bool merge_segments(silt_store *store, table_shape *shape, int64_t txn, merge_choice choice,
                           replacement_vector *merges, silt_error *err) {
    segment_view view = pins_view(shape, txn, pins_floor(store, shape->id));
    run_writer writer = {&store->pool, shape->id, view.layout};
    segment_merge merge = {store, writer, writer, choice.splits, policy_cost(&choice)};
    for (size_t i = 0; i < choice.sources.count; i++)
        choice.sources.items[i]->is_merging = true;
    VECTOR_PUSH(merges, (run_replacement){shape_retain(shape), choice.sources, .txn = txn});
    run_list *results = &merges->items[merges->count - 1].results;
    bool is_done = runs_merge(choice.sources.items, choice.sources.count, &view, write_merged, &merge, err) &&
                   run_finish(&merge.ended, results, err) && run_finish(&merge.current, results, err);
    run_abandon(&merge.current);
    run_abandon(&merge.ended);
    return is_done;
}

static bool install_merges(silt_store *store, replacement_vector *merges, silt_error *err) {
    bool is_done = merges->count == 0 || checkpoint(store, merges, err);
    replacements_free(merges);
    return is_done;
}

static void set_crowded(silt_store *store, bool is_crowded) {
    pthread_mutex_lock(&store->lock);
    store->upkeep.is_crowded = is_crowded;
    pthread_cond_broadcast(&store->upkeep.progress);
    pthread_mutex_unlock(&store->lock);
}

/* Makes at most one merge in each table that `id` stands for. */
static bool merge_tables(silt_store *store, store_table_id id, merge_choice (*choose)(const table_shape *, int64_t),
                         uint64_t most_cost, bool *has_merged, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    SCOPED(replacements_free) replacement_vector merges = {0};
    store_state *first = sequencer_published(store);
    shape_vector shapes = state_list(first, id, &arena);
    store_table_id *ids = ARENA_ARRAY(&arena, store_table_id, shapes.count);
    bool is_crowded = false;
    for (size_t i = 0; i < shapes.count; i++) {
        ids[i] = shapes.items[i]->id;
        is_crowded |= shapes.items[i]->runs.count > CROWDED_RUNS;
    }
    state_release(first);
    set_crowded(store, is_crowded);

    uint64_t batch_cost = 0;
    for (size_t i = 0; i < shapes.count; i++) {
        /* An earlier merge may have made way for others, which have changed this table. */
        SCOPED(state_drop) store_state *state = sequencer_published(store);
        table_shape *shape = state_find(state, ids[i]);
        merge_choice choice = shape ? choose(shape, pins_floor(store, shape->id)) : (merge_choice){0};
        uint64_t cost = policy_cost(&choice);
        if (cost == 0 || cost > most_cost) {
            runs_free(&choice.sources);
            continue;
        }
        *has_merged = true;
        TRY(merge_segments(store, shape, state->txn, choice, &merges, err));
        batch_cost += cost;
        if (batch_cost >= BATCH_VERSIONS) {
            TRY(install_merges(store, &merges, err));
            batch_cost = 0;
        }
    }
    return install_merges(store, &merges, err);
}

/* Does what is due, but for merges that cost more than `most_cost`. */
static bool tend(silt_store *store, uint64_t most_cost, silt_error *err) {
    for (bool has_merged = true; has_merged;) {
        pthread_mutex_lock(&store->lock);
        bool must_flush = is_log_full(store);
        pthread_mutex_unlock(&store->lock);
        TRY(!must_flush || checkpoint(store, NULL, err));
        pthread_mutex_lock(&store->lock);
        store->upkeep.wants_merges = false;
        if (store->upkeep.is_closing && !store->upkeep.is_crowded)
            most_cost = MIN(most_cost, CLOSING_VERSIONS);
        pthread_mutex_unlock(&store->lock);
        has_merged = false;
        TRY(merge_tables(store, 0, policy_choose, most_cost, &has_merged, err));
    }
    return true;
}

/* A failure, such as a full disk, is left for commits and reads to report. The work is tried again a second later. */
static void *run_upkeep(void *context) {
    silt_store *store = context;
    store_upkeep *upkeep = &store->upkeep;
    pthread_mutex_lock(&store->lock);
    while (!upkeep->is_closing || (upkeep->wants_merges && !upkeep->is_failing && !store->is_temporary)) {
        if (!has_work(store)) {
            pthread_cond_wait(&upkeep->wanted, &store->lock);
            continue;
        }
        pthread_mutex_unlock(&store->lock);
        pthread_mutex_lock(&upkeep->turn);
        silt_error ignored;
        bool is_well = tend(store, UINT64_MAX, &ignored);
        pthread_mutex_unlock(&upkeep->turn);
        pthread_mutex_lock(&store->lock);
        upkeep->is_failing = !is_well;
        upkeep->is_crowded = false;
        pthread_cond_broadcast(&upkeep->progress);
        struct timespec retry;
        clock_gettime(CLOCK_MONOTONIC, &retry);
        retry.tv_sec++;
        while (!is_well && !upkeep->is_closing &&
               pthread_cond_clockwait(&upkeep->wanted, &store->lock, CLOCK_MONOTONIC, &retry) == 0)
            continue;
    }
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

void upkeep_wake(silt_store *store) {
    store_upkeep *upkeep = &store->upkeep;
    if (!has_work(store) || upkeep->is_closing)
        return;
    if (!upkeep->has_thread) {
        /* Signals are for the program's own threads. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        upkeep->has_thread = pthread_create(&upkeep->thread, NULL, run_upkeep, store) == 0;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    pthread_cond_signal(&upkeep->wanted);
}

void upkeep_throttle(silt_store *store) {
    store_upkeep *upkeep = &store->upkeep;
    while (upkeep->has_thread && !upkeep->is_failing &&
           (upkeep->is_crowded || upkeep->log_weight > MOST_LOGS_BEHIND * store->log_bytes))
        pthread_cond_wait(&upkeep->progress, &store->lock);
}

void upkeep_stop(silt_store *store) {
    store_upkeep *upkeep = &store->upkeep;
    pthread_mutex_lock(&store->lock);
    upkeep->is_closing = true;
    pthread_cond_signal(&upkeep->wanted);
    pthread_mutex_unlock(&store->lock);
    if (upkeep->has_thread)
        pthread_join(upkeep->thread, NULL);
    /* A short log is quicker to replay than to flush. If flushing fails, the log still has everything. */
    silt_error ignored;
    if (!store->is_temporary && upkeep->log_weight > CLOSING_LOG_BYTES && checkpoint(store, NULL, &ignored))
        (void)tend(store, CLOSING_VERSIONS, &ignored);
}

static bool give_turn_back(silt_store *store, bool result) {
    pthread_mutex_lock(&store->lock);
    store->upkeep.is_crowded = false;
    pthread_cond_broadcast(&store->upkeep.progress);
    upkeep_wake(store);
    pthread_mutex_unlock(&store->lock);
    pthread_mutex_unlock(&store->upkeep.turn);
    return result;
}

bool store_flush(silt_store *store, store_table_id id, silt_error *err) {
    pthread_mutex_lock(&store->upkeep.turn);
    if (!id)
        return give_turn_back(store, checkpoint(store, NULL, err));
    SCOPED(state_drop) store_state *state = sequencer_published(store);
    replacement_vector tables = {0};
    table_shape *shape = state_find(state, id);
    if (shape)
        VECTOR_PUSH(&tables, (run_replacement){shape_retain(shape), .txn = state->txn});
    return give_turn_back(store, install_merges(store, &tables, err));
}

bool store_compact(silt_store *store, store_table_id id, silt_error *err) {
    pthread_mutex_lock(&store->upkeep.turn);
    bool has_merged = false;
    return give_turn_back(store, checkpoint(store, NULL, err) &&
                                     merge_tables(store, id, policy_choose_all, UINT64_MAX, &has_merged, err) &&
                                     kv_purge(store->kv, err));
}

static bool forget_erasure(silt_store *store, int64_t erase_txn, silt_error *err) {
    sequencer_pause(store);
    pthread_mutex_lock(&store->lock);
    bool is_last = store->upkeep.erase_txn == erase_txn;
    if (is_last)
        store->upkeep.erase_txn = 0;
    pthread_mutex_unlock(&store->lock);
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(store->kv);
    kv_delete(batch, KV_META, meta_key(META_ERASED, 0));
    bool is_done = !is_last || store->is_temporary || kv_write(store->kv, batch, KV_SYNCED, err);
    sequencer_resume(store, NULL);
    return is_done;
}

static bool purge(silt_store *store, silt_error *err) {
    pthread_mutex_lock(&store->lock);
    int64_t erase_txn = store->upkeep.erase_txn;
    pthread_mutex_unlock(&store->lock);
    TRY(checkpoint(store, NULL, err));
    pool_execute(&store->pool);
    return kv_purge(store->kv, err) && (!erase_txn || forget_erasure(store, erase_txn, err));
}

bool store_purge(silt_store *store, silt_error *err) {
    pthread_mutex_lock(&store->upkeep.turn);
    return give_turn_back(store, purge(store, err));
}
