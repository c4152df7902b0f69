#include "plan/node/window_aggregate.h"

typedef struct {
    window_shape shape;
    plan_grouping grouping;
} window_aggregate_detail;

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    const window_aggregate_detail *detail = node->detail;
    window_derive(node, &detail->shape);
    node->times[node->width - WINDOW_COLUMN_COUNT + WINDOW_TIME] =
        detail->shape.is_processing_time ? TIME_PROCESSING : TIME_EVENT;
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    return grouping_push_filter(context, node, &((const window_aggregate_detail *)node->detail)->grouping, condition);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    window_aggregate_detail *detail = node->detail;
    memset(kept + node->width - WINDOW_COLUMN_COUNT, true, WINDOW_COLUMN_COUNT);
    grouping_prune(context, pruner, node, &detail->grouping, kept, &detail->shape.time_column);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const window_aggregate_detail *detail = node->detail;
    window_aggregate_spec spec = {
        .window = detail->shape,
        .key = detail->grouping.key,
        .calls = detail->grouping.calls,
        .call_count = detail->grouping.call_count,
        .input_retracts = plan_updates(node->inputs[0]),
        .table = node->table,
    };
    if (spec.input_retracts && spec.window.is_processing_time) {
        return silt_fail(err, SILT_UNSUPPORTED, node->at,
                         "a processing-time window over updating rows is not supported yet");
    }
    out->type = &window_aggregate_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    out->reads_watermarks = !spec.window.is_processing_time;
    out->needs_clock = spec.window.is_processing_time;
    lower_by_key(&inputs[0], spec.key, grouping_needs_order(&detail->grouping));
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const window_aggregate_detail *detail = node->detail;
    window_explain(&detail->shape, node->inputs[0]->fields, out);
    grouping_explain(node, &detail->grouping, out);
}

static const plan_node_type window_aggregate_node = {
    .name = "WindowAggregate",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_window_aggregate(const plan_context *context, plan_node *input, window_shape shape,
                                 plan_grouping grouping) {
    window_aggregate_detail detail = {shape, grouping};
    plan_node model = grouping_model(context, &grouping, &input, WINDOW_COLUMN_COUNT);
    window_fields(context->arena, input->fields[shape.time_column].type,
                  model.fields + model.width - WINDOW_COLUMN_COUNT);
    model.type = &window_aggregate_node;
    model.detail = &detail;
    return plan_node_new(context, model, sizeof detail);
}

bool plan_is_window_aggregate(const plan_node *node) {
    return node->type == &window_aggregate_node;
}
