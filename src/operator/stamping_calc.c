#include "operator/stamping_calc.h"

#include "base/clock.h"
#include "function/evaluate.h"
#include "operator/recall.h"

typedef struct {
    const stamping_calc_spec *spec;
    operator_context *context;
    silt_evaluator *filter, *outputs;
    recall_store emitted;
    silt_batch pending;
} stamping_calc;

static bool stamping_open(const void *spec, operator_context *context, void **state, silt_error *err) {
    (void)err;
    stamping_calc *self = ARENA_NEW(context->arena, stamping_calc);
    self->spec = spec;
    self->context = context;
    self->outputs = evaluator_new(context->arena, self->spec->calc.outputs, context->output.count);
    if (self->spec->calc.filter)
        self->filter = evaluator_new(context->arena, &self->spec->calc.filter, 1);
    if (self->spec->recalls) {
        row_layout input = row_layout_all(context->arena, context->inputs[0].fields, context->inputs[0].count);
        row_layout output = row_layout_all(context->arena, context->output.fields, context->output.count);
        self->emitted = recall_open(context->heap, input, output, context->reporter);
    }
    *state = self;
    return true;
}

static bool stamping_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    (void)err;
    ((stamping_calc *)state)->pending = *changes;
    return true;
}

static void append_watermark(silt_arena *scratch, silt_batch *batch) {
    silt_column column = column_new(scratch, &type_bigint, batch->row_count);
    for (size_t i = 0; i < batch->row_count; i++) {
        if (batch->watermarks[i] == WATERMARK_NONE)
            column_set_null(scratch, &column, batch->row_count, i);
        else
            column.i64[i] = floor_divide(batch->watermarks[i], US_PER_MS) * US_PER_MS;
    }
    silt_column *columns = ARENA_ARRAY(scratch, silt_column, batch->column_count + 1);
    memcpy(columns, batch->columns, sizeof *columns * (size_t)batch->column_count);
    columns[batch->column_count++] = column;
    batch->columns = columns;
}

/* Computes the listed rows, and leaves in the list those that pass the filter. */
static bool compute(const stamping_calc *self, const silt_batch *input, uint32_t *rows, size_t count, silt_batch *out,
                    silt_error *err) {
    silt_arena *scratch = self->context->scratch;
    silt_batch kept = batch_filter(scratch, input, NULL, rows, count);
    if (self->spec->reads_watermark)
        append_watermark(scratch, &kept);
    if (self->filter && count > 0) {
        uint32_t *passing = ARENA_ARRAY(scratch, uint32_t, count);
        TRY(evaluator_select(self->filter, &kept, scratch, passing, &count, err));
        kept = batch_filter(scratch, &kept, NULL, passing, count);
        for (size_t i = 0; i < count; i++)
            rows[i] = rows[passing[i]];
    }
    *out = batch_new(scratch, self->context->output.count, count);
    out->kinds = kept.kinds;
    batch_follow(scratch, out, &kept, NULL);
    return count == 0 || evaluator_run(self->outputs, &kept, scratch, out->columns, err);
}

/* Adds the retractions to the rows that were computed. */
static void recall(const stamping_calc *self, const silt_batch *input, uint32_t *rows, silt_batch *out) {
    silt_arena *scratch = self->context->scratch;
    const row_layout *layout = &self->emitted.attached;
    const char **results = ARENA_ZEROS(scratch, const char *, input->row_count);
    char *encoded = arena_alloc(scratch, layout->size * out->row_count);
    if (out->row_count > 0)
        rows_encode(layout, out->columns, out->row_count, encoded, layout->size);
    for (size_t i = 0; i < out->row_count; i++)
        results[rows[i]] = encoded + i * layout->size;
    recall_apply(&self->emitted, input->columns, input->kinds, input->row_count, scratch, results,
                 ARENA_ZEROS(scratch, bool, input->row_count));

    size_t count = 0;
    uint8_t *kinds = arena_alloc(scratch, input->row_count);
    for (uint32_t i = 0; i < input->row_count; i++) {
        if (results[i]) {
            rows[count] = i;
            kinds[count] = batch_kind(input, i);
            results[count++] = results[i];
        }
    }
    *out = batch_new(scratch, layout->column_count, count);
    out->kinds = kinds;
    rows_decode(self->context->heap, layout, results, count, scratch, out->columns);
    batch_follow(scratch, out, input, rows);
}

static bool stamping_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow;
    const stamping_calc *self = state;
    const silt_batch *input = &self->pending;
    uint32_t *rows = ARENA_ARRAY(self->context->scratch, uint32_t, input->row_count);
    size_t count = 0;
    for (uint32_t i = 0; i < input->row_count; i++) {
        uint8_t kind = batch_kind(input, i);
        bool is_recalled = self->spec->recalls && row_kind_retracts(kind);
        if (!is_recalled && !(self->spec->calc.drops_update_before && kind == ROW_UPDATE_BEFORE))
            rows[count++] = i;
    }
    TRY(compute(self, input, rows, count, out, err));
    if (self->spec->recalls)
        recall(self, input, rows, out);
    return true;
}

const operator_type stamping_calc_operator = {
    .name = "StampingCalc", .open = stamping_open, .push = stamping_push, .pull = stamping_pull};
