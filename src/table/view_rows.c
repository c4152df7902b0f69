#include "table/view_rows.h"

#include "base/hash.h"
#include "state/table.h"
#include "table/keys.h"

enum { COPY_BITS = 33 };

static int sign_of(const silt_batch *changes, size_t row) {
    return row_kind_retracts(batch_kind(changes, row)) ? -1 : 1;
}

/* Removes those of the entries whose count is 0. One may be listed many times. */
static void remove_empty(const state_table *counts, const state_ref *entries, size_t count, silt_arena *scratch) {
    state_ref *empty = ARENA_ARRAY(scratch, state_ref, count);
    size_t empty_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (*HEAP_READ(counts->heap, int64_t, entries[i]))
            continue;
        *HEAP_WRITE(counts->heap, int64_t, entries[i]) = 1;
        empty[empty_count++] = entries[i];
    }
    table_remove_all(counts, empty, empty_count);
}

typedef struct {
    operator_context *context;
    state_table counts;
    silt_batch output;
} copy_numberer;

static bool open_numberer(const void *spec, operator_context *context, void **state, silt_error *err) {
    (void)spec;
    (void)err;
    row_layout row = row_layout_all(context->arena, context->inputs[0].fields, context->inputs[0].count);
    copy_numberer self = {context, table_open(context->heap, row, sizeof(int64_t))};
    *state = arena_copy(context->arena, &self, sizeof self);
    return true;
}

/* To the store 0.0 and -0.0 are one key, as are all NaNs. So rows that have such a value in another form than the
 * usual one are numbered in a range of their own. */
static void tell_forms_apart(const silt_batch *rows, int64_t *numbers, silt_arena *scratch) {
    const silt_column *usual = keys_canonical(scratch, rows);
    for (int c = 0; c < rows->column_count; c++) {
        const silt_column *column = &rows->columns[c];
        for (size_t i = 0; column->type->storage == STORAGE_F64 && i < rows->row_count; i++) {
            if (column->i64[i] != usual[c].i64[i] && !column_is_null(column, i))
                numbers[i] ^=
                    (int64_t)(hash_word(hash_word(HASH_SEED, (uint64_t)c), (uint64_t)column->i64[i]) << COPY_BITS >> 1);
        }
    }
}

/* A retraction that comes before its row leaves a debt, which that row pays. */
static bool number_copies(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    (void)err;
    copy_numberer *self = state;
    silt_arena *scratch = self->context->scratch;
    const size_t count = changes->row_count;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, count);
    table_upsert(&self->counts, changes->columns, count, scratch, entries);
    silt_column numbers = column_new(scratch, &type_bigint, count);
    uint32_t *kept = ARENA_ARRAY(scratch, uint32_t, count);
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t *copies = HEAP_WRITE(self->counts.heap, int64_t, entries[i]);
        numbers.i64[i] = sign_of(changes, i) < 0 ? --*copies : (*copies)++;
        kept[kept_count] = (uint32_t)i;
        kept_count += numbers.i64[i] >= 0;
    }
    tell_forms_apart(changes, numbers.i64, scratch);
    if (changes->kinds)
        remove_empty(&self->counts, entries, count, scratch);
    silt_batch numbered = *changes;
    numbered.columns = ARENA_ARRAY(scratch, silt_column, ++numbered.column_count);
    memcpy(numbered.columns, changes->columns, sizeof *changes->columns * (size_t)changes->column_count);
    numbered.columns[changes->column_count] = numbers;
    self->output = batch_filter(scratch, &numbered, NULL, kept, kept_count);
    return true;
}

static bool pull_numbered(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow;
    (void)err;
    copy_numberer *self = state;
    *out = self->output;
    self->output = (silt_batch){0};
    return true;
}

const operator_type number_copies_operator = {
    .name = "NumberCopies", .open = open_numberer, .push = number_copies, .pull = pull_numbered};

typedef struct {
    int64_t change;
    bool is_listed;
} step_row;

typedef struct {
    operator_context *context;
    const stored_table *table;
    state_table holders; /* How many rows each key has. */
    state_table rows;    /* The step's. */
    VECTOR(state_ref) listed;
    bool is_giving;
    int64_t watermark;
    size_t given; /* Counts through `listed` twice: for the rows that were lost, and for those that were gained. */
} key_checker;

static void free_listed(void *state) {
    free(((key_checker *)state)->listed.items);
}

