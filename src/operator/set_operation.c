#include "operator/set_operation.h"

#include "operator/expiry.h"
#include "operator/recall.h"

typedef struct {
    const set_operation_spec *spec;
    const operator_context *context;
    state_table rows;
    silt_batch output;
} set_operation;

typedef struct {
    int64_t copies[2];  /* In each input. */
    uint64_t is_listed; /* For removal, at the end of the batch. */
} row_counts;

static bool union_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    *self = arena_copy(context->arena, &(set_operation){spec, context}, sizeof(set_operation));
    return true;
}

static bool union_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    ((set_operation *)self)->output = *changes;
    return true;
}

static bool pull_output(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow, (void)err;
    *out = ((set_operation *)self)->output;
    return true;
}

const operator_type union_operator = {.name = "Union", .open = union_open, .push = union_push, .pull = pull_output};

static bool set_operation_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    TRY(union_open(spec, context, self, err));
    row_layout key = row_layout_all(context->arena, context->output.fields, context->output.count);
    ((set_operation *)*self)->rows = table_open(context->heap, key, sizeof(row_counts));
    expiry_watch(context, &((set_operation *)*self)->rows, NULL, NULL);
    return true;
}

static int64_t copies_in_result(const set_operation_spec *spec, const row_counts *counts) {
    const int64_t most = spec->is_all ? INT64_MAX : 1;
    int64_t left = MIN(counts->copies[0], most);
    int64_t right = MIN(counts->copies[1], most);
    return spec->is_except ? MAX(left - right, 0) : MIN(left, right);
}

static void remove_unused(const set_operation *op, const state_ref *entries, size_t count) {
    state_ref *unused = ARENA_ARRAY(op->context->scratch, state_ref, count);
    size_t unused_count = 0;
    for (size_t i = 0; i < count; i++) {
        row_counts *counts = HEAP_WRITE(op->rows.heap, row_counts, entries[i]);
        if (!counts->copies[0] && !counts->copies[1] && !counts->is_listed) {
            counts->is_listed = true;
            unused[unused_count++] = entries[i];
        }
    }
    for (size_t i = 0; i < unused_count; i++)
        table_remove(&op->rows, unused[i]);
}

static bool set_operation_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)err;
    set_operation *op = self;
    silt_arena *scratch = op->context->scratch;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, changes->row_count);
    table_upsert(&op->rows, changes->columns, changes->row_count, scratch, entries);

    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, changes->row_count);
    uint8_t *kinds = arena_alloc(scratch, changes->row_count);
    size_t count = 0;
    size_t unknown = 0;
    for (size_t i = 0; i < changes->row_count; i++) {
        row_counts *counts = HEAP_WRITE(op->rows.heap, row_counts, entries[i]);
        bool retracts = row_kind_retracts(batch_kind(changes, i));
        if (retracts && !counts->copies[input]) {
            unknown++;
            continue;
        }
        int64_t before = copies_in_result(op->spec, counts);
        counts->copies[input] += retracts ? -1 : 1;
        int64_t after = copies_in_result(op->spec, counts);
        rows[count] = (uint32_t)i;
        kinds[count] = after > before ? ROW_INSERT : ROW_DELETE;
        count += after != before;
    }
    if (changes->kinds)
        remove_unused(op, entries, changes->row_count);
    recall_count_unknown(op->context->reporter, unknown);
    op->output = batch_gather(scratch, changes, rows, count);
    op->output.kinds = kinds;
    return true;
}

const operator_type set_operation_operator = {
    .name = "SetOperation",
    .open = set_operation_open,
    .push = set_operation_push,
    .pull = pull_output,
};
