#include "plan/node/expand.h"

#include "operator/expand.h"
#include "plan/explain.h"

typedef struct {
    plan_exprs *projections;
    int count;
} expand_detail;

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    node->changes = node->inputs[0]->changes;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    expand_detail *expand = node->detail;
    bool *needed = ARENA_ZEROS(context->arena, bool, node->inputs[0]->width);
    for (int i = 0; i < expand->count; i++) {
        expand->projections[i] = exprs_keep(context->arena, expand->projections[i], kept);
        exprs_mark_columns(expand->projections[i], needed);
    }
    const int *map = prune_input(pruner, node, 0, needed);
    for (int i = 0; i < expand->count; i++)
        expand->projections[i] = exprs_renumber(context->arena, expand->projections[i], map);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)inputs;
    (void)err;
    const expand_detail *expand = node->detail;
    const silt_expr *const **projections = ARENA_ARRAY(context->arena, const silt_expr *const *, expand->count);
    for (int i = 0; i < expand->count; i++)
        projections[i] = expand->projections[i].items;
    expand_spec spec = {projections, expand->count};
    out->type = &expand_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const expand_detail *expand = node->detail;
    for (int i = 0; i < expand->count; i++)
        explain_outputs(out, "row", expand->projections[i], node->inputs[0]->fields, NULL);
}

static const plan_node_type expand_node = {
    .name = "Expand",
    .trusts_retractions = true,
    .derive = derive,
    .prune = prune,
    .demand = plan_pass_demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_expand(const plan_context *context, plan_node *input, plan_exprs *projections, int count,
                       silt_field *fields) {
    expand_detail detail = {projections, count};
    plan_node model = {.type = &expand_node, .detail = &detail, .inputs = &input, .input_count = 1};
    model.fields = fields;
    model.width = (int)projections[0].count;
    return plan_node_new(context, model, sizeof detail);
}
