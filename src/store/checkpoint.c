/* A checkpoint turns deltas into segments, puts merged segments in place, and saves the tables' records.
 * Commits go on meanwhile. The ends that they put in the old runs are carried over to the new ones. */
#include "store/engine.h"
#include "store/records.h"
#include "store/rows.h"

void replacements_free(replacement_vector *replacements) {
    for (size_t i = 0; i < replacements->count; i++) {
        run_replacement *replacement = &replacements->items[i];
        for (size_t r = 0; r < replacement->sources.count; r++)
            replacement->sources.items[r]->is_merging = false;
        runs_free(&replacement->sources);
        runs_free(&replacement->results);
        shape_release(replacement->shape);
    }
    free(replacements->items);
    *replacements = (replacement_vector){0};
}

/* Carrying ends */

enum { END_TXN, END_MARK, END_US, END_WIDTH };

typedef struct {
    const run_replacement *replacement;
    segment_view present;
    row_buffer ends;
} end_carrier;

static bool collect_ends(void *context, const run_rows *ended, silt_error *err) {
    end_carrier *carrier = context;
    silt_batch keys, ends;
    run_find *finds;
    TRY(run_batch(ended, ended->view->layout->key, &keys, err));
    TRY(run_batch(ended, (silt_column_list){(const int[]){STORE_END_TXN, STORE_END_OP, STORE_END_US}, END_WIDTH}, &ends,
                  err));
    TRY(runs_locate(&carrier->replacement->results, &carrier->present, &keys, false, ended->arena, &finds, err));
    int64_t *marks = ARENA_ARRAY(ended->arena, int64_t, ended->count);
    for (size_t i = 0; i < ended->count; i++) {
        if (!finds[i].is_found)
            return record_damaged("a row of table", carrier->replacement->shape->id, err);
        marks[i] = (int64_t)mark_of(finds[i].run, finds[i].place, ends.columns[END_MARK].i64[i] == ROW_UPDATE_BEFORE);
    }
    ends.columns[END_MARK] = rows_numbers(marks);
    rows_append(&carrier->ends, ends.columns, NULL, ended->count);
    return true;
}

/* Brings the results up to commit `txn`. */
static bool carry_ends(run_replacement *replacement, int64_t txn, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    SCOPED(arena_free) silt_arena scratch = {0};
    const store_layout *layout = &replacement->shape->form->layout;
    segment_view ended = {.layout = layout, .snapshot = txn, .window = STORE_ALL_VERSIONS};
    ended.window.start_txn.most = replacement->txn;
    ended.window.end_txn = (store_range){replacement->txn + 1, txn};
    end_carrier carrier = {replacement, {layout, txn, STORE_PRESENT}, rows_new(&arena, END_WIDTH, 0)};
    if (txn > replacement->txn)
        TRY(runs_visit(&replacement->sources, &ended, &scratch, collect_ends, &carrier, err));
    replacement->txn = txn;
    size_t count = carrier.ends.batch.row_count;
    if (count == 0)
        return true;

    const uint32_t *order = rows_sort(&arena, carrier.ends.batch.columns, END_US, count);
    silt_batch ends = batch_gather(&arena, &carrier.ends.batch, order, count);
    const int64_t *txns = ends.columns[END_TXN].i64;
    const end_mark *marks = ends.columns[END_MARK].values;
    for (size_t first = 0, last = 0; first < count; first = last) {
        while (last < count && txns[last] == txns[first] && mark_run(marks[last]) == mark_run(marks[first]))
            last++;
        store_run *run = replacement->results.items[mark_run(marks[first])];
        mark_span span = {marks + first, last - first};
        TRY(run_prepare_ends(run, span, err));
        run_end(run, span, (store_stamp){txns[first], ends.columns[END_US].i64[first]});
    }
    return true;
}

