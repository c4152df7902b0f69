#include "plan/node/temporal_join.h"

#include "plan/explain.h"
#include "plan/node/join_side.h"

enum { PROBE, VERSIONS };

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    silt_column_list kept = ((const plan_temporal *)node->detail)->sides[PROBE].kept;
    for (int i = 0; i < kept.count; i++)
        node->times[i] = node->inputs[PROBE]->times[kept.items[i]];
    node->changes = node->inputs[PROBE]->changes;
}

/* A condition on the versions stays here: an older version must not stand in for one that fails it. */
static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    silt_column_list kept = ((const plan_temporal *)node->detail)->sides[PROBE].kept;
    TRY(expr_reads_within(condition, 0, kept.count));
    plan_filter_input(context, node, PROBE, expr_renumber(context->arena, condition, kept.items));
    return true;
}

static void prune_side(const plan_context *context, plan_pruner *pruner, plan_node *node, int input, const bool *kept) {
    temporal_side *side = &((plan_temporal *)node->detail)->sides[input];
    prune_join_input(context, pruner, node, input, kept, &side->kept, &side->key, &side->time_column);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    plan_temporal *join = node->detail;
    exprs_mark_columns(join->condition, kept);
    join->condition =
        exprs_renumber(context->arena, join->condition, columns_compaction(context->arena, kept, node->width));
    prune_side(context, pruner, node, VERSIONS, kept + join->sides[PROBE].kept.count);
    prune_side(context, pruner, node, PROBE, kept);
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)node;
    if (input == VERSIONS)
        *asked = (plan_demand){.needs_update_before = false, .allows_folding = false};
}

static int64_t horizon_us(const plan_settings *settings, bool probe_retracts) {
    if (settings->horizon_us >= 0)
        return settings->horizon_us;
    return probe_retracts || settings->is_batch ? INT64_MAX : PLAN_DEFAULT_HORIZON_US;
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const plan_temporal *join = node->detail;
    temporal_join_spec spec = {
        .probe = join->sides[PROBE],
        .versions = join->sides[VERSIONS],
        .is_left_join = join->is_left_join,
        .probe_retracts = plan_updates(node->inputs[PROBE]),
    };
    spec.probe.table = node->inputs[PROBE]->table;
    spec.versions.table = node->inputs[VERSIONS]->table;
    spec.versions_go_first = strcmp(spec.versions.table, spec.probe.table) < 0;
    spec.horizon_us = horizon_us(context->settings, spec.probe_retracts);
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
    const plan_temporal *join = node->detail;
    const silt_field *probe = node->inputs[PROBE]->fields;
    const silt_field *versions = node->inputs[VERSIONS]->fields;
    explain_flag(out, join->is_left_join ? "left" : "inner", true);
    explain_columns(out, "key", join->sides[PROBE].key, probe);
    buffer_puts(explain_attribute(out, "as of"), probe[join->sides[PROBE].time_column].name);
    explain_columns(out, "keep", join->sides[PROBE].kept, probe);
    explain_columns(out, "version key", join->sides[VERSIONS].key, versions);
    explain_columns(out, "version keep", join->sides[VERSIONS].kept, versions);
    explain_filter(out, "on", join->condition, node->fields);
}

static const plan_node_type temporal_join_node = {
    .name = "TemporalJoin",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .demand = demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_temporal_join(const plan_context *context, plan_node *probe, plan_node *versions, plan_temporal join,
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
