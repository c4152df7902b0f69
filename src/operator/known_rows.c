#include "operator/known_rows.h"

#include "operator/recall.h"

typedef struct {
    const operator_context *context;
    state_table copies;      /* An int64_t for each row. */
    state_ref lacks_old_row; /* A bool: the last change was a -U that was left out. */
    silt_batch output;
} known_rows;

static bool known_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)spec, (void)err;
    const row_layout row = row_layout_all(context->arena, context->inputs[0].fields, context->inputs[0].count);
    known_rows *op = ARENA_NEW(context->arena, known_rows);
    *op = (known_rows){context, table_open(context->heap, row, sizeof(int64_t))};
    op->lacks_old_row = heap_alloc_zeroed(context->heap, sizeof(uint64_t));
    *self = op;
    return true;
}

static void remove_gone(const known_rows *op, const state_ref *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int64_t *copies = HEAP_WRITE(op->copies.heap, int64_t, entries[i]);
        if (*copies == 0) {
            *copies = -1; /* A later row of the batch may hold the same entry. */
            table_remove(&op->copies, entries[i]);
        }
    }
}

static bool known_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    known_rows *op = self;
    silt_arena *scratch = op->context->scratch;
    const size_t total = changes->row_count;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, total);
    table_upsert(&op->copies, changes->columns, total, scratch, entries);
    bool *lacks_old_row = HEAP_WRITE(op->copies.heap, bool, op->lacks_old_row);
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, total);
    uint8_t *kinds = arena_alloc(scratch, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        const uint8_t kind = batch_kind(changes, i);
        int64_t *copies = HEAP_WRITE(op->copies.heap, int64_t, entries[i]);
        const bool is_unknown = row_kind_retracts(kind) && *copies == 0;
        if (!is_unknown) {
            *copies += row_kind_retracts(kind) ? -1 : 1;
            kinds[count] = kind == ROW_UPDATE_AFTER && *lacks_old_row ? ROW_INSERT : kind;
            rows[count++] = (uint32_t)i;
        }
        *lacks_old_row = is_unknown && kind == ROW_UPDATE_BEFORE;
    }
    remove_gone(op, entries, total);
    recall_count_unknown(op->context->reporter, total - count);
    op->output = batch_filter(scratch, changes, NULL, rows, count);
    op->output.kinds = kinds;
    return true;
}

static bool known_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow, (void)err;
    known_rows *op = self;
    *out = op->output;
    op->output = (silt_batch){0};
    return true;
}

const operator_type known_rows_operator = {
    .name = "KnownRows",
    .open = known_open,
    .push = known_push,
    .pull = known_pull,
};
