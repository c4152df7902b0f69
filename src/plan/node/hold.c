#include "plan/node/hold.h"

#include "operator/sort.h"
#include "plan/ordering.h"
#include "plan/revising.h"

typedef struct {
    sort_spec spec;
    silt_column_list key;
} hold_detail;

bool hold_can_order(const plan_context *context, const plan_node *input, sort_keys order) {
    TRY(plan_corrects(context) && order.count);
    const sort_key lead = order.items[0];
    return input->times[lead.column] == TIME_EVENT && !lead.is_descending &&
           input->fields[lead.column].type->storage == STORAGE_I64;
}

/* The halves of an update go each by its own time, so they are a delete and an insert, in either order. */
static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    plan_derive_as_input(node);
    ((hold_detail *)node->detail)->spec.table = node->table;
    if (plan_updates(node)) {
        node->changes = CHANGES_INSERT | CHANGES_DELETE;
        node->has_key = false;
        node->key = (silt_column_list){0};
    }
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    hold_detail *detail = node->detail;
    ordering_mark(detail->spec.order, kept);
    columns_mark(detail->key, kept);
    const int *map = prune_input(pruner, node, 0, kept);
    detail->spec.order = ordering_renumber(context->arena, detail->spec.order, map);
    detail->key = columns_renumber(context->arena, detail->key, map);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)err;
    const hold_detail *detail = node->detail;
    out->type = &time_sort_operator;
    out->spec = &detail->spec;
    out->reads_watermarks = true;
    lower_paced(context, node, (pacer_spec){PACE_BY_TIME, detail->spec.order.items[0].column}, out);
    lower_by_key(&inputs[0], detail->key, true);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const hold_detail *detail = node->detail;
    explain_columns(out, "key", detail->key, node->fields);
    explain_ordering(out, "order", detail->spec.order, node->fields);
    explain_horizon(out, detail->spec.late);
}

static const plan_node_type hold_node = {
    .name = "Hold",
    .trusts_retractions = true,
    .derive = derive,
    .prune = prune,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_hold(const plan_context *context, plan_node *input, silt_column_list key, sort_keys order) {
    hold_detail detail = {{order, .late = plan_late_policy(context)}, key};
    return plan_node_over(context, &hold_node, input, &detail, sizeof detail, NULL, 0);
}

bool plan_hold_input(const plan_context *context, plan_node *node, silt_column_list key, sort_keys order) {
    TRY(hold_can_order(context, node->inputs[0], order));
    TRY(!node->demand.allows_folding || policy_has_horizon(plan_late_policy(context)));
    order.count = key.count ? 1 : order.count; /* Key groups can be merged only by time and arrival. */
    node->inputs[0] = plan_hold(context, node->inputs[0], key, order);
    return true;
}
