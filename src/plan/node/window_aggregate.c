#include "plan/node/window_aggregate.h"

#include "plan/explain.h"
#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"
#include "plan/revising.h"

typedef struct {
    window_shape shape;
    plan_grouping grouping;
    bool is_attached;
    late_policy late;
} window_aggregate_detail;

static void derive(const plan_context *context, plan_node *node) {
    window_aggregate_detail *detail = node->detail;
    window_derive(context, node, &detail->shape);
    detail->late = window_late_policy(context, &detail->shape, detail->is_attached);
    if (!detail->late.corrects)
        return;
    const bool is_session = detail->shape.kind == WINDOW_SESSION;
    if (detail->grouping.call_count || (is_session && !detail->is_attached))
        node->changes |= plan_update_changes(node);
    if (is_session || plan_updates(node->inputs[0]))
        node->changes |= CHANGES_DELETE;
    const int count = detail->grouping.key.count - (is_session && detail->is_attached);
    int *key = ARENA_ARRAY(context->arena, int, count + 2);
    for (int i = 0; i < count; i++)
        key[i] = i;
    key[count] = node->width - WINDOW_COLUMN_COUNT + WINDOW_START;
    key[count + 1] = node->width - WINDOW_COLUMN_COUNT + WINDOW_END;
    node->has_key = true;
    node->key = (silt_column_list){key, count + 2};
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    return grouping_push_filter(context, node, &((const window_aggregate_detail *)node->detail)->grouping, condition);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    window_aggregate_detail *detail = node->detail;
    memset(kept + node->width - WINDOW_COLUMN_COUNT, true, WINDOW_COLUMN_COUNT);
    grouping_prune(context, pruner, node, &detail->grouping, kept, &detail->shape.time_column);
}

static bool can_merge(const plan_node *input, const plan_grouping *grouping) {
    for (int i = 0; i < grouping->call_count; i++)
        TRY(aggregate_can_merge(&grouping->calls[i], input->fields));
    return !plan_updates(input);
}

static const operator_type *choose_operator(const plan_node *node) {
    const window_aggregate_detail *detail = node->detail;
    if (detail->is_attached)
        return &window_aggregate_operator;
    if (detail->shape.kind == WINDOW_SESSION)
        return &session_aggregate_operator;
    bool overlaps = detail->shape.size_us > detail->shape.step_us;
    return overlaps && can_merge(node->inputs[0], &detail->grouping) ? &sliced_aggregate_operator
                                                                     : &window_aggregate_operator;
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const window_aggregate_detail *detail = node->detail;
    for (int i = 0; plan_updates(node->inputs[0]) && i < detail->grouping.call_count; i++)
        TRY(aggregate_check_retracts(&detail->grouping.calls[i], err));
    window_spec spec = {
        .window = detail->shape,
        .is_attached = detail->is_attached,
        .late = detail->late,
        .key = detail->grouping.key,
        .calls = detail->grouping.calls,
        .call_count = detail->grouping.call_count,
    };
    out->type = choose_operator(node);
    assert(out->type != &session_aggregate_operator || can_merge(node->inputs[0], &detail->grouping));
    window_lower(context, node, spec, grouping_needs_order(&detail->grouping), out, inputs);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const window_aggregate_detail *detail = node->detail;
    window_explain(&detail->shape, node->inputs[0]->fields, out);
    explain_flag(out, "attached", detail->is_attached);
    explain_flag(out, "sliced", choose_operator(node) == &sliced_aggregate_operator);
    explain_flag(out, "revising", detail->late.corrects);
    explain_horizon(out, detail->late);
    grouping_explain(node, &detail->grouping, out);
}

static const plan_node_type window_aggregate_node = {
    .name = "WindowAggregate",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .lower = lower,
    .explain = explain,
};

static plan_node *aggregate_new(const plan_context *context, plan_node *input, window_aggregate_detail detail) {
    plan_node model = grouping_model(context, &detail.grouping, &input, WINDOW_COLUMN_COUNT);
    window_fields(context->arena, &detail.shape, model.fields + model.width - WINDOW_COLUMN_COUNT);
    model.type = &window_aggregate_node;
    model.detail = &detail;
    return plan_node_new(context, model, sizeof detail);
}

/* Windows that never close are keys like any others. */
static plan_node *group_by_window(const plan_context *context, plan_node *input, window_shape shape,
                                  plan_grouping grouping) {
    const silt_expr *time = plan_column(context, input, shape.time_column);
    const silt_expr *has_time;
    silt_error err;
    if (!expr_call(&context->env, "IS NOT NULL", &time, 1, input->at, &has_time, &err))
        silt_die("%s", err.message);
    input = plan_filter(context, input, (plan_exprs){.items = &has_time, .count = 1});
    plan_node *windows =
        plan_window(context, input, shape, shape.kind == WINDOW_SESSION ? grouping.key : (silt_column_list){0});

    const int key_count = grouping.key.count;
    const int width = key_count + grouping.call_count + WINDOW_COLUMN_COUNT;
    int *key = ARENA_ARRAY(context->arena, int, key_count + WINDOW_COLUMN_COUNT);
    for (int i = 0; i < key_count + WINDOW_COLUMN_COUNT; i++)
        key[i] = i < key_count ? grouping.key.items[i] : input->width + i - key_count;
    grouping.key = (silt_column_list){key, key_count + WINDOW_COLUMN_COUNT};
    int *outputs = ARENA_ARRAY(context->arena, int, width);
    for (int i = 0; i < width; i++) {
        const bool is_call = i >= key_count && i < key_count + grouping.call_count;
        outputs[i] = i < key_count ? i : i + (is_call ? WINDOW_COLUMN_COUNT : -grouping.call_count);
    }
    return plan_pick(context, plan_group_aggregate(context, windows, grouping), (silt_column_list){outputs, width});
}

plan_node *plan_window_aggregate(const plan_context *context, plan_node *input, window_shape shape,
                                 plan_grouping grouping) {
    if (shape.has_no_clock)
        return group_by_window(context, input, shape, grouping);
    if (shape.kind != WINDOW_SESSION || can_merge(input, &grouping))
        return aggregate_new(context, input, (window_aggregate_detail){shape, grouping, false});
    /* The sessions keep their rows, which are aggregated when they close. */
    plan_node *sessions = plan_window(context, input, shape, grouping.key);
    return plan_attached_aggregate(context, sessions, shape, input->width + WINDOW_START, input->width + WINDOW_END,
                                   grouping);
}

plan_node *plan_attached_aggregate(const plan_context *context, plan_node *input, window_shape shape, int start_column,
                                   int end_column, plan_grouping grouping) {
    shape.time_column = end_column;
    if (shape.kind != WINDOW_SESSION)
        return aggregate_new(context, input, (window_aggregate_detail){shape, grouping, true});

    /* A session's start does not follow from its end, so it joins the key. */
    const int key_count = grouping.key.count;
    int *key = ARENA_ARRAY(context->arena, int, key_count + 1);
    for (int i = 0; i <= key_count; i++)
        key[i] = i < key_count ? grouping.key.items[i] : start_column;
    grouping.key = (silt_column_list){key, key_count + 1};
    plan_node *node = aggregate_new(context, input, (window_aggregate_detail){shape, grouping, true});
    int *others = ARENA_ARRAY(context->arena, int, node->width - 1);
    for (int i = 0; i < node->width - 1; i++)
        others[i] = i + (i >= key_count);
    return plan_pick(context, node, (silt_column_list){others, node->width - 1});
}

bool plan_is_window_aggregate(const plan_node *node) {
    return node->type == &window_aggregate_node;
}
