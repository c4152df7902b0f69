/* The changes that rewrite every version of a table: converting a column, and erasing. */
#include "store/engine.h"
#include "store/keys.h"
#include "store/replay.h"
#include "store/rows.h"

typedef struct {
    run_writer writer;
    const store_layout *old_layout;
    /* For a conversion. */
    store_converter convert;
    void *convert_context;
    int from, to;
    bool changes_key, are_removed;
    silt_value *last_keys; /* The old and the new key of the version before. */
    silt_arena last_arena;
    /* For an erasure. */
    const store_run *erased;
    segment_view erased_view;
    table_tally tally;
} rebuilder;

/* Keys that differed must still differ, and in the same order. */
static bool check_keys(rebuilder *self, const silt_batch *old, const silt_batch *new, silt_error *err) {
    int width = old->column_count;
    bool is_kept = !self->last_keys || (key_compare_to_values(old->columns, 0, self->last_keys, width) == 0) ||
                   key_compare_to_values(new->columns, 0, self->last_keys + width, width) > 0;
    for (size_t i = 1; is_kept && i < old->row_count; i++)
        is_kept = key_compare(old->columns, i, old->columns, i - 1, width) == 0 ||
                  key_compare(new->columns, i, new->columns, i - 1, width) > 0;
    if (!is_kept)
        return silt_fail(err, SILT_UNSUPPORTED, NO_SPAN, "the new type would merge or reorder the table's keys");
    arena_reset(&self->last_arena);
    self->last_keys = ARENA_ARRAY(&self->last_arena, silt_value, 2 * width);
    for (int c = 0; c < 2 * width; c++) {
        const silt_column *column = c < width ? &old->columns[c] : &new->columns[c - width];
        self->last_keys[c] = value_copy(&self->last_arena, column->type, column_get(column, old->row_count - 1));
    }
    return true;
}

static bool convert_versions(void *context, version_batch *versions, silt_arena *scratch, silt_error *err) {
    rebuilder *self = context;
    const store_layout *layout = self->writer.layout;
    silt_batch old = versions->rows;
    silt_batch new = batch_new(scratch, layout->column_count, old.row_count);
    for (int c = 0; c < layout->column_count; c++) {
        int position = layout_find(self->old_layout, layout->columns[c].id, c);
        if (c == self->to && (self->changes_key || !self->are_removed))
            TRY(self->convert(self->convert_context, &old.columns[self->from], old.row_count, scratch, &new.columns[c],
                              err));
        else if (c == self->to || position < 0)
            new.columns[c] = column_repeat(scratch, layout_type(layout, c), layout->columns[c].absent, old.row_count);
        else
            new.columns[c] = old.columns[position];
        new.columns[c].type = layout_type(layout, c);
    }
    if (self->changes_key) {
        silt_batch old_keys = layout_keys(scratch, self->old_layout, &old),
                   new_keys = layout_keys(scratch, layout, &new);
        TRY(check_keys(self, &old_keys, &new_keys, err));
    }
    versions->rows = new;
    return run_write(&self->writer, versions, err);
}

static bool erase_versions(void *context, version_batch *versions, silt_arena *scratch, silt_error *err) {
    rebuilder *self = context;
    size_t count = versions->rows.row_count;
    silt_column_list key = self->old_layout->key;
    silt_batch identities = batch_new(scratch, key.count + 1, count);
    for (int c = 0; c < key.count; c++)
        identities.columns[c] = versions->rows.columns[key.items[c]];
    silt_column *starts = &identities.columns[key.count];
    *starts = column_new(scratch, &type_bigint, count);
    uint32_t *kept = ARENA_ARRAY(scratch, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        starts->i64[i] = versions->starts ? versions->starts[i].txn : versions->start.txn;
        kept[i] = (uint32_t)i;
    }
    run_rows found;
    const uint32_t *found_by;
    TRY(run_lookup(self->erased, &self->erased_view, &identities, NULL, count, scratch, &found, &found_by, err));
    version_batch rest =
        versions_gather(scratch, versions, kept, probes_drop_found(kept, count, found_by, found.count));
    self->tally.version_count += rest.rows.row_count;
    for (size_t i = 0; i < rest.rows.row_count; i++)
        self->tally.row_count += !rest.ends || rest.ends[i].txn == STORE_OPEN_TXN;
    return run_write(&self->writer, &rest, err);
}

/* Replaces each run with a segment of what `visit` writes. */
static bool rewrite_runs(rebuilder *self, run_list *runs, const segment_view *view, versions_visitor visit,
                         silt_error *err) {
    SCOPED(runs_free) run_list old = *runs;
    *runs = (run_list){0};
    for (size_t i = 0; i < old.count; i++)
        TRY(runs_merge(&old.items[i], 1, view, visit, self, err) && run_finish(&self->writer, runs, err));
    return true;
}

/* The same, but all become one segment, so that each key is seen next to its neighbours. */
static bool convert_runs(rebuilder *self, run_list *runs, const segment_view *view, silt_error *err) {
    if (!self->changes_key || runs->count <= 1) {
        self->last_keys = NULL;
        return rewrite_runs(self, runs, view, convert_versions, err);
    }
    SCOPED(runs_free) run_list segments = {0};
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i]->segment)
            VECTOR_PUSH(&segments, run_retain(runs->items[i]));
        else
            TRY(run_flush(runs->items[i], view, self->writer.pool, self->writer.table, &segments, err));
    }
    runs_free(runs);
    self->last_keys = NULL;
    return runs_merge(segments.items, segments.count, view, convert_versions, self, err) &&
           run_finish(&self->writer, runs, err);
}

