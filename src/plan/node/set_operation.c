#include "plan/node/set_operation.h"

#include "plan/explain.h"

static plan_node *node_over_all(const plan_context *context, const plan_node_type *type, plan_node **inputs,
                                int input_count, set_operation_spec spec) {
    plan_node model = {.type = type, .detail = &spec, .inputs = inputs, .input_count = input_count};
    model.fields = inputs[0]->fields;
    model.width = inputs[0]->width;
    return plan_node_new(context, model, sizeof spec);
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    for (int i = 0; i < node->input_count; i++)
        plan_filter_input(context, node, i, condition);
    return true;
}

static void prune_inputs(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    (void)context;
    for (int i = 0; i < node->input_count; i++)
        prune_input(pruner, node, i, kept);
}

static void pass_folding(const plan_node *node, int input, plan_demand *asked) {
    (void)input;
    asked->allows_folding = node->demand.allows_folding;
}

static bool roles_match(plan_window_role a, plan_window_role b) {
    return a.shape && b.shape && a.which == b.which && window_shapes_match(a.shape, b.shape);
}

static void derive_union(const plan_context *context, plan_node *node) {
    (void)context;
    memcpy(node->times, node->inputs[0]->times, sizeof(plan_time) * (size_t)node->width);
    memcpy(node->windows, node->inputs[0]->windows, sizeof(plan_window_role) * (size_t)node->width);
    for (int i = 0; i < node->input_count; i++) {
        const plan_node *input = node->inputs[i];
        node->changes |= input->changes;
        for (int c = 0; c < node->width; c++) {
            if (input->times[c] != node->times[c])
                node->times[c] = TIME_NONE;
            if (!roles_match(input->windows[c], node->windows[c]))
                node->windows[c] = (plan_window_role){0};
        }
    }
}

/* A retraction must not overtake its row, so both go the same way. */
static bool lower_union(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                        silt_error *err) {
    (void)err;
    out->type = &union_operator;
    for (int i = 0; i < node->input_count; i++) {
        const plan_node *input = node->inputs[i];
        bool has_key = input->has_key && input->key.count;
        if (plan_updates(input))
            lower_by_key(&inputs[i], has_key ? input->key : columns_range(context->arena, 0, node->width), false);
        else
            inputs[i].route = ROUTE_SPREAD;
    }
    return true;
}

static const plan_node_type union_node = {
    .name = "Union",
    .trusts_retractions = true,
    .derive = derive_union,
    .push_filter = push_filter,
    .takes_fallible_filters = true,
    .prune = prune_inputs,
    .demand = pass_folding,
    .lower = lower_union,
};

plan_node *plan_union_all(const plan_context *context, plan_node **inputs, int input_count) {
    return node_over_all(context, &union_node, inputs, input_count, (set_operation_spec){.is_all = true});
}

static void derive_comparison(const plan_context *context, plan_node *node) {
    const set_operation_spec *spec = node->detail;
    if (spec->is_except || plan_updates(node->inputs[0]) || plan_updates(node->inputs[1]))
        node->changes |= CHANGES_DELETE;
    node->has_key = !spec->is_all;
    if (node->has_key)
        node->key = columns_range(context->arena, 0, node->width);
}

static void prune_comparison(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    memset(kept, true, (size_t)node->width);
    prune_inputs(context, pruner, node, kept);
}

static bool lower_comparison(const plan_context *context, const plan_node *node, dataflow_node *out,
                             dataflow_input *inputs, silt_error *err) {
    (void)err;
    out->type = &set_operation_operator;
    out->spec = node->detail;
    for (int i = 0; i < node->input_count; i++)
        lower_by_key(&inputs[i], columns_range(context->arena, 0, node->width), false);
    return true;
}

static void explain_comparison(const plan_node *node, plan_explainer *out) {
    explain_flag(out, "all", ((const set_operation_spec *)node->detail)->is_all);
}

#define COMPARISON_NODE(title)                                                                                         \
    {                                                                                                                  \
        .name = (title), .derive = derive_comparison, .push_filter = push_filter, .prune = prune_comparison,           \
        .demand = pass_folding, .lower = lower_comparison, .explain = explain_comparison,                              \
    }

static const plan_node_type intersect_node = COMPARISON_NODE("Intersect");
static const plan_node_type except_node = COMPARISON_NODE("Except");

plan_node *plan_set_operation(const plan_context *context, plan_node *left, plan_node *right, set_operation_spec spec) {
    return node_over_all(context, spec.is_except ? &except_node : &intersect_node, (plan_node *[]){left, right}, 2,
                         spec);
}
