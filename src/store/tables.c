/* Creating, altering, pruning and describing tables. */
#include "store/engine.h"
#include "store/rows.h"

store_table_id store_new_table_id(store_txn *txn) {
    return txn->store->next_table_id++;
}

static bool check_settled(const txn_table *table, silt_error *err) {
    return !table->step || silt_fail(err, STORE_MISUSE, NO_SPAN, "a table cannot be changed in the middle of a write");
}

bool txn_reform(store_txn *txn, txn_table *table, table_draft **out, silt_error *err) {
    TRY(check_settled(table, err));
    TRY(txn_draft(txn, table, ++txn->step, out, err));
    draft_reform(*out);
    return true;
}

/* Takes over the reference to `base`. */
static void install_rebuilt(store_txn *txn, txn_table *table, table_shape *base, unsigned flags) {
    table_draft *draft = draft_new(base, ++txn->step);
    shape_release(base);
    draft->flags = flags | DRAFT_REFORMED | DRAFT_REBUILT | (table->erasure ? DRAFT_ERASES : 0);
    draft->erased_step = draft->step;
    txn_install(txn, table, &draft);
}

bool store_create_table(store_txn *txn, store_table_id id, const char *name, const store_layout *layout,
                        silt_error *err) {
    if (txn_shape(txn, id))
        return silt_fail(err, SILT_DUPLICATE_TABLE, NO_SPAN, "table \"%s\" already exists", name);
    install_rebuilt(txn, txn_touch(txn, id), shape_new(id, form_new(name, layout, NULL)), 0);
    return true;
}

bool store_drop_table(store_txn *txn, store_table_id id, silt_error *err) {
    txn_table *table = txn_touch(txn, id);
    TRY(check_settled(table, err));
    if (!txn_shape(txn, id))
        return txn_no_table(id, err);
    install_rebuilt(txn, table, NULL, 0);
    return true;
}

static bool insert_piece(store_txn *txn, store_table_id id, const store_scan *scan, size_t index, int width,
                         silt_arena *arena, silt_error *err) {
    store_piece *piece;
    silt_batch rows = batch_new(arena, width, 0);
    TRY(store_piece_open(scan, index, arena, &piece, &rows.row_count, err));
    for (int c = 0; c < width; c++)
        TRY(store_piece_column(piece, c, 0, NULL, rows.row_count, &rows.columns[c], err));
    return store_write(txn, id, STORE_STRICT, &rows, err);
}

/* A history starts with the present rows, as if this commit had inserted them into an empty table. */
static bool start_history(store_txn *txn, txn_table *table, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    store_query query = {.table = table->id, .sight = STORE_SEES_OWN, .window = STORE_PRESENT};
    store_scan *scan;
    TRY(store_scan_open(txn, &query, true, &arena, &scan, err));
    table_form *form = form_retain(table->draft->base->form);
    install_rebuilt(txn, table, shape_new(table->id, form), DRAFT_STARTS_HISTORY);
    arena_mark mark = arena_here(&arena);
    for (size_t i = 0; i < store_piece_count(scan); i++) {
        TRY(insert_piece(txn, table->id, scan, i, form->layout.column_count, &arena, err));
        arena_rewind(&arena, mark);
    }
    const silt_value *duplicate;
    return store_settle(txn, table->id, &arena, &duplicate, err);
}

bool store_alter_table(store_txn *txn, store_table_id id, const char *name, const store_layout *layout,
                       silt_error *err) {
    txn_table *table = txn_touch(txn, id);
    SCOPED(draft_drop) table_draft *draft = NULL;
    TRY(rebuild_erased(txn, table, err));
    TRY(txn_reform(txn, table, &draft, err));
    draft->flags |= DRAFT_ALTERS;
    table_shape *base = draft->base;
    bool starts_history = layout->keeps_history && !base->form->layout.keeps_history;
    shape_set_form(base, form_new(name, layout, base->form));
    if (!layout->keeps_history)
        base->tally.version_count = base->tally.row_count;
    runs_seal(&draft->made);
    runs_seal(&draft->removed);
    txn_install(txn, table, &draft);
    return !starts_history || start_history(txn, table, err);
}

typedef struct {
    uint64_t count;
    store_stamp last_end;
} pruning;

static bool count_pruned(void *context, const run_rows *versions, silt_error *err) {
    pruning *pruned = context;
    silt_batch ends;
    TRY(run_batch(versions, (silt_column_list){(const int[]){STORE_END_TXN, STORE_END_US}, 2}, &ends, err));
    for (size_t i = 0; i < ends.row_count; i++) {
        if (ends.columns[0].i64[i] > pruned->last_end.txn)
            pruned->last_end = (store_stamp){ends.columns[0].i64[i], ends.columns[1].i64[i]};
    }
    pruned->count += ends.row_count;
    return true;
}

bool store_delete_history(store_txn *txn, store_table_id id, int64_t time_us, silt_error *err) {
    const table_shape *shape = txn_shape(txn, id);
    if (!shape)
        return txn_no_table(id, err);
    if (!shape->form->layout.keeps_history || time_us == INT64_MIN)
        return true;
    store_window window = STORE_ALL_VERSIONS;
    window.end_txn.most = STORE_OPEN_TXN - 1;
    window.end_us.most = time_us - 1;
    segment_view view = shape_view(shape, txn->state->txn, window);
    pruning pruned = {0};
    TRY(runs_visit(&shape->runs, &view, &txn->scratch, count_pruned, &pruned, err));
    if (pruned.count == 0)
        return true;
    txn_table *table = txn_touch(txn, id);
    table_draft *draft;
    TRY(txn_reform(txn, table, &draft, err));
    draft->base->tally.whole_from = pruned.last_end;
    draft->base->tally.version_count -= pruned.count;
    txn_install(txn, table, &draft);
    return true;
}

bool store_describe(store_txn *txn, store_table_id id, store_table_facts *out) {
    const txn_table *table = txn_find(txn, id);
    const table_shape *shape = txn_shape(txn, id);
    if (!shape)
        return false;
    table_tally tally = shape->tally;
    bool keeps_history = shape->form->layout.keeps_history;
    *out = (store_table_facts){.layout = &shape->form->layout,
                               .name = shape->form->name,
                               .last_change = tally.last_change,
                               .whole_from = keeps_history ? tally.whole_from : tally.last_change,
                               .row_estimate = tally.row_count,
                               .version_count = tally.version_count};
    if (table && table->draft) {
        tally = draft_tally(table->draft, tally.last_change);
        out->row_estimate = tally.row_count;
        out->version_count = tally.version_count;
    }
    for (size_t i = 0; i < shape->runs.count; i++) {
        const store_run *run = shape->runs.items[i];
        out->stored_bytes += run->segment ? segment_describe(run->segment).stored_bytes : delta_weight(run->delta);
    }
    return true;
}

int64_t store_take_numbers(store_txn *txn, store_table_id table, int counter, int64_t least, int64_t count) {
    const table_shape *shape = txn_shape(txn, table);
    assert(shape);
    _Atomic int64_t *next = &shape->form->counters[counter];
    int64_t seen = *next, first, after;
    do {
        first = MAX(seen, least);
        if (__builtin_add_overflow(first, count, &after))
            after = INT64_MAX;
    } while (!atomic_compare_exchange_weak(next, &seen, after));
    return first;
}