/* The table in `state`, unless it has been dropped or rebuilt. Then there is nothing left to replace. */
static table_shape *still_there(const store_state *state, const run_replacement *replacement) {
    table_shape *shape = state_find(state, replacement->shape->id);
    return shape && shape->rebuilt_txn == replacement->shape->rebuilt_txn ? shape : NULL;
}

static bool catch_up(const store_state *state, replacement_vector *jobs, silt_error *err) {
    for (size_t i = 0; i < jobs->count; i++) {
        run_replacement *job = &jobs->items[i];
        const table_shape *shape = still_there(state, job);
        if (shape && shape->tally.last_change.txn > job->txn)
            TRY(carry_ends(job, state->txn, err));
        job->txn = state->txn;
    }
    return true;
}

/* The results take the place of the first source. Lookups try runs in order, and old ones tend to be the largest. */
static run_list replaced_runs(const table_shape *shape, const run_replacement *job) {
    run_list runs = {0};
    bool is_placed = false;
    for (size_t i = 0; i < shape->runs.count; i++) {
        if (!runs_hold(&job->sources, shape->runs.items[i])) {
            VECTOR_PUSH(&runs, run_retain(shape->runs.items[i]));
            continue;
        }
        for (size_t r = 0; !is_placed && r < job->results.count; r++)
            VECTOR_PUSH(&runs, run_retain(job->results.items[r]));
        is_placed = true;
    }
    return runs;
}

/* Checkpoints */

typedef struct {
    silt_store *store;
    replacement_vector *jobs;
    bool is_whole;
    store_state *state; /* What is saved. */
    store_head head;
    size_t log_weight;
    silt_buffer *records; /* For each job. */
    silt_arena arena;
} checkpointer;

static void checkpointer_free(checkpointer *self) {
    for (size_t i = 0; self->records && i < self->jobs->count; i++)
        buffer_free(&self->records[i]);
    state_release(self->state);
    arena_free(&self->arena);
}

/* Fixes the commit that is saved. Later ones go to new deltas. */
static void seal(checkpointer *self) {
    silt_store *store = self->store;
    sequencer_pause(store);
    pthread_mutex_lock(&store->lock);
    self->state = state_retain(store->published);
    self->head = (store_head){self->state->txn, store->clock_us, store->next_table_id};
    self->log_weight = store->upkeep.log_weight;
    pthread_mutex_unlock(&store->lock);
    shape_vector all = self->is_whole ? state_list(self->state, 0, &self->arena) : (shape_vector){0};
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i]->tally.last_change.txn > all.items[i]->saved_txn)
            VECTOR_PUSH(self->jobs, (run_replacement){shape_retain(all.items[i]), .txn = self->state->txn});
    }
    for (size_t i = 0; i < self->jobs->count; i++) {
        const table_shape *shape = still_there(self->state, &self->jobs->items[i]);
        if (shape)
            runs_seal(&shape->runs);
    }
    sequencer_resume(store, NULL);
}

static bool flush_table(checkpointer *self, run_replacement *job, silt_buffer *record, silt_error *err) {
    const table_shape *shape = still_there(self->state, job);
    if (!shape)
        return true;
    segment_view view = pins_view(shape, self->state->txn, pins_floor(self->store, shape->id));
    for (size_t i = 0; i < shape->runs.count; i++) {
        store_run *run = shape->runs.items[i];
        if (!run->delta)
            continue;
        TRY(run_flush(run, &view, &self->store->pool, shape->id, &job->results, err));
        VECTOR_PUSH(&job->sources, run_retain(run));
    }
    SCOPED(runs_free) run_list runs = replaced_runs(shape, job);
    return record_put_table(record, shape, &runs, self->state->txn, err);
}

