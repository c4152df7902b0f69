/* plan/sized_joins.c: joins of inputs whose sizes are known, as those of stored tables are. The smaller side is read
 * first, so that the other need not be kept, or is used to look the other's rows up. */
#include "plan/node/join.h"
#include "plan/passes.h"

/* Each scan gets its turn after those of the sides that are to be read before it. */
static void number_scans(plan_node *node, bool *is_visited, int *count) {
    if (is_visited[node->position])
        return;
    is_visited[node->position] = true;
    if (!node->input_count)
        node->read_turn = ++*count;
    int first = plan_join_first_side(node);
    for (int i = 0; i < node->input_count; i++)
        number_scans(node->inputs[first == JOIN_RIGHT_SIDE ? !i : i], is_visited, count);
}

static uint64_t estimate(const plan_context *context, const plan_node *node) {
    if (node->type->estimate)
        return node->type->estimate(context, node);
    uint64_t sum = 0;
    for (int i = 0; i < node->input_count; i++)
        sum += node->inputs[i]->row_estimate;
    return node->has_key && !node->key.count ? 1 : MIN(sum, PLAN_MOST_ROWS);
}

void plan_size_joins(const plan_context *context, plan_graph roots) {
    if (!context->has_sizes)
        return;
    plan_graph graph = plan_graph_of(context, roots);
    bool has_join = false;
    for (size_t i = 0; i < graph.count; i++)
        has_join |= plan_as_regular_join(graph.items[i]) != NULL;
    if (!has_join)
        return;
    for (size_t i = 0; i < graph.count; i++) {
        plan_node *node = graph.items[i];
        if (plan_as_regular_join(node))
            plan_size_join(context, node);
        plan_derive(context, node);
        node->row_estimate = estimate(context, node);
    }
    bool *is_visited = ARENA_ZEROS(context->arena, bool, plan_graph_of(context, roots).count);
    int count = 0;
    for (size_t i = 0; i < roots.count; i++)
        number_scans(roots.items[i], is_visited, &count);
}
