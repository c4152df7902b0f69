#include "plan/node/group_aggregate.h"

#include "operator/group_aggregate.h"
#include "plan/explain.h"
#include "plan/node/aggregate_split.h"
#include "plan/revising.h"

typedef struct {
    plan_grouping grouping;
    aggregate_emission emission;
    bool is_partial;        /* Each key group has a share of every group's rows, */
    silt_column_list route; /* chosen by these columns, or in any way if there are none. */
    bool is_split;          /* Its input is partial results, which are replaced but never removed. */
} aggregate_detail;

static bool holds_empty_row(const plan_context *context, const aggregate_detail *detail) {
    return plan_keeps_totals(context) && !detail->grouping.key.count && !detail->is_partial &&
           !detail->grouping.is_final;
}

static void derive(const plan_context *context, plan_node *node) {
    aggregate_detail *detail = node->detail;
    node->has_key = !detail->is_partial;
    node->key = columns_range(context->arena, 0, detail->grouping.key.count);
    for (int i = 0; i < node->key.count; i++) {
        const plan_window_role role = node->inputs[0]->windows[detail->grouping.key.items[i]];
        if (role.shape && role.shape->has_no_clock)
            node->windows[i] = role;
    }
    if (context->settings->is_batch || detail->grouping.is_final) {
        detail->emission = EMIT_FINAL;
        return;
    }
    if (detail->grouping.call_count)
        node->changes |= plan_update_changes(node);
    if (plan_updates(node->inputs[0]) && !detail->is_split && !holds_empty_row(context, detail))
        node->changes |= CHANGES_DELETE;
    detail->emission = plan_updates(node) && node->demand.allows_folding ? EMIT_FOLDED : EMIT_EVERY_CHANGE;
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    return grouping_push_filter(context, node, &((const aggregate_detail *)node->detail)->grouping, condition);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    grouping_prune(context, pruner, node, &((aggregate_detail *)node->detail)->grouping, kept, NULL);
}

/* Folding changes the order in which rows arrive, but not the rows that are left. */
static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)input;
    const aggregate_detail *detail = node->detail;
    if (!grouping_needs_order(&detail->grouping))
        asked->allows_folding = node->demand.allows_folding || detail->emission == EMIT_FINAL;
}

static bool refine(const plan_context *context, plan_node *node) {
    aggregate_detail *detail = node->detail;
    TRY(detail->emission != EMIT_EVERY_CHANGE && !node->ttl_us);
    plan_node *partials = grouping_split(context, node->inputs[0], &detail->grouping);
    TRY(partials);
    node->inputs[0] = partials;
    detail->is_split = true;
    return true;
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const aggregate_detail *detail = node->detail;
    for (int i = 0; plan_updates(node->inputs[0]) && i < detail->grouping.call_count; i++)
        TRY(aggregate_check_retracts(&detail->grouping.calls[i], err));
    group_aggregate_spec spec = {
        .key = detail->grouping.key,
        .calls = detail->grouping.calls,
        .call_count = detail->grouping.call_count,
        .input_retracts = plan_updates(node->inputs[0]),
        .emits_update_before = node->changes & CHANGES_UPDATE_BEFORE,
        .holds_empty_row = holds_empty_row(context, detail),
        .emission = detail->emission,
    };
    out->type = &group_aggregate_operator;
    out->needs_clock = spec.holds_empty_row && node->is_unbounded; /* So that there is a step before any row comes. */
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    lower_by_key(&inputs[0], detail->is_partial ? detail->route : spec.key, grouping_needs_order(&detail->grouping));
    if (detail->is_partial && !detail->route.count)
        inputs[0].route = ROUTE_SPREAD;
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const aggregate_detail *detail = node->detail;
    grouping_explain(node, &detail->grouping, out);
    explain_flag(out, "partial", detail->is_partial);
    explain_columns(out, "by", detail->route, node->inputs[0]->fields);
    explain_flag(out, "folded", detail->emission == EMIT_FOLDED);
    explain_flag(out, "final", detail->emission == EMIT_FINAL);
}

static const plan_node_type group_aggregate_node = {
    .name = "GroupAggregate",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .demand = demand,
    .refine = refine,
    .lower = lower,
    .explain = explain,
};

static plan_node *new_aggregate(const plan_context *context, plan_node *input, aggregate_detail detail) {
    plan_node model = grouping_model(context, &detail.grouping, &input, 0);
    model.type = &group_aggregate_node;
    model.detail = &detail;
    return plan_node_new(context, model, sizeof detail);
}

plan_node *plan_group_aggregate(const plan_context *context, plan_node *input, plan_grouping grouping) {
    return new_aggregate(context, input, (aggregate_detail){.grouping = grouping});
}

plan_node *plan_partial_aggregate(const plan_context *context, plan_node *input, plan_grouping grouping,
                                  silt_column_list route) {
    return new_aggregate(context, input, (aggregate_detail){.grouping = grouping, .is_partial = true, .route = route});
}

bool plan_is_group_aggregate(const plan_node *node) {
    return node->type == &group_aggregate_node;
}
