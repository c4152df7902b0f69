#include "operator/calc.h"

#include "function/evaluate.h"

typedef struct {
    const calc_spec *spec;
    operator_context *context;
    silt_evaluator *filter, *outputs;
    bool *is_projected; /* For each input column: an output reads it, so it must survive the filter. */
    bool *is_used;      /* The same, or the filter reads it. */
    silt_batch result;
} calc;

static bool calc_open(const void *spec, operator_context *context, void **state, silt_error *err) {
    (void)err;
    calc *self = ARENA_NEW(context->arena, calc);
    self->spec = spec;
    self->context = context;
    self->outputs = evaluator_new(context->arena, self->spec->outputs, context->output.count);
    size_t input_count = (size_t)context->inputs[0].count;
    self->is_projected = ARENA_ZEROS(context->arena, bool, input_count);
    for (int c = 0; c < context->output.count; c++)
        expr_mark_columns(self->spec->outputs[c], self->is_projected);
    self->is_used = arena_copy(context->arena, self->is_projected, input_count);
    if (self->spec->filter) {
        self->filter = evaluator_new(context->arena, &self->spec->filter, 1);
        expr_mark_columns(self->spec->filter, self->is_used);
    }
    *state = self;
    return true;
}

static bool calc_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    calc *self = state;
    silt_arena *scratch = self->context->scratch;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, changes->row_count);
    silt_batch kept = *changes;
    size_t count = 0;
    if (self->spec->drops_update_before && kept.kinds) {
        for (size_t i = 0; i < kept.row_count; i++) {
            rows[count] = (uint32_t)i;
            count += kept.kinds[i] != ROW_UPDATE_BEFORE;
        }
        kept = batch_filter(scratch, &kept, self->is_used, rows, count);
    }
    if (self->filter && kept.row_count > 0) {
        TRY(evaluator_select(self->filter, &kept, scratch, rows, &count, err));
        kept = batch_filter(scratch, &kept, self->is_projected, rows, count);
    }
    self->result = batch_new(scratch, self->context->output.count, kept.row_count);
    self->result.kinds = kept.kinds;
    batch_follow(scratch, &self->result, &kept, NULL);
    return kept.row_count == 0 || evaluator_run(self->outputs, &kept, scratch, self->result.columns, err);
}

static bool calc_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow;
    (void)err;
    *out = ((calc *)state)->result;
    return true;
}

const operator_type calc_operator = {
    .name = "Calc", .is_stateless = true, .open = calc_open, .push = calc_push, .pull = calc_pull};
