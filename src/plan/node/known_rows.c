#include "plan/node/known_rows.h"

#include "operator/known_rows.h"
#include "plan/node/scan.h"

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    plan_derive_as_input(node);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)context, (void)node, (void)err;
    out->type = &known_rows_operator;
    lower_by_key(&inputs[0], (silt_column_list){0}, true);
    return true;
}

static const plan_node_type known_rows_node = {
    .name = "KnownRows", .derive = derive, .prune = prune_nothing, .lower = lower};

static bool reaches_change_source(const plan_context *context, plan_node *root) {
    const plan_graph graph = plan_graph_of(context, (plan_graph){.items = &root, .count = 1});
    bool *reaches = ARENA_ZEROS(context->arena, bool, graph.count);
    for (size_t i = 0; i < graph.count; i++) {
        const plan_node *node = graph.items[i];
        reaches[i] = plan_is_connector_scan(node) && plan_updates(node);
        for (int input = 0; node->type->trusts_retractions && input < node->input_count; input++)
            reaches[i] |= reaches[node->inputs[input]->position];
    }
    return reaches[root->position];
}

plan_node *plan_known_rows(const plan_context *context, plan_node *input) {
    if (context->settings->is_batch || !plan_updates(input) || !reaches_change_source(context, input))
        return input;
    return plan_node_over(context, &known_rows_node, input, NULL, 0, NULL, 0);
}
