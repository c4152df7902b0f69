/* plan/prune_columns.c: removes the columns that nothing reads, from the sinks down.
 * Each consumer gets a calc that picks exactly the columns it asked for. It can then renumber itself at once, although
 * its input may keep more columns, for other consumers or for its own needs. */
#include "plan/node/calc.h"
#include "plan/passes.h"

typedef VECTOR(plan_calc *) picker_list;

struct plan_pruner {
    const plan_context *context;
    picker_list *pickers; /* For each node, by position. */
};

const int *prune_input(plan_pruner *pruner, plan_node *node, int input, const bool *needed) {
    silt_arena *arena = pruner->context->arena;
    plan_node *source = node->inputs[input];
    silt_column_list picked = columns_keep(arena, columns_range(arena, 0, source->width), needed);
    node->inputs[input] = plan_pick(pruner->context, source, picked);
    ARENA_PUSH(arena, &pruner->pickers[source->position], plan_as_calc(node->inputs[input]));
    return columns_compaction(arena, needed, source->width);
}

void prune_nothing(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    (void)context;
    memset(kept, true, (size_t)node->width);
    prune_input(pruner, node, 0, kept);
}

bool prune_if_unread(plan_pruner *pruner, plan_node *node, bool *kept) {
    /* Its consumers were chosen for rows that never update, so it has to stay, with something to compute. */
    if (plan_updates(node->inputs[0]) && !plan_updates(node)) {
        const int first = node->inputs[0]->width;
        kept[first] |= !memchr(kept + first, true, (size_t)(node->width - first));
    }
    for (int i = node->inputs[0]->width; i < node->width; i++) {
        if (kept[i])
            return false;
    }
    prune_input(pruner, node, 0, kept);
    const plan_node *identity = plan_filter(pruner->context, node->inputs[0], (plan_exprs){0});
    node->type = identity->type;
    node->detail = identity->detail;
    return true;
}

static void prune_node(plan_pruner *pruner, plan_node *node) {
    silt_arena *arena = pruner->context->arena;
    picker_list pickers = pruner->pickers[node->position];
    bool *kept = ARENA_ZEROS(arena, bool, node->width);
    for (size_t i = 0; i < pickers.count; i++)
        exprs_mark_columns(pickers.items[i]->outputs, kept);
    node->type->prune(pruner->context, pruner, node, kept);

    const int *map = columns_compaction(arena, kept, node->width);
    for (size_t i = 0; i < pickers.count; i++)
        pickers.items[i]->outputs = exprs_renumber(arena, pickers.items[i]->outputs, map);
    int width = 0;
    for (int i = 0; i < node->width; i++) {
        if (kept[i])
            node->fields[width++] = node->fields[i];
    }
    node->width = width;
}

void plan_prune_columns(const plan_context *context, plan_graph roots) {
    plan_graph graph = plan_graph_of(context, roots);
    plan_pruner pruner = {context, ARENA_ZEROS(context->arena, picker_list, graph.count)};
    for (size_t i = graph.count; i-- > 0;)
        prune_node(&pruner, graph.items[i]);
    graph = plan_graph_of(context, roots);
    for (size_t i = 0; i < graph.count; i++)
        plan_derive(context, graph.items[i]);
}
