#include "plan/node/latest_join.h"

#include "operator/latest_join.h"
#include "plan/explain.h"
#include "plan/node/calc.h"
#include "plan/node/join_range.h"
#include "plan/node/join_side.h"

enum { PROBE, TABLE };

typedef struct {
    latest_side sides[2];
    plan_exprs condition; /* On the joined row. */
    const bool *matches_nulls;
    bool is_left_join;
} latest_detail;

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    const plan_node *probe = node->inputs[PROBE];
    silt_column_list kept = ((const latest_detail *)node->detail)->sides[PROBE].kept;
    for (int i = 0; i < kept.count; i++) {
        node->times[i] = probe->times[kept.items[i]];
        node->windows[i] = probe->windows[kept.items[i]];
    }
    node->changes = probe->changes;
    node->is_unbounded = probe->is_unbounded;
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    silt_column_list kept = ((const latest_detail *)node->detail)->sides[PROBE].kept;
    TRY(expr_reads_within(condition, 0, kept.count));
    plan_filter_input(context, node, PROBE, expr_renumber(context->arena, condition, kept.items));
    return true;
}

static void prune_side(const plan_context *context, plan_pruner *pruner, plan_node *node, int input, const bool *kept) {
    latest_side *side = &((latest_detail *)node->detail)->sides[input];
    prune_join_input(context, pruner, node, input, kept, &side->kept, &side->key, NULL);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    latest_detail *join = node->detail;
    exprs_mark_columns(join->condition, kept);
    join->condition =
        exprs_renumber(context->arena, join->condition, columns_compaction(context->arena, kept, node->width));
    prune_side(context, pruner, node, TABLE, kept + join->sides[PROBE].kept.count);
    prune_side(context, pruner, node, PROBE, kept);
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)node;
    asked->allows_folding = input == TABLE;
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const latest_detail *join = node->detail;
    latest_join_spec spec = {.probe = join->sides[PROBE], .table = join->sides[TABLE]};
    spec.matches_nulls = join->matches_nulls;
    spec.is_left_join = join->is_left_join;
    spec.probe.retracts = plan_updates(node->inputs[PROBE]);
    spec.table.retracts = plan_updates(node->inputs[TABLE]);
    spec.table_goes_on = node->inputs[TABLE]->is_unbounded;
    if (!spec.table_goes_on)
        spec.range = join_range_find(join->condition, spec.probe.kept.count, TABLE);
    if (spec.range.is_set) {
        spec.range.latest = spec.probe.kept.items[spec.range.latest];
        spec.range.earliest = spec.probe.kept.items[spec.range.earliest];
    }
    TRY(lower_check_repeatable(node->inputs[PROBE], join->condition, err));
    TRY(exprs_conjunction(&context->env, join->condition, &spec.condition, err));
    out->type = &latest_join_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    lower_by_key(&inputs[PROBE], spec.probe.key, false);
    /* Rows that are only added are found in the order in which they came. */
    lower_by_key(&inputs[TABLE], spec.table.key, !spec.table.retracts && !node->inputs[TABLE]->has_key);
    inputs[TABLE].is_loaded_first = true;
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const latest_detail *join = node->detail;
    explain_flag(out, join->is_left_join ? "left" : "inner", true);
    explain_columns(out, "key", join->sides[PROBE].key, node->inputs[PROBE]->fields);
    explain_columns(out, "keep", join->sides[PROBE].kept, node->inputs[PROBE]->fields);
    explain_columns(out, "table key", join->sides[TABLE].key, node->inputs[TABLE]->fields);
    explain_columns(out, "table keep", join->sides[TABLE].kept, node->inputs[TABLE]->fields);
    explain_filter(out, "on", join->condition, node->fields);
}

static const plan_node_type latest_join_node = {
    .name = "LatestJoin",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .demand = demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_latest_join(const plan_context *context, plan_join join) {
    silt_arena *arena = context->arena;
    latest_detail detail = {.is_left_join = join.kind == JOIN_LEFT, .condition = join.residual};
    plan_node model = {.type = &latest_join_node, .detail = &detail, .at = join.at, .inputs = join.inputs};
    model.input_count = 2;
    model.fields = ARENA_ARRAY(arena, silt_field, join.inputs[PROBE]->width + join.inputs[TABLE]->width);
    bool *matches_nulls = ARENA_ARRAY(arena, bool, join.keys.count);
    detail.matches_nulls = matches_nulls;
    for (int side = PROBE; side <= TABLE; side++) {
        const plan_node *input = join.inputs[side];
        for (int c = 0; c < input->width; c++)
            model.fields[model.width++] = input->fields[c];
        plan_exprs keys = {0};
        for (size_t k = 0; k < join.keys.count; k++) {
            ARENA_PUSH(arena, &keys, join.keys.items[k].sides[side]);
            matches_nulls[k] = join.keys.items[k].matches_nulls;
        }
        detail.sides[side].kept = columns_range(arena, 0, input->width);
        detail.sides[side].key = plan_materialize(context, &join.inputs[side], keys);
    }
    return plan_node_new(context, model, sizeof detail);
}
