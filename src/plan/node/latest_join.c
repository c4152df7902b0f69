#include "plan/node/latest_join.h"

#include "operator/latest_join.h"
#include "plan/node/calc.h"
#include "plan/node/join_range.h"
#include "plan/node/join_side.h"

enum { PROBE, TABLE };

typedef struct {
    plan_probe_join join;
    const bool *matches_nulls;
} latest_detail;

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    const plan_node *probe = node->inputs[PROBE];
    silt_column_list kept = ((const plan_probe_join *)node->detail)->sides[PROBE].kept;
    for (int i = 0; i < kept.count; i++) {
        node->times[i] = probe->times[kept.items[i]];
        node->windows[i] = probe->windows[kept.items[i]];
    }
    node->changes = probe->changes;
    node->is_unbounded = probe->is_unbounded;
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)node;
    asked->allows_folding = input == TABLE;
}

static latest_side side_of(const plan_node *node, int input) {
    const plan_probe_join *join = node->detail;
    return (latest_side){join->sides[input].key, join->sides[input].kept, plan_updates(node->inputs[input])};
}

/* A table that goes on changing cannot be sorted once, so its periods are searched by the range join. */
static bool lower_by_range(const plan_context *context, const plan_node *node, const latest_join_spec *latest,
                           dataflow_node *out, silt_error *err) {
    const latest_side *sides[] = {&latest->probe, &latest->table};
    range_join_spec *spec = ARENA_NEW(context->arena, range_join_spec);
    spec->join = (regular_join_spec){latest->is_left_join ? JOIN_LEFT : JOIN_INNER, .first_side = TABLE};
    spec->join.matches_nulls = latest->matches_nulls;
    spec->looks_up = true;
    int *places = ARENA_ARRAY(context->arena, int, node->width);
    for (int side = PROBE, column = 0; side <= TABLE; side++) {
        spec->join.sides[side] = (regular_join_side){sides[side]->key, sides[side]->kept, sides[side]->retracts};
        for (int i = 0; i < sides[side]->kept.count; i++)
            places[column++] = side * node->inputs[PROBE]->width + sides[side]->kept.items[i];
    }
    const plan_exprs condition =
        exprs_renumber(context->arena, ((const plan_probe_join *)node->detail)->condition, places);
    const join_range range = join_range_find(condition, node->inputs[PROBE]->width, TABLE);
    spec->bounds[PROBE] = (range_bounds){range.earliest, range.latest};
    spec->bounds[TABLE] = (range_bounds){range.start, range.end};
    out->type = &range_join_operator;
    out->spec = spec;
    return exprs_conjunction(&context->env, condition, &spec->join.condition, err);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    const plan_probe_join *join = node->detail;
    latest_join_spec spec = {.probe = side_of(node, PROBE), .table = side_of(node, TABLE)};
    spec.matches_nulls = ((const latest_detail *)node->detail)->matches_nulls;
    spec.is_left_join = join->is_left_join;
    spec.table_goes_on = node->inputs[TABLE]->is_unbounded;
    const join_range range = join_range_find(join->condition, spec.probe.kept.count, TABLE);
    if (!spec.table_goes_on)
        spec.range = range;
    if (spec.range.is_set) {
        spec.range.latest = spec.probe.kept.items[spec.range.latest];
        spec.range.earliest = spec.probe.kept.items[spec.range.earliest];
    }
    if (spec.range.second.is_set) {
        spec.range.second.latest = spec.probe.kept.items[spec.range.second.latest];
        spec.range.second.earliest = spec.probe.kept.items[spec.range.second.earliest];
    }
    TRY(lower_check_repeatable(node->inputs[PROBE], join->condition, err));
    TRY(exprs_conjunction(&context->env, join->condition, &spec.condition, err));
    out->type = &latest_join_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    lower_by_key(&inputs[PROBE], spec.probe.key, false);
    /* Rows that are only added are found in the order in which they came. */
    lower_by_key(&inputs[TABLE], spec.table.key, !spec.table.retracts && !node->inputs[TABLE]->has_key);
    inputs[TABLE].is_loaded_first = true;
    const bool has_points = range.is_set && range.earliest == range.latest;
    if (has_points && spec.table_goes_on && !spec.probe.retracts && !exprs_find_volatile(join->condition))
        return lower_by_range(context, node, &spec, out, err);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    probe_join_explain(node, "table key", "table keep", out);
}

static const plan_node_type latest_join_node = {
    .name = "LatestJoin",
    .derive = derive,
    .push_filter = probe_join_push_filter,
    .prune = probe_join_prune,
    .demand = demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_latest_join(const plan_context *context, plan_join join) {
    silt_arena *arena = context->arena;
    latest_detail detail = {{.is_left_join = join.kind == JOIN_LEFT, .condition = join.residual}};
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
        detail.join.sides[side].time_column = -1;
        detail.join.sides[side].kept = columns_range(arena, 0, input->width);
        detail.join.sides[side].key = plan_materialize(context, &join.inputs[side], keys);
    }
    return plan_node_new(context, model, sizeof detail);
}