static bool open_checker(const void *spec, operator_context *context, void **state, silt_error *err) {
    (void)err;
    const stored_table *table = spec;
    row_layout key = row_layout_pick(context->arena, table->fields, table->layout.key);
    row_layout row = row_layout_all(context->arena, table->fields, table->width);
    key_checker *self = ARENA_NEW(context->arena, key_checker);
    *self = (key_checker){context, table, table_open(context->heap, key, sizeof(int64_t))};
    self->rows = table_open(context->heap, row, sizeof(step_row));
    arena_defer(context->arena, free_listed, self);
    *state = self;
    return true;
}

static bool net_changes(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    (void)err;
    key_checker *self = state;
    state_ref *entries = ARENA_ARRAY(self->context->scratch, state_ref, changes->row_count);
    table_upsert(&self->rows, changes->columns, changes->row_count, self->context->scratch, entries);
    for (size_t i = 0; i < changes->row_count; i++) {
        step_row *row = HEAP_WRITE(self->rows.heap, step_row, entries[i]);
        if (!row->is_listed)
            VECTOR_PUSH(&self->listed, entries[i]);
        *row = (step_row){row->change + sign_of(changes, i), true};
    }
    return true;
}

static bool end_step(void *state, const operator_progress *progress, silt_error *err) {
    (void)err;
    key_checker *self = state;
    self->is_giving = self->listed.count > 0;
    self->watermark = progress->watermark;
    return true;
}

static bool count_holders(key_checker *self, const silt_batch *rows, const state_ref *sources, silt_error *err) {
    silt_arena *scratch = self->context->scratch;
    const stored_table *table = self->table;
    silt_batch keys = rows_pick(scratch, rows, table->layout.key);
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, rows->row_count);
    table_upsert(&self->holders, keys_canonical(scratch, &keys), rows->row_count, scratch, entries);
    for (size_t i = 0; i < rows->row_count; i++) {
        int64_t *holders = HEAP_WRITE(self->holders.heap, int64_t, entries[i]);
        *holders += HEAP_READ(self->rows.heap, step_row, sources[i])->change;
        if (*holders <= 1)
            continue;
        silt_column_list named = {table->layout.key.items, table->layout.key.count - table->has_row_number};
        return silt_fail(err, SILT_UNIQUE, NO_SPAN, "duplicate key %s violates the primary key of view \"%s\"",
                         keys_describe(scratch, table, named, keys.columns, i), table->name);
    }
    remove_empty(&self->holders, entries, rows->row_count, scratch);
    return true;
}

static bool pull_net(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    key_checker *self = state;
    if (!self->is_giving)
        return true;
    const size_t total = self->listed.count;
    if (self->given == 2 * total) {
        table_remove_all(&self->rows, self->listed.items, total);
        self->listed.count = self->given = 0;
        self->is_giving = false;
        return true;
    }
    silt_arena *scratch = self->context->scratch;
    const bool gives_gains = self->given >= total;
    const state_ref *next = self->listed.items + self->given % total;
    const size_t looked_at = MIN(total - self->given % total, self->context->batch_rows);
    state_ref *chosen = ARENA_ARRAY(scratch, state_ref, looked_at);
    size_t count = 0;
    for (size_t i = 0; i < looked_at; i++) {
        const int64_t change = HEAP_READ(self->rows.heap, step_row, next[i])->change;
        chosen[count] = next[i];
        count += gives_gains ? change > 0 : change < 0;
    }
    self->given += looked_at;
    *flow = FLOW_MORE;
    if (!count)
        return true;
    *out = batch_new(scratch, self->table->width, count);
    table_decode_keys(&self->rows, chosen, count, scratch, out->columns);
    out->kinds = memset(arena_alloc(scratch, count), gives_gains ? ROW_INSERT : ROW_DELETE, count);
    int64_t *due_us = ARENA_ARRAY(scratch, int64_t, count);
    for (size_t i = 0; i < count; i++)
        due_us[i] = MAX(self->watermark, WATERMARK_NONE + 1);
    operator_label_due(self->context, out, due_us, ARENA_ZEROS(scratch, uint64_t, count));
    return count_holders(self, out, chosen, err);
}

const operator_type unique_key_operator = {
    .name = "UniqueKey", .open = open_checker, .push = net_changes, .advance = end_step, .pull = pull_net};
