#include "table/view_sink.h"

#include "state/pager.h"
#include "state/table.h"
#include "table/keys.h"
#include "table/owed_rows.h"

/* The numbers of the equal rows that a table held before its contents were replaced. */
typedef struct {
    int64_t number;
    state_ref next;
} spare_number;

typedef struct {
    silt_sink sink;
    const view_sink_spec *spec;
    store_txn *txn;
    state_budget *budget;
    silt_arena *arena;
    silt_arena scratch;
    bool must_clear;    /* The contents are to be replaced, and that has not begun. */
    bool is_comparing;  /* In this transaction a row may meet its equal. */
    state_table spares; /* Has a heap only while a numbered table is replaced. */
    owed_rows owed;     /* What is taken back from a numbered table. */
} view_sink;

static store_write_mode mode_of(const view_sink *self) {
    return self->spec->keying == VIEW_BY_NUMBER && !self->is_comparing ? STORE_LAST_WINS : STORE_IF_DIFFERENT;
}

static bool keep_spares(view_sink *self, const silt_batch *rows, silt_arena *arena, silt_error *err) {
    state_heap *heap = self->spares.heap;
    const int64_t *numbers = rows->columns[rows->column_count - 1].i64;
    state_ref *entries = ARENA_ARRAY(arena, state_ref, rows->row_count);
    table_upsert(&self->spares, rows->columns, rows->row_count, arena, entries);
    for (size_t i = 0; i < rows->row_count; i++) {
        state_ref spare = heap_alloc(heap, sizeof(spare_number));
        state_ref *first = HEAP_WRITE(heap, state_ref, entries[i]);
        *HEAP_WRITE(heap, spare_number, spare) = (spare_number){numbers[i], *first};
        *first = spare;
    }
    return heap_rest(heap, err);
}

static bool remove_rows(void *context, const silt_batch *rows, silt_arena *arena, silt_error *err) {
    view_sink *self = context;
    const stored_table *table = self->spec->table;
    silt_batch removals = *rows;
    if (self->spares.heap) {
        TRY(keep_spares(self, rows, arena, err));
    } else {
        removals = batch_new(arena, table->width, rows->row_count);
        for (int i = 0; i < table->layout.key.count; i++)
            removals.columns[table->layout.key.items[i]] = rows->columns[i];
    }
    removals.kinds = memset(arena_alloc(arena, rows->row_count), ROW_DELETE, rows->row_count);
    return store_write(self->txn, table->id, STORE_IF_DIFFERENT, &removals, err);
}

/* A step is netted by key, so a row that is removed here and then written again is left as it is. */
static bool clear_if_due(view_sink *self, silt_error *err) {
    const stored_table *table = self->spec->table;
    store_table_facts facts;
    if (!self->must_clear)
        return true;
    self->must_clear = false;
    if (!store_describe(self->txn, table->id, &facts) || !facts.row_estimate)
        return true;
    self->is_comparing = true;
    silt_column_list columns = table->layout.key;
    if (self->spec->keying == VIEW_BY_NUMBER) {
        columns = first_columns(self->arena, table->width);
        row_layout row = row_layout_all(self->arena, table->fields, table->width - 1);
        self->spares = table_open(heap_new(self->budget), row, sizeof(state_ref));
    }
    store_query query = {.table = table->id, .sight = STORE_SEES_OWN, .window = STORE_PRESENT};
    return table_visit(self->txn, &query, false, columns, remove_rows, self, err);
}