static bool write_records(const checkpointer *self, const store_state *latest, silt_error *err) {
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(self->store->kv);
    for (size_t i = 0; i < self->jobs->count; i++) {
        const run_replacement *job = &self->jobs->items[i];
        if (still_there(latest, job))
            kv_put(batch, KV_META, meta_key(META_TABLE, job->shape->id), self->records[i].data,
                   self->records[i].length);
    }
    if (self->is_whole) {
        SCOPED(buffer_free) silt_buffer head = {0};
        record_put_head(&head, self->head);
        kv_put(batch, KV_META, meta_key(META_HEAD, 0), head.data, head.length);
        kv_delete_range(batch, KV_LOG, log_key(self->store->upkeep.trimmed_txn), log_key(self->head.txn + 1));
    }
    return kv_write(self->store->kv, batch, KV_SYNCED, err);
}

static bool install(checkpointer *self, silt_error *err) {
    silt_store *store = self->store;
    sequencer_pause(store);
    SCOPED(state_drop) store_state *latest = sequencer_published(store);
    if (!catch_up(latest, self->jobs, err) || !(store->is_temporary || write_records(self, latest, err))) {
        sequencer_resume(store, NULL);
        return false;
    }
    store_state *next = state_new(latest, latest->txn);
    for (size_t i = 0; i < self->jobs->count; i++) {
        const run_replacement *job = &self->jobs->items[i];
        const table_shape *before = still_there(latest, job);
        if (!before)
            continue;
        table_shape *shape = shape_copy(before);
        runs_free(&shape->runs);
        shape->runs = replaced_runs(before, job);
        shape->saved_txn = self->state->txn;
        runs_set_kept(&job->sources, false);
        runs_set_kept(&job->results, true);
        for (size_t r = 0; r < job->results.count; r++)
            job->results.items[r]->written_txn = self->state->txn;
        state_put(next, shape->id, shape);
    }
    sequencer_resume(store, next);

    for (size_t i = 0; i < self->jobs->count; i++) {
        const run_replacement *job = &self->jobs->items[i];
        const table_shape *saved = still_there(latest, job) ? still_there(self->state, job) : NULL;
        for (size_t r = 0; saved && r < saved->runs.count; r++) {
            if (saved->runs.items[r]->segment && !runs_hold(&job->sources, saved->runs.items[r]))
                segment_forget_saved(saved->runs.items[r]->segment);
        }
    }
    return true;
}

static void note_trimmed(const checkpointer *self) {
    store_upkeep *upkeep = &self->store->upkeep;
    SCOPED(runs_free) run_list spent = {0};
    pthread_mutex_lock(&self->store->lock);
    upkeep->trimmed_txn = self->head.txn;
    upkeep->log_weight -= self->log_weight;
    upkeep->wants_merges = true;
    size_t count = 0;
    for (size_t i = 0; i < upkeep->logged.count; i++) {
        logged_run logged = upkeep->logged.items[i];
        if (logged.txn <= self->head.txn)
            VECTOR_PUSH(&spent, logged.run);
        else
            upkeep->logged.items[count++] = logged;
    }
    upkeep->logged.count = count;
    pthread_cond_broadcast(&upkeep->progress);
    pthread_mutex_unlock(&self->store->lock);
    runs_set_kept(&spent, false);
}

bool checkpoint(silt_store *store, replacement_vector *merges, silt_error *err) {
    SCOPED(replacements_free) replacement_vector flushes = {0};
    SCOPED(checkpointer_free) checkpointer self = {store, merges ? merges : &flushes, .is_whole = !merges};
    seal(&self);
    if (self.jobs->count == 0 && self.log_weight == 0)
        return true;
    TRY(catch_up(self.state, self.jobs, err));
    self.records = ARENA_ZEROS(&self.arena, silt_buffer, self.jobs->count);
    for (size_t i = 0; i < self.jobs->count; i++)
        TRY(flush_table(&self, &self.jobs->items[i], &self.records[i], err));
    TRY(store->is_temporary || kv_flush(store->kv, KV_CHUNKS, err));

    /* Most ends are carried before commits have to wait. */
    SCOPED(state_drop) store_state *recent = sequencer_published(store);
    TRY(catch_up(recent, self.jobs, err));
    TRY(install(&self, err));
    if (self.is_whole)
        note_trimmed(&self);
    return true;
}
