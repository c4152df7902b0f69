/* Giving a table another key. Its versions are sorted a part at a time, and each part becomes a segment. */
#include "store/engine.h"
#include "store/rows.h"

enum { PART_BYTES = 192 << 20, WRITE_ROWS = 4096 };

/* The columns that follow the table's own in the buffer. */
enum { START_TXN, START_US, END_TXN, END_US, OPS, EXTRA_COUNT };

typedef struct {
    run_writer writer;
    run_list *runs;
    store_mapper map;
    void *context;
    silt_arena arena;
    row_buffer buffer;
    size_t weight;
} rewriter;

static void rewriter_free(rewriter *self) {
    run_abandon(&self->writer);
    arena_free(&self->arena);
}

static void start_part(rewriter *self) {
    arena_reset(&self->arena);
    self->buffer = rows_new(&self->arena, self->writer.layout->column_count + EXTRA_COUNT, 0);
    self->weight = 0;
}

static bool write_rows(rewriter *self, const uint32_t *rows, size_t count, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_batch batch = batch_gather(&arena, &self->buffer.batch, rows, count);
    batch.column_count -= EXTRA_COUNT;
    const silt_column *extra = batch.columns + batch.column_count;
    store_stamp *starts = ARENA_ARRAY(&arena, store_stamp, count);
    store_stamp *ends = ARENA_ARRAY(&arena, store_stamp, count);
    uint8_t *ops = arena_alloc(&arena, count);
    for (size_t i = 0; i < count; i++) {
        starts[i] = (store_stamp){extra[START_TXN].i64[i], extra[START_US].i64[i]};
        ends[i] = (store_stamp){extra[END_TXN].i64[i], extra[END_US].i64[i]};
        ops[i] = (uint8_t)extra[OPS].i64[i];
    }
    return run_write(&self->writer, &(version_batch){batch, starts, .ends = ends, .ops = ops}, err);
}

static bool end_part(rewriter *self, silt_error *err) {
    const store_layout *layout = self->writer.layout;
    const silt_batch *all = &self->buffer.batch;
    if (!all->row_count)
        return true;
    silt_column *keys = ARENA_ARRAY(&self->arena, silt_column, layout->key.count + 1);
    for (int c = 0; c < layout->key.count; c++)
        keys[c] = all->columns[layout->key.items[c]];
    keys[layout->key.count] = all->columns[layout->column_count + START_TXN];
    const uint32_t *order = rows_sort(&self->arena, keys, layout->key.count + 1, all->row_count);
    for (size_t first = 0; first < all->row_count; first += WRITE_ROWS)
        TRY(write_rows(self, order + first, MIN(all->row_count - first, WRITE_ROWS), err));
    start_part(self);
    return run_finish(&self->writer, self->runs, err);
}

static bool take_versions(void *context, version_batch *versions, silt_arena *scratch, silt_error *err) {
    rewriter *self = context;
    const store_layout *layout = self->writer.layout;
    const size_t count = versions->rows.row_count;
    silt_column *columns = ARENA_ARRAY(scratch, silt_column, layout->column_count + EXTRA_COUNT);
    silt_column *extra = columns + layout->column_count;
    for (int c = 0; c < EXTRA_COUNT; c++)
        extra[c] = column_new(scratch, &type_bigint, count);
    bool *is_current = ARENA_ARRAY(scratch, bool, count);
    for (size_t i = 0; i < count; i++) {
        const store_stamp start = versions->starts ? versions->starts[i] : versions->start;
        const store_stamp end = versions->ends ? versions->ends[i] : (store_stamp){STORE_OPEN_TXN, STORE_OPEN_END_US};
        const int64_t values[] = {start.txn, start.time_us, end.txn, end.time_us, versions->ops ? versions->ops[i] : 0};
        for (int c = 0; c < EXTRA_COUNT; c++)
            extra[c].i64[i] = values[c];
        is_current[i] = end.txn == STORE_OPEN_TXN;
    }
    silt_batch mapped;
    TRY(self->map(self->context, &versions->rows, is_current, scratch, &mapped, err));
    for (int c = 0; c < layout->column_count; c++) {
        columns[c] = mapped.columns[c];
        columns[c].type = layout_type(layout, c);
    }
    const size_t first = self->buffer.batch.row_count;
    rows_append(&self->buffer, columns, NULL, count);
    self->weight += rows_own_text(&self->buffer, first) + count * rows_weight(layout);
    return self->weight < PART_BYTES || end_part(self, err);
}

bool store_rewrite_table(store_txn *txn, store_table_id id, const store_layout *layout, store_mapper map, void *context,
                         silt_error *err) {
    txn_table *table = txn_touch(txn, id);
    SCOPED(draft_drop) table_draft *draft = NULL;
    TRY(rebuild_erased(txn, table, err));
    TRY(txn_reform(txn, table, &draft, err));
    if (draft->made.count || draft->removed.count)
        return silt_fail(err, STORE_MISUSE, NO_SPAN, "a table cannot be given another key once it has been written");
    table_shape *base = draft->base;
    const segment_view view = shape_view(base, txn->state->txn, STORE_ALL_VERSIONS);
    SCOPED(runs_free) run_list old = base->runs;
    base->runs = (run_list){0};
    SCOPED(rewriter_free) rewriter self = {{&txn->store->pool, id, layout}, &base->runs, map, context};
    start_part(&self);
    for (size_t i = 0; i < old.count; i++)
        TRY(runs_merge(&old.items[i], 1, &view, take_versions, &self, err));
    TRY(end_part(&self, err));
    shape_set_form(base, form_new(base->form->name, layout, base->form));
    draft->flags |= DRAFT_REBUILT;
    txn_install(txn, table, &draft);
    return true;
}
