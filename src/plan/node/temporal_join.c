#include "plan/node/temporal_join.h"

#include "operator/temporal_join.h"

enum { PROBE, VERSIONS };

static void derive(const plan_context *context, plan_node *node) {
    silt_column_list kept = ((const plan_probe_join *)node->detail)->sides[PROBE].kept;
    for (int i = 0; i < kept.count; i++)
        node->times[i] = node->inputs[PROBE]->times[kept.items[i]];
    node->changes = plan_corrects(context) ? CHANGES_ALL : node->inputs[PROBE]->changes;
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)node;
    if (input == VERSIONS)
        *asked = (plan_demand){.needs_update_before = false, .allows_folding = false};
}

static int64_t horizon_us(const plan_context *context, bool probe_retracts) {
    const plan_settings *settings = context->settings;
    bool keeps_all = probe_retracts || settings->is_batch || settings->corrects_late;
    return keeps_all || settings->horizon_us >= 0 ? plan_horizon_us(context) : PLAN_DEFAULT_HORIZON_US;
}

static temporal_side side_of(const plan_node *node, int input) {
    const plan_probe_join *join = node->detail;
    return (temporal_side){join->sides[input].key, join->sides[input].time_column, join->sides[input].kept,
                           node->inputs[input]->table};
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const plan_probe_join *join = node->detail;
    temporal_join_spec spec = {
        .probe = side_of(node, PROBE),
        .versions = side_of(node, VERSIONS),
        .corrects = plan_corrects(context),
        .is_left_join = join->is_left_join,
        .probe_retracts = plan_updates(node->inputs[PROBE]),
    };
    spec.versions_go_first = strcmp(spec.versions.table, spec.probe.table) < 0;
    spec.horizon_us = horizon_us(context, spec.probe_retracts);
    TRY(lower_check_repeatable(node->inputs[PROBE], join->condition, err));
    TRY(exprs_conjunction(&context->env, join->condition, &spec.condition, err));
    out->type = &temporal_join_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    out->reads_watermarks = true;
    lower_by_key(&inputs[PROBE], spec.probe.key, spec.probe_retracts);
    lower_by_key(&inputs[VERSIONS], spec.versions.key, true);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    probe_join_explain(node, "version key", "version keep", out);
}

static const plan_node_type temporal_join_node = {
    .name = "TemporalJoin",
    .derive = derive,
    .push_filter = probe_join_push_filter,
    .prune = probe_join_prune,
    .demand = demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_temporal_join(const plan_context *context, plan_node *probe, plan_node *versions, plan_probe_join join,
                              silt_span at) {
    plan_node *inputs[] = {probe, versions};
    plan_node model = {.type = &temporal_join_node, .detail = &join, .at = at, .inputs = inputs, .input_count = 2};
    model.fields =
        ARENA_ARRAY(context->arena, silt_field, join.sides[PROBE].kept.count + join.sides[VERSIONS].kept.count);
    for (int side = PROBE; side <= VERSIONS; side++) {
        for (int i = 0; i < join.sides[side].kept.count; i++)
            model.fields[model.width++] = inputs[side]->fields[join.sides[side].kept.items[i]];
    }
    return plan_node_new(context, model, sizeof join);
}
