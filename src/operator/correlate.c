#include "operator/correlate.h"

#include "function/evaluate.h"
#include "operator/padding.h"

typedef struct {
    const correlate_spec *spec;
    const operator_context *context;
    silt_evaluator *arguments, *condition;
    bool *wanted;

    silt_batch input;
    table_call call;
    size_t settled;    /* The rows before this one have been emitted, padded or not. */
    size_t last_cause; /* Of the last row that the function made, which had */
    int64_t ordinal;   /* this number. */
} correlate;

static bool correlate_open(const void *untyped, operator_context *context, void **state, silt_error *err) {
    (void)err;
    const correlate_spec *spec = untyped;
    correlate *self = ARENA_NEW(context->arena, correlate);
    self->spec = spec;
    self->context = context;
    self->arguments = evaluator_new(context->arena, spec->function.args, spec->function.arg_count);
    if (spec->condition)
        self->condition = evaluator_new(context->arena, &spec->condition, 1);
    self->wanted = ARENA_ZEROS(context->arena, bool, spec->function.field_count + 1);
    for (int i = 0; i < spec->produced.count; i++)
        self->wanted[spec->produced.items[i]] = true;
    *state = self;
    return true;
}

static bool correlate_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    correlate *self = state;
    silt_arena *scratch = self->context->scratch;
    silt_column *args = ARENA_ARRAY(scratch, silt_column, self->spec->function.arg_count);
    TRY(evaluator_run(self->arguments, changes, scratch, args, err));
    self->input = *changes;
    self->input.columns = batch_pick(scratch, changes, self->spec->kept);
    self->input.column_count = self->spec->kept.count;
    self->call = (table_call){.binding = &self->spec->function,
                              .args = args,
                              .row_count = changes->row_count,
                              .wanted = self->wanted,
                              .capacity = self->context->batch_rows};
    self->settled = 0;
    self->last_cause = SIZE_MAX;
    return true;
}

static bool number_rows(correlate *self, const table_rows *made, silt_column *out, silt_error *err) {
    *out = column_new(self->context->scratch, &type_int, made->row_count);
    for (size_t i = 0; i < made->row_count; i++) {
        self->ordinal = made->causes[i] == self->last_cause ? self->ordinal + 1 : 1;
        self->last_cause = made->causes[i];
        out->i64[i] = self->ordinal;
    }
    return self->ordinal <= INT32_MAX ||
           silt_fail(err, SILT_OUT_OF_RANGE, self->spec->function.at, "the ordinality does not fit an INT");
}

static silt_column partner_column(silt_arena *scratch, const silt_type *type, const silt_column *made,
                                  join_pairs pairs) {
    silt_column padded = column_repeat(scratch, type, NULL_VALUE, pairs.count);
    for (size_t i = 0; i < pairs.count; i++) {
        if (pairs.partners[i] != NO_PARTNER) {
            padded.nulls[i] = 0;
            column_set(scratch, &padded, pairs.count, i, column_get(made, pairs.partners[i]));
        }
    }
    return padded;
}

/* Without `partners`, the pairs are all the rows that were made. */
static silt_batch assemble(const correlate *self, const table_rows *made, join_pairs pairs) {
    silt_arena *scratch = self->context->scratch;
    const silt_schema *output = &self->context->output;
    silt_batch joined = batch_gather(scratch, &self->input, pairs.causes, pairs.count);
    silt_column *columns = ARENA_ARRAY(scratch, silt_column, output->count);
    memcpy(columns, joined.columns, sizeof *columns * (size_t)joined.column_count);
    for (int c = joined.column_count; c < output->count; c++) {
        const silt_column *column = &made->columns[self->spec->produced.items[c - joined.column_count]];
        columns[c] = pairs.partners ? partner_column(scratch, output->fields[c].type, column, pairs) : *column;
    }
    joined.columns = columns;
    joined.column_count = output->count;
    return joined;
}

static bool select_pairs(const correlate *self, const table_rows *made, join_pairs *pairs, silt_error *err) {
    silt_arena *scratch = self->context->scratch;
    uint32_t *partners = ARENA_ARRAY(scratch, uint32_t, made->row_count);
    if (self->condition && made->row_count > 0) {
        silt_batch joined = assemble(self, made, *pairs);
        TRY(evaluator_select(self->condition, &joined, scratch, partners, &pairs->count, err));
    } else {
        for (uint32_t i = 0; i < made->row_count; i++)
            partners[i] = i;
    }
    pairs->partners = partners;
    for (size_t i = 0; i < pairs->count; i++)
        pairs->causes[i] = made->causes[partners[i]];
    return true;
}

static bool correlate_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    correlate *self = state;
    const table_binding *function = &self->spec->function;
    silt_arena *scratch = self->context->scratch;
    table_rows made = {.columns = ARENA_ZEROS(scratch, silt_column, function->field_count + 1)};
    self->call.scratch = scratch;
    TRY(function->kernel(&self->call, &made, err));
    if (self->call.row < self->call.row_count)
        *flow = FLOW_MORE;
    if (self->wanted[function->field_count])
        TRY(number_rows(self, &made, &made.columns[function->field_count], err));

    join_pairs pairs = {.causes = made.causes, .count = made.row_count};
    if (self->condition || self->spec->is_left_join)
        TRY(select_pairs(self, &made, &pairs, err));
    if (self->spec->is_left_join)
        pairs = pairs_pad(scratch, pairs, &self->settled, self->call.row);
    if (pairs.count > 0)
        *out = assemble(self, &made, pairs);
    return true;
}

const operator_type correlate_operator = {
    .name = "Correlate",
    .is_stateless = true,
    .open = correlate_open,
    .push = correlate_push,
    .pull = correlate_pull,
};
