/* plan/sizes.c: choices that need the sizes of the inputs, which are known for stored tables. */
#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"
#include "plan/node/join.h"
#include "plan/node/sort.h"
#include "plan/node/stored_scan.h"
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

static bool can_sort_by_key(const plan_node *node) {
    TRY(node->width > 0);
    /* Two doubles can be different groups, and yet sort as equals. */
    for (int i = 0; i < MAX(node->key.count, 1); i++)
        TRY(!type_is_nested(node->fields[i].type) && (i == node->key.count || !type_is_floating(node->fields[i].type)));
    return true;
}

/* Groups come in the order of their first rows. For a large table that costs more to keep than the groups do to sort,
 * and would depend on what has been compacted. */
static void sort_groups(const plan_context *context, plan_node *sink) {
    plan_node *above = sink;
    while (plan_as_calc(above->inputs[0]) || plan_is_sort(above->inputs[0]))
        above = above->inputs[0];
    plan_node *groups = above->inputs[0];
    if (plan_is_group_aggregate(groups) && groups->has_key && can_sort_by_key(groups) && groups->reads_large_table)
        above->inputs[0] = plan_sort_by_key(context, groups);
}

static void take_turns(const plan_context *context, plan_graph roots) {
    bool *is_visited = ARENA_ZEROS(context->arena, bool, plan_graph_of(context, roots).count);
    int count = 0;
    for (size_t i = 0; i < roots.count; i++)
        number_scans(roots.items[i], is_visited, &count);
}

void plan_use_sizes(const plan_context *context, plan_graph roots) {
    if (!context->has_sizes)
        return;
    plan_graph graph = plan_graph_of(context, roots);
    bool has_join = false;
    for (size_t i = 0; i < graph.count; i++)
        has_join |= plan_as_regular_join(graph.items[i]) != NULL;
    for (size_t i = 0; i < graph.count; i++) {
        plan_node *node = graph.items[i];
        node->reads_large_table = plan_is_large_scan(node);
        for (int input = 0; input < node->input_count; input++)
            node->reads_large_table |= node->inputs[input]->reads_large_table;
        if (plan_as_regular_join(node))
            plan_size_join(context, node);
        plan_derive(context, node);
        node->row_estimate = has_join ? estimate(context, node) : 0;
    }
    for (size_t i = 0; i < roots.count; i++)
        sort_groups(context, roots.items[i]);
    if (has_join)
        take_turns(context, roots);
}
