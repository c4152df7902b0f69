#include "plan/node/repeat.h"

typedef struct {
    operator_context *context;
    const silt_batch *input;
    size_t row;
    int64_t copies; /* Of that row, so far. */
} repeater;

static bool open_repeater(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)spec;
    (void)err;
    *self = arena_copy(context->arena, &(repeater){.context = context}, sizeof(repeater));
    return true;
}

static bool push_rows(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    (void)err;
    repeater *state = self;
    *state = (repeater){.context = state->context, .input = changes};
    return true;
}

static bool pull_copies(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    repeater *state = self;
    const silt_batch *input = state->input;
    if (!input)
        return true;
    const int64_t *wanted = input->columns[input->column_count - 1].i64;
    uint32_t *rows = ARENA_ARRAY(state->context->scratch, uint32_t, state->context->batch_rows);
    size_t count = 0;
    while (state->row < input->row_count && count < state->context->batch_rows) {
        if (state->copies < wanted[state->row]) {
            rows[count++] = (uint32_t)state->row;
            state->copies++;
        } else {
            state->row++;
            state->copies = 0;
        }
    }
    *out = batch_gather(state->context->scratch, input, rows, count);
    out->column_count--;
    if (state->row < input->row_count)
        *flow = FLOW_MORE;
    else
        state->input = NULL;
    return true;
}

static const operator_type repeat_operator = {
    .name = "Repeat",
    .is_stateless = true,
    .open = open_repeater,
    .push = push_rows,
    .pull = pull_copies,
};

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    node->changes = node->inputs[0]->changes;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    bool *needed = ARENA_ARRAY(context->arena, bool, node->width + 1);
    memcpy(needed, kept, (size_t)node->width);
    needed[node->width] = true;
    prune_input(pruner, node, 0, needed);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)context;
    (void)node;
    (void)inputs;
    (void)err;
    out->type = &repeat_operator;
    return true;
}

static const plan_node_type repeat_node = {.name = "Repeat", .derive = derive, .prune = prune, .lower = lower};

plan_node *plan_repeat(const plan_context *context, plan_node *input) {
    plan_node model = {.type = &repeat_node, .inputs = &input, .input_count = 1};
    model.fields = input->fields;
    model.width = input->width - 1;
    return plan_node_new(context, model, 0);
}
