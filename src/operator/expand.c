#include "operator/expand.h"

#include "function/evaluate.h"

typedef struct {
    const operator_context *context;
    size_t copies;
    silt_evaluator *evaluator; /* Of every projection, one after the other. */
    silt_batch input;
    size_t done;
} expand;

static bool expand_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    (void)err;
    const expand_spec *spec = untyped;
    const int width = context->output.count;
    const silt_expr **exprs = ARENA_ARRAY(context->arena, const silt_expr *, spec->projection_count *width);
    for (int p = 0; p < spec->projection_count; p++) {
        for (int c = 0; c < width; c++)
            exprs[p * width + c] = spec->projections[p][c];
    }
    expand *op = ARENA_NEW(context->arena, expand);
    op->context = context;
    op->copies = (size_t)spec->projection_count;
    op->evaluator = evaluator_new(context->arena, exprs, spec->projection_count * width);
    *self = op;
    return true;
}

static bool expand_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    expand *op = self;
    op->input = *changes;
    op->done = 0;
    return true;
}

static bool expand_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    expand *op = self;
    silt_arena *scratch = op->context->scratch;
    const silt_schema *output = &op->context->output;
    size_t count = MIN(op->input.row_count - op->done, 2 * op->context->batch_rows / op->copies + 1);
    silt_batch input = batch_slice(scratch, &op->input, op->done, count);
    op->done += count;
    if (op->done < op->input.row_count)
        *flow = FLOW_MORE;
    silt_column *projected = ARENA_ARRAY(scratch, silt_column, op->copies * (size_t)output->count);
    TRY(evaluator_run(op->evaluator, &input, scratch, projected, err));

    const size_t total = count * op->copies;
    *out = batch_new(scratch, output->count, total);
    for (int c = 0; c < output->count; c++)
        out->columns[c] = column_new(scratch, output->fields[c].type, total);
    uint32_t *causes = ARENA_ARRAY(scratch, uint32_t, total);
    uint32_t *targets = ARENA_ARRAY(scratch, uint32_t, count);
    for (size_t p = 0; p < op->copies; p++) {
        for (size_t i = 0; i < count; i++) {
            targets[i] = (uint32_t)(i * op->copies + p);
            causes[targets[i]] = (uint32_t)i;
        }
        for (int c = 0; c < output->count; c++)
            column_scatter(scratch, &out->columns[c], total, projected++, targets, count);
    }
    if (input.kinds) {
        out->kinds = arena_alloc(scratch, total);
        items_gather(out->kinds, input.kinds, 1, causes, total);
    }
    batch_follow(scratch, out, &input, causes);
    return true;
}

const operator_type expand_operator = {
    .name = "Expand",
    .is_stateless = true,
    .open = expand_open,
    .push = expand_push,
    .pull = expand_pull,
};
