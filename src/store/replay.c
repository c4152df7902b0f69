#include "store/replay.h"

#include "store/engine.h"

int64_t store_first_erased(const store_txn *txn, store_table_id table) {
    const txn_table *own = txn_find(txn, table);
    return own && own->erasure ? own->erasure->first_erased_txn : STORE_OPEN_TXN;
}

void store_depend_on(store_txn *txn, store_table_id table) {
    txn_touch(txn, table)->is_depended_on = true;
}

void store_skip_to(silt_store *store, int64_t next_txn) {
    assert(store->is_temporary);
    sequencer_pause(store);
    assert(next_txn > store->tip->txn);
    sequencer_resume(store, state_new(store->tip, next_txn - 1));
}

typedef struct {
    run_writer writer;
    table_tally *tally;
} version_copier;

static bool copy_batch(void *context, version_batch *versions, silt_arena *scratch, silt_error *err) {
    (void)scratch;
    version_copier *self = context;
    table_tally *tally = self->tally;
    for (size_t i = 0; i < versions->rows.row_count; i++) {
        bool is_current = !versions->ends || versions->ends[i].txn == STORE_OPEN_TXN;
        store_stamp start = versions->starts ? versions->starts[i] : versions->start;
        tally->last_version_us = MAX(tally->last_version_us, is_current ? start.time_us : versions->ends[i].time_us);
        tally->row_count += is_current;
    }
    tally->version_count += versions->rows.row_count;
    return run_write(&self->writer, versions, err);
}

static bool copy_runs(run_pool *pool, const table_shape *source, int64_t last_txn, table_shape *copy, silt_error *err) {
    segment_view view = shape_view(source, last_txn, STORE_ALL_VERSIONS);
    version_copier self = {{pool, copy->id, &copy->form->layout}, &copy->tally};
    bool is_done = true;
    for (size_t i = 0; is_done && last_txn > 0 && i < source->runs.count; i++)
        is_done = runs_merge(&source->runs.items[i], 1, &view, copy_batch, &self, err) &&
                  run_finish(&self.writer, &copy->runs, err);
    run_abandon(&self.writer);
    return is_done;
}

bool store_copy_versions(store_txn *txn, store_txn *from, store_table_id table, bool keeps_history, int64_t last_txn,
                         silt_error *err) {
    txn_table *source_table = txn_find(from, table);
    TRY(!source_table || rebuild_erased(from, source_table, err));
    const table_shape *source = txn_shape(from, table), *old = txn_shape(txn, table);
    if (!source)
        return txn_no_table(table, err);
    store_layout layout = source->form->layout;
    layout.keeps_history = keeps_history;
    SCOPED(shape_drop)
    table_shape *copy = shape_new(table, form_new(source->form->name, &layout, old ? old->form : NULL));
    for (int i = 0; i < STORE_COUNTER_COUNT; i++)
        copy->form->counters[i] = MAX(copy->form->counters[i], source->form->counters[i]);
    if (source->form->layout.keeps_history)
        copy->tally.whole_from = source->tally.whole_from;
    if (old) {
        copy->tally.last_change = old->tally.last_change;
        copy->tally.last_version_us = old->tally.last_version_us;
    }
    TRY(copy_runs(&txn->store->pool, source, MIN(last_txn, from->state->txn), copy, err));

    table_draft *draft = draft_new(copy, ++txn->step);
    draft->flags = DRAFT_REFORMED | DRAFT_REBUILT | (old ? DRAFT_ERASES : 0);
    draft->erased_step = draft->step;
    txn_install(txn, txn_touch(txn, table), &draft);
    return true;
}
