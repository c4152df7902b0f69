#include "plan/node/rank.h"

#include "plan/node/calc.h"
#include "plan/node/deduplicate.h"
#include "plan/node/over.h"
#include "plan/node/rank_range.h"
#include "plan/node/top_n.h"
#include "plan/ordering.h"
#include "plan/revising.h"

/* A ranking that no filter limits is a call with OVER like any other. */
static plan_over_window as_window(const plan_context *context, const plan_ranking *ranking) {
    over_call *call = ARENA_NEW(context->arena, over_call);
    *call = (over_call){.analytic = ranking->function, .call = {.type = &type_bigint, .filter = -1}};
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
    columns_mark(plan_tie_key(context, node), kept);
    const int *map = prune_input(pruner, node, 0, kept);
    ranking->partition = columns_renumber(context->arena, ranking->partition, map);
    ranking->order = columns_renumber(context->arena, ranking->order, map);
}

static void prepare(const plan_context *context, plan_node *node) {
    plan_over_window window = as_window(context, node->detail);
    over_prepare(context, node, &window);
}

static bool refine(const plan_context *context, plan_node *node) {
    plan_over_window window = as_window(context, node->detail);
    return over_refine(context, node, &window);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)err;
    plan_over_window window = as_window(context, node->detail);
    over_lower(context, node, &window, out, inputs);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const plan_ranking *ranking = node->detail;
    buffer_puts(explain_attribute(out, "compute"), ranking->function->name);
    explain_columns(out, "key", ranking->partition, node->fields);
    explain_columns(out, "order", ranking->order, node->fields);
}

/* The kind of time attribute that is all of the ranking's order, if its rows are inserts. */
static plan_time time_of_order(const plan_node *rank) {
    const plan_ranking *ranking = rank->detail;
    const plan_node *input = rank->inputs[0];
    if (ranking->function->id != ANALYTIC_ROW_NUMBER || ranking->order.count != 1 || plan_updates(input))
        return TIME_NONE;
    return input->times[ranking->order.items[0]];
}

static plan_node *deduplicate(const plan_context *context, const plan_node *rank) {
    const plan_ranking *ranking = rank->detail;
    plan_node *node = plan_deduplicate(context, rank->inputs[0], ranking->partition, ranking->order.items[0],
                                       ranking->directions[0].is_descending);
    const silt_expr *one = expr_constant(context->arena, &type_bigint, (silt_value){.i64 = 1}, rank->at);
    plan_materialize(context, &node, (plan_exprs){.items = &one, .count = 1});
    return node;
}

/* What gives the rows of `rank` that are in a range, with the same columns. NULL if the range has no end. */
static plan_node *keep_range(const plan_context *context, const plan_node *rank, rank_range *range) {
    const plan_ranking *ranking = rank->detail;
    if (range->last == TOP_NO_END)
        return NULL;
    if (range->last < range->first)
        *range = (rank_range){.first = 1, .last = 1};
    const plan_time time = time_of_order(rank);
    const bool deduplicates = time != TIME_NONE && range->last == 1;
    if (deduplicates && !top_n_is_windowed(context, rank->inputs[0], ranking->partition))
        return deduplicate(context, rank);

    const analytic_id id = ranking->function->id;
    top_n_spec spec = {
        .partition = ranking->partition,
        .function = id == ANALYTIC_ROW_NUMBER ? TOP_ROW_NUMBER
                    : id == ANALYTIC_RANK     ? TOP_RANK
                                              : TOP_DENSE_RANK,
        .first = (uint64_t)range->first,
        .last = (uint64_t)range->last,
        .later_wins_ties = (deduplicates || time == TIME_PROCESSING) && ranking->directions[0].is_descending,
        .emits_number = true,
    };
    /* The clock only stands in for the order of arrival. */
    if (time != TIME_PROCESSING)
        spec.order = ordering_of(context->arena, ranking->order, ranking->directions);
    return plan_top_n(context, rank->inputs[0], spec);
}

/* For a limit that was written beyond a join or a union, where the binder could not see the ranking. */
static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    rank_range range;
    if (!rank_range_of(condition, &range) || range.column != node->width - 1)
        return plan_filter_by_key(context, node, ((const plan_ranking *)node->detail)->partition, condition);
    plan_node *limited = keep_range(context, node, &range);
    /* The nodes above were chosen for inserts, if this one gave them. */
    TRY(limited && (plan_updates(node) || !plan_updates(limited)));
    const plan_node *identity = plan_filter(context, limited, (plan_exprs){0});
    node->type = identity->type;
    node->detail = identity->detail;
    node->inputs[0] = limited;
    return range.is_exact;
}

static const plan_node_type rank_node = {
    .name = "Rank",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .prepare = prepare,
    .refine = refine,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_rank(const plan_context *context, plan_node *input, plan_ranking ranking, silt_span at) {
    silt_field number = {"rank", &type_bigint};
    plan_node *node = plan_node_over(context, &rank_node, input, &ranking, sizeof ranking, &number, 1);
    node->at = at;
    return node;
}

bool plan_limit_rank(const plan_context *context, plan_node **node, const silt_expr *condition) {
    rank_range range;
    TRY(rank_range_of(condition, &range) && range.column < (*node)->width);
    const plan_node *rank = plan_trace(*node, &range.column);
    TRY(rank->type == &rank_node && range.column == rank->width - 1);
    plan_node *limited = keep_range(context, rank, &range);
    TRY(limited);
    *node = plan_graft(context, *node, rank, limited, -1);
    return range.is_exact;
}
