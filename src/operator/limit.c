#include "operator/sort.h"

typedef struct {
    const limit_spec *spec;
    const operator_context *context;
    state_ref seen; /* A uint64_t: how many rows have come. */
    silt_batch output;
} row_limit;

static bool limit_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    row_limit op = {spec, context, heap_alloc_zeroed(context->heap, sizeof(uint64_t))};
    *self = arena_copy(context->arena, &op, sizeof op);
    return true;
}

static bool limit_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    row_limit *op = self;
    uint64_t *seen = HEAP_WRITE(op->context->heap, uint64_t, op->seen);
    uint64_t first = MAX(*seen, op->spec->first - 1);
    uint64_t end = MIN(*seen + changes->row_count, op->spec->last);
    if (first < end)
        op->output = batch_slice(op->context->scratch, changes, first - *seen, end - first);
    *seen += changes->row_count;
    return true;
}

/* So that LIMIT 0 is finished without a row. */
static bool limit_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)self, (void)progress, (void)err;
    return true;
}

static bool limit_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    row_limit *op = self;
    *out = op->output;
    op->output = (silt_batch){0};
    if (*HEAP_READ(op->context->heap, uint64_t, op->seen) >= op->spec->last)
        *flow = FLOW_FINISHED;
    return true;
}

const operator_type limit_operator = {
    .name = "Limit",
    .open = limit_open,
    .push = limit_push,
    .advance = limit_advance,
    .pull = limit_pull,
};
