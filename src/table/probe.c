#include "table/probe.h"

#include "function/evaluate.h"
#include "state/table.h"

typedef struct {
    const stored_probe_spec *spec;
    operator_context *context;
    state_table seen; /* Of a word that is 1 once the key has been read. */
    silt_evaluator *filter;
    bool *wanted, *is_tested;

    silt_batch input;
    uint32_t *fresh; /* The rows of the input that have a new key. */
    size_t fresh_count, next;
    silt_arena source_arena, piece_arena;
    silt_source *source; /* Of the key before `next`, until it ends. */
    silt_reader *reader;
} stored_probe;

static bool probe_open(const void *untyped, operator_context *context, void **state, silt_error *err) {
    (void)err;
    const stored_probe_spec *spec = untyped;
    silt_arena *arena = context->arena;
    stored_probe *self = ARENA_NEW(arena, stored_probe);
    *self = (stored_probe){.spec = spec, .context = context};
    self->seen =
        table_open(context->heap, row_layout_pick(arena, context->inputs[0].fields, spec->key), sizeof(int64_t));
    const size_t width = (size_t)spec->read->table.column_count;
    self->is_tested = ARENA_ZEROS(arena, bool, width);
    if (spec->filter) {
        self->filter = evaluator_new(arena, &spec->filter, 1);
        expr_mark_columns(spec->filter, self->is_tested);
    }
    self->wanted = arena_copy(arena, self->is_tested, width);
    for (int c = 0; c < spec->outputs.count; c++)
        self->wanted[spec->outputs.items[c]] = true;
    arena_defer(arena, arena_free_untyped, &self->source_arena);
    arena_defer(arena, arena_free_untyped, &self->piece_arena);
    *state = self;
    return true;
}

static bool probe_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    (void)err;
    stored_probe *self = state;
    silt_arena *scratch = self->context->scratch;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, changes->row_count);
    table_upsert(&self->seen, batch_pick(scratch, changes, self->spec->key), changes->row_count, scratch, entries);
    self->input = *changes;
    self->fresh = ARENA_ARRAY(scratch, uint32_t, changes->row_count);
    self->fresh_count = self->next = 0;
    for (uint32_t i = 0; i < changes->row_count; i++) {
        int64_t *is_seen = HEAP_WRITE(self->context->heap, int64_t, entries[i]);
        self->fresh[self->fresh_count] = i;
        self->fresh_count += !*is_seen;
        *is_seen = 1;
    }
    return true;
}

static bool open_next_key(stored_probe *self, silt_error *err) {
    const stored_probe_spec *spec = self->spec;
    const uint32_t row = self->fresh[self->next++];
    for (int k = 0; k < spec->key.count; k++)
        spec->slots[k] = column_get(&self->input.columns[spec->key.items[k]], row);
    const source_request request = {self->wanted, self->context->reporter, .txn = *self->context->txn};
    return stored_source_connector.open_source(&spec->read->table, &request, &self->source_arena, &self->source, err);
}

/* Leaves no source once it has no more pieces. */
static bool open_next_piece(stored_probe *self, silt_error *err) {
    source_claim claim;
    TRY(self->source->claim(self->source, 0, 0, &self->piece_arena, &claim, err));
    if (claim.status == CLAIM_READY)
        return self->source->read(self->source, claim.piece, &self->piece_arena, &self->reader, err);
    self->source = NULL;
    arena_reset(&self->piece_arena);
    arena_reset(&self->source_arena);
    return true;
}

/* Most keys have few rows, so those of many keys are copied into one batch. */
static bool copy_run(stored_probe *self, size_t count, silt_batch *out, uint32_t *causes, silt_error *err) {
    const stored_probe_spec *spec = self->spec;
    silt_arena *arena = &self->piece_arena;
    silt_arena *scratch = self->context->scratch;
    uint32_t *rows = NULL;
    if (self->filter) {
        silt_batch tested = batch_new(arena, spec->read->table.column_count, count);
        for (int c = 0; c < tested.column_count; c++)
            TRY(!self->is_tested[c] || self->reader->column(self->reader, c, NULL, count, &tested.columns[c], err));
        rows = ARENA_ARRAY(arena, uint32_t, count);
        TRY(evaluator_select(self->filter, &tested, arena, rows, &count, err));
    }
    for (int c = 0; count && c < spec->outputs.count; c++) {
        silt_column column;
        TRY(self->reader->column(self->reader, spec->outputs.items[c], rows, count, &column, err));
        for (size_t i = 0; i < count; i++) {
            silt_value value = value_copy(scratch, column.type, column_get(&column, i));
            const size_t capacity = self->context->batch_rows;
            /* A NULL row must still hold something that is safe to read. */
            column_set(scratch, &out->columns[c], capacity, out->row_count + i,
                       value.is_null ? (silt_value){0} : value);
            if (value.is_null)
                column_set_null(scratch, &out->columns[c], capacity, out->row_count + i);
        }
    }
    for (size_t i = 0; i < count; i++)
        causes[out->row_count++] = self->fresh[self->next - 1];
    return true;
}

static bool has_more(const stored_probe *self) {
    return self->source || self->next < self->fresh_count;
}

static bool probe_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    stored_probe *self = state;
    const operator_context *context = self->context;
    if (!has_more(self))
        return true;
    silt_batch found = batch_new(context->scratch, context->output.count, 0);
    for (int c = 0; c < found.column_count; c++)
        found.columns[c] = column_new(context->scratch, context->output.fields[c].type, context->batch_rows);
    uint32_t *causes = ARENA_ARRAY(context->scratch, uint32_t, context->batch_rows);
    while (has_more(self) && found.row_count < context->batch_rows) {
        if (!self->reader) {
            TRY(self->source ? open_next_piece(self, err) : open_next_key(self, err));
            continue;
        }
        size_t count;
        uint8_t *kinds;
        TRY(self->reader->next(self->reader, context->batch_rows - found.row_count, &count, &kinds, err));
        if (count) {
            TRY(copy_run(self, count, &found, causes, err));
        } else {
            self->reader = NULL;
            arena_reset(&self->piece_arena);
        }
    }
    if (found.row_count) {
        *out = found;
        batch_follow(context->scratch, out, &self->input, causes);
    }
    *flow = has_more(self) ? FLOW_MORE : FLOW_DONE;
    return true;
}

const operator_type stored_probe_operator = {
    .name = "StoredProbe",
    .open = probe_open,
    .push = probe_push,
    .pull = probe_pull,
};
