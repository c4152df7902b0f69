/* plan/lower.c: one node of the dataflow for each node of the plan. */
#include "plan/passes.h"

bool lower_check_repeatable(const plan_node *node, plan_exprs exprs, silt_error *err) {
    const silt_expr *culprit = exprs_find_volatile(exprs);
    if (!culprit || !plan_updates(node))
        return true;
    error_set(err, SILT_UNSUPPORTED, culprit->at, "a clock or a random value cannot be used here on rows that update");
    return silt_hint(err, "A retraction would get another value than its row did. Compute it in a subquery, or in a "
                          "computed column of a table that has a PRIMARY KEY.");
}

/* A row and its retraction may lie in two files of a change source, and then meet in the right order only if that is
 * asked for. From the first keyed operator on they come from one key group, whose order is always kept. */
static bool order_source_retractions(const plan_node *node, const dataflow_node *lowered, dataflow_input *inputs,
                                     const bool *retracts_as_read) {
    if (lowered->kind == DATAFLOW_SCAN)
        return plan_updates(node);
    bool passes_them_on = false;
    for (int i = 0; i < node->input_count; i++) {
        if (!retracts_as_read[node->inputs[i]->position])
            continue;
        if (inputs[i].route == ROUTE_BY_KEY)
            inputs[i].needs_order = true;
        else
            passes_them_on = true;
    }
    return passes_them_on;
}

bool plan_lower(const plan_context *context, plan_graph graph, silt_dataflow *out, silt_error *err) {
    const dataflow_node **nodes = ARENA_ARRAY(context->arena, const dataflow_node *, graph.count);
    bool *retracts_as_read = ARENA_ZEROS(context->arena, bool, graph.count);
    for (size_t i = 0; i < graph.count; i++) {
        const plan_node *node = graph.items[i];
        dataflow_input *inputs = ARENA_ZEROS(context->arena, dataflow_input, node->input_count);
        for (int input = 0; input < node->input_count; input++)
            inputs[input].node = nodes[node->inputs[input]->position];
        dataflow_node *lowered = ARENA_NEW(context->arena, dataflow_node);
        lowered->kind = DATAFLOW_OPERATOR;
        lowered->id = (int)i;
        lowered->origin = node;
        lowered->schema = (silt_schema){node->fields, node->width};
        lowered->ttl_us = context->settings->is_batch ? 0 : node->ttl_us;
        lowered->inputs = inputs;
        lowered->input_count = node->input_count;
        TRY(node->type->lower(context, node, lowered, inputs, err));
        retracts_as_read[i] = order_source_retractions(node, lowered, inputs, retracts_as_read);
        nodes[i] = lowered;
    }
    *out = (silt_dataflow){nodes, (int)graph.count};
    return true;
}