static void rebuilder_free(rebuilder *self) {
    run_abandon(&self->writer);
    arena_free(&self->last_arena);
}

bool store_convert_column(store_txn *txn, store_table_id id, const store_layout *layout, int from, int to,
                          store_converter convert, void *context, silt_error *err) {
    txn_table *table = txn_touch(txn, id);
    SCOPED(draft_drop) table_draft *draft = NULL;
    TRY(rebuild_erased(txn, table, err));
    TRY(txn_reform(txn, table, &draft, err));
    table_shape *base = draft->base;
    segment_view committed = shape_view(base, txn->state->txn, STORE_ALL_VERSIONS), own = draft_view(draft);
    SCOPED(rebuilder_free) rebuilder self = {{&txn->store->pool, id, layout}, own.layout, convert, context, from, to};
    for (int c = 0; c < layout->key.count; c++)
        self.changes_key |= layout->key.items[c] == to;
    TRY(convert_runs(&self, &base->runs, &committed, err));
    TRY(convert_runs(&self, &draft->made, &own, err));
    self.are_removed = true;
    TRY(convert_runs(&self, &draft->removed, &own, err));
    shape_set_form(base, form_new(base->form->name, layout, base->form));
    draft->flags |= DRAFT_REBUILT;
    uint64_t ended_count = draft->ended_count;
    TRY(draft_find_marks(draft, txn->state->txn, &txn->arena, &txn->scratch, err));
    if (draft->ended_count != ended_count)
        return silt_fail(err, SILT_UNSUPPORTED, NO_SPAN, "the new type would merge the table's keys");
    txn_install(txn, table, &draft);
    return true;
}

/* The key's columns and then a start, all of which are its key. */
static store_layout identity_layout(const store_layout *layout, silt_arena *arena) {
    int width = layout->key.count + 1;
    store_column *columns = ARENA_ARRAY(arena, store_column, width);
    for (int c = 0; c < width; c++) {
        silt_storage storage = c < layout->key.count ? layout->columns[layout->key.items[c]].storage : STORAGE_I64;
        columns[c] = (store_column){(uint32_t)c, storage, NULL_VALUE};
    }
    store_layout identity = {columns, width};
    identity.key = layout_all(arena, &identity);
    return identity;
}

bool store_erase(store_txn *txn, store_table_id id, const silt_batch *versions, silt_error *err) {
    const table_shape *shape = txn_shape(txn, id);
    if (!shape)
        return txn_no_table(id, err);
    const silt_column *starts = &versions->columns[shape->form->layout.key.count];
    if (versions->row_count && starts->nulls && memchr(starts->nulls, 1, versions->row_count))
        return silt_fail(err, SILT_UNSUPPORTED, NO_SPAN,
                         "a row of table \"%s\" cannot be erased before it is committed", shape->form->name);
    txn_table *table = txn_touch(txn, id);
    int64_t step = ++txn->step;
    store_layout layout = identity_layout(&shape->form->layout, &txn->arena);
    txn_erasure *erasure = table->erasure;
    if (!erasure || (table->draft && table->draft->erased_step >= erasure->last_step) ||
        erasure->first_step <= txn->last_savepoint) {
        erasure = ARENA_NEW(&txn->arena, txn_erasure);
        *erasure = (txn_erasure){table->erasure, run_of_delta(&layout), step, step, store_first_erased(txn, id)};
        table->erasure = erasure;
    }
    erasure->last_step = step;
    for (size_t i = 0; i < versions->row_count; i++)
        erasure->first_erased_txn = MIN(erasure->first_erased_txn, starts->i64[i]);
    delta_add(erasure->versions->delta, versions, NULL, (store_stamp){step, step});
    return true;
}

static bool erase_once(store_txn *txn, txn_table *table, const txn_erasure *erasure, silt_error *err) {
    int64_t erased_step = table->draft ? table->draft->erased_step : 0;
    if (!erasure || erasure->last_step <= erased_step)
        return true;
    TRY(erase_once(txn, table, erasure->earlier, err));
    SCOPED(draft_drop) table_draft *draft = NULL;
    TRY(txn_reform(txn, table, &draft, err));
    table_shape *base = draft->base;
    segment_view view = shape_view(base, txn->state->txn, STORE_ALL_VERSIONS);
    store_layout identity = identity_layout(view.layout, &txn->arena);
    SCOPED(rebuilder_free)
    rebuilder self = {.writer = {&txn->store->pool, table->id, view.layout},
                      .old_layout = view.layout,
                      .erased = erasure->versions,
                      .erased_view = {.layout = &identity, .snapshot = txn->step, .window = STORE_ALL_VERSIONS}};
    TRY(rewrite_runs(&self, &base->runs, &view, erase_versions, err));
    base->tally.row_count = self.tally.row_count;
    base->tally.version_count = self.tally.version_count;
    draft->flags |= DRAFT_REBUILT | DRAFT_ERASES;
    draft->erased_step = erasure->last_step;
    TRY(draft_find_marks(draft, txn->state->txn, &txn->arena, &txn->scratch, err));
    txn_install(txn, table, &draft);
    return true;
}

bool rebuild_erased(store_txn *txn, txn_table *table, silt_error *err) {
    return erase_once(txn, table, table->erasure, err);
}
