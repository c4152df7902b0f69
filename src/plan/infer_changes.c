/* plan/infer_changes.c: what each node can emit is derived from the scans up, and what is wanted of it from the sinks
 * down. Deriving once more then gives what it does emit. */
#include "plan/passes.h"
#include "plan/revising.h"

static plan_graph derive_all(const plan_context *context, plan_graph roots) {
    plan_graph graph = plan_graph_of(context, roots);
    for (size_t i = 0; i < graph.count; i++)
        plan_derive(context, graph.items[i]);
    return graph;
}

static void ask_inputs(const plan_context *context, const plan_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        plan_demand asked = {.needs_update_before = true};
        if (node->type->demand)
            node->type->demand(node, i, &asked);
        plan_demand *demand = &node->inputs[i]->demand;
        demand->needs_update_before |= asked.needs_update_before;
        demand->allows_folding &= asked.allows_folding || plan_is_maintained(context); /* A commit is one change. */
    }
}

static plan_graph settle(const plan_context *context, plan_graph roots) {
    plan_graph graph = derive_all(context, roots);
    for (size_t i = 0; i < graph.count; i++)
        graph.items[i]->demand = (plan_demand){.needs_update_before = false, .allows_folding = true};
    for (size_t i = graph.count; i-- > 0;)
        ask_inputs(context, graph.items[i]);
    return derive_all(context, roots);
}

plan_graph plan_infer_changes(const plan_context *context, plan_graph roots) {
    plan_graph graph = derive_all(context, roots);
    for (size_t i = 0; i < graph.count; i++) {
        if (graph.items[i]->type->prepare)
            graph.items[i]->type->prepare(context, graph.items[i]);
    }
    graph = settle(context, roots);
    bool has_changed = false;
    for (size_t i = 0; i < graph.count; i++) {
        if (graph.items[i]->type->refine)
            has_changed |= graph.items[i]->type->refine(context, graph.items[i]);
    }
    return has_changed ? settle(context, roots) : graph;
}
