#include "plan/node/rank.h"

#include "plan/node/calc.h"
#include "plan/node/deduplicate.h"
#include "plan/node/over.h"
#include "plan/node/window.h"
#include "plan/ordering.h"

/* A ranking that no filter limits is a call with OVER like any other. */
static plan_over_window as_window(const plan_context *context, const plan_ranking *ranking) {
    over_call *call = ARENA_NEW(context->arena, over_call);
    *call = (over_call){.analytic = analytic_find("ROW_NUMBER"), .call = {.type = &type_bigint, .filter = -1}};
    return (plan_over_window){ranking->partition, ordering_of(context->arena, ranking->order, ranking->directions),
                              call, 1};
}

static void derive(const plan_context *context, plan_node *node) {
    plan_over_window window = as_window(context, node->detail);
    over_derive(context, node, &window);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    if (prune_if_unread(pruner, node, kept))
        return;
    plan_ranking *ranking = node->detail;
    columns_mark(ranking->partition, kept);
    columns_mark(ranking->order, kept);
    const int *map = prune_input(pruner, node, 0, kept);
    ranking->partition = columns_renumber(context->arena, ranking->partition, map);
    ranking->order = columns_renumber(context->arena, ranking->order, map);
}

/* On a stream such a rank is emitted once, when its window closes, which plain deduplication does not do. */
static bool ranks_within_windows(const plan_context *context, const plan_node *rank) {
    silt_column_list partition = ((const plan_ranking *)rank->detail)->partition;
    bool is_key[WINDOW_COLUMN_COUNT] = {0};
    for (int i = 0; i < partition.count; i++) {
        window_column which;
        if (plan_trace_window(rank->inputs[0], partition.items[i], &which))
            is_key[which] = true;
    }
    return is_key[WINDOW_START] && is_key[WINDOW_END] && !context->settings->is_batch;
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)err;
    plan_over_window window = as_window(context, node->detail);
    over_lower(context, node, &window, out, inputs);
    return true;
}

static const plan_node_type rank_node = {.name = "Rank", .derive = derive, .prune = prune, .lower = lower};

plan_node *plan_rank(const plan_context *context, plan_node *input, plan_ranking ranking, silt_span at) {
    silt_field number = {"row_number", &type_bigint};
    plan_node *node = plan_node_over(context, &rank_node, input, &ranking, sizeof ranking, &number, 1);
    node->at = at;
    return node;
}

static plan_node *keep_first_rows(const plan_context *context, const plan_node *rank, int64_t last) {
    const plan_ranking *ranking = rank->detail;
    plan_node *input = rank->inputs[0];
    if (last != 1 || ranking->order.count != 1 || input->times[ranking->order.items[0]] == TIME_NONE ||
        plan_updates(input) || ranks_within_windows(context, rank))
        return NULL;
    plan_node *node = plan_deduplicate(context, input, ranking->partition, ranking->order.items[0],
                                       ranking->directions[0].is_descending);
    const silt_expr *one = expr_constant(context->arena, &type_bigint, (silt_value){.i64 = 1}, rank->at);
    plan_materialize(context, &node, (plan_exprs){.items = &one, .count = 1});
    return node;
}

plan_node *plan_limit_rank(const plan_context *context, plan_node *node, int column, int64_t last) {
    const plan_node *rank = plan_trace(node, &column);
    if (rank->type != &rank_node || column != rank->width - 1)
        return NULL;
    plan_node *replacement = keep_first_rows(context, rank, last);
    return replacement ? plan_graft(context, node, rank, replacement, -1) : NULL;
}