static bool number_rows(view_sink *self, silt_batch *rows, silt_error *err) {
    const size_t count = rows->row_count;
    silt_batch numbered = batch_new(&self->scratch, rows->column_count + 1, count);
    memcpy(numbered.columns, rows->columns, sizeof *rows->columns * (size_t)rows->column_count);
    int64_t *numbers = (numbered.columns[rows->column_count] = column_new(&self->scratch, &type_bigint, count)).i64;
    int64_t first = store_take_numbers(self->txn, self->spec->table->id, STORE_ROW_IDS, 1, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = first + (int64_t)i;
    *rows = numbered;
    state_heap *heap = self->spares.heap;
    if (!heap)
        return true;
    state_ref *entries = ARENA_ARRAY(&self->scratch, state_ref, count);
    table_find(&self->spares, rows->columns, count, &self->scratch, entries);
    for (size_t i = 0; i < count; i++) {
        state_ref *head = entries[i] ? HEAP_WRITE(heap, state_ref, entries[i]) : NULL;
        if (!head || !*head)
            continue;
        const spare_number *spare = HEAP_READ(heap, spare_number, *head);
        numbers[i] = spare->number;
        *head = spare->next;
    }
    return heap_rest(heap, err);
}

static bool check_key(const view_sink *self, const silt_batch *rows, silt_error *err) {
    const stored_table *table = self->spec->table;
    for (int k = 0; k < table->layout.key.count; k++) {
        const int field = table->layout.key.items[k];
        const uint8_t *nulls = rows->columns[field].nulls;
        for (size_t i = 0; nulls && i < rows->row_count; i++) {
            if (nulls[i] && !row_kind_retracts(batch_kind(rows, i)))
                return silt_fail(err, "23502", NO_SPAN,
                                 "column \"%s\" is in the primary key of view \"%s\", and is NULL",
                                 table->fields[field].name, table->name);
        }
    }
    return true;
}

/* The store tells an update by the key's having had a row. The query's own word for it may lack its other half. */
static uint8_t *plain_kinds(silt_arena *arena, const silt_batch *rows) {
    if (!rows->kinds)
        return NULL;
    uint8_t *kinds = arena_alloc(arena, rows->row_count);
    for (size_t i = 0; i < rows->row_count; i++)
        kinds[i] = row_kind_retracts(rows->kinds[i]) ? ROW_DELETE : ROW_INSERT;
    return kinds;
}

static bool set_retractions_aside(view_sink *self, silt_batch *rows, silt_error *err) {
    if (!rows->kinds || !memchr(rows->kinds, ROW_DELETE, rows->row_count))
        return true;
    const silt_batch retractions = rows_of_kinds(&self->scratch, rows, CHANGES_DELETE);
    *rows = rows_of_kinds(&self->scratch, rows, CHANGES_INSERT);
    return owed_rows_add(&self->owed, &retractions, &self->scratch, err);
}

static bool write_changes(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    view_sink *self = (view_sink *)sink;
    if (!changes->row_count)
        return true;
    TRY(clear_if_due(self, err));
    arena_reset(&self->scratch);
    silt_batch rows = *changes;
    rows.kinds = plain_kinds(&self->scratch, changes);
    if (self->spec->keying == VIEW_BY_NUMBER) {
        TRY(set_retractions_aside(self, &rows, err));
        if (!rows.row_count)
            return true;
        TRY(number_rows(self, &rows, err));
    }
    TRY(!self->spec->refuses_null_keys || check_key(self, &rows, err));
    return store_write(self->txn, self->spec->table->id, mode_of(self), &rows, err);
}

static void forget_spares(view_sink *self) {
    if (self->spares.heap)
        heap_destroy(self->spares.heap);
    self->spares.heap = NULL;
}

static bool settle(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err) {
    (void)watermark;
    (void)is_last;
    (void)pending;
    view_sink *self = (view_sink *)sink;
    TRY(clear_if_due(self, err));
    forget_spares(self);
    self->is_comparing = false;
    return store_settle(self->txn, self->spec->table->id, &self->scratch, &(const silt_value *){NULL}, err) &&
           owed_rows_remove(&self->owed, self->txn, err);
}

static bool commit_nothing(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    (void)sink;
    (void)pending;
    (void)length;
    (void)err;
    return true;
}

static bool use_txn(silt_sink *sink, store_txn *txn, silt_error *err) {
    (void)err;
    ((view_sink *)sink)->txn = txn;
    return true;
}

static void close_sink(silt_sink *sink) {
    view_sink *self = (view_sink *)sink;
    forget_spares(self);
    owed_rows_free(&self->owed);
    arena_free(&self->scratch);
}

static bool open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err) {
    (void)err;
    const view_sink_spec *spec = (const view_sink_spec *)table;
    view_sink *self = ARENA_NEW(arena, view_sink);
    *self = (view_sink){
        {.write = write_changes, .prepare = settle, .commit = commit_nothing, .use_txn = use_txn, .close = close_sink},
        spec,
        request->txn,
        request->budget,
        arena,
        .must_clear = *spec->replaces,
        .owed = {spec->table, request->budget}};
    self->sink.ignores_order = spec->ignores_order;
    *out = &self->sink;
    return true;
}

const silt_connector view_sink_connector = {.name = "materialized view", .open_sink = open_sink};
