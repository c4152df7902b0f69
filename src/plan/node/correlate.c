#include "plan/node/correlate.h"

#include "operator/correlate.h"
#include "plan/explain.h"

typedef struct {
    correlate_spec spec; /* Without its arguments and its condition. */
    plan_exprs args, condition;
} correlate_detail;

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    silt_column_list kept = ((const correlate_detail *)node->detail)->spec.kept;
    for (int i = 0; i < kept.count; i++)
        node->times[i] = node->inputs[0]->times[kept.items[i]];
    node->changes = node->inputs[0]->changes;
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    silt_column_list kept = ((const correlate_detail *)node->detail)->spec.kept;
    TRY(expr_reads_within(condition, 0, kept.count));
    plan_filter_input(context, node, 0, expr_renumber(context->arena, condition, kept.items));
    return true;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    silt_arena *arena = context->arena;
    correlate_detail *detail = node->detail;
    correlate_spec *spec = &detail->spec;
    exprs_mark_columns(detail->condition, kept);
    detail->condition = exprs_renumber(arena, detail->condition, columns_compaction(arena, kept, node->width));
    spec->produced = columns_keep(arena, spec->produced, kept + spec->kept.count);
    spec->kept = columns_keep(arena, spec->kept, kept);

    bool *needed = ARENA_ZEROS(arena, bool, node->inputs[0]->width);
    columns_mark(spec->kept, needed);
    exprs_mark_columns(detail->args, needed);
    const int *map = prune_input(pruner, node, 0, needed);
    spec->kept = columns_renumber(arena, spec->kept, map);
    detail->args = exprs_renumber(arena, detail->args, map);
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)input;
    asked->allows_folding = node->demand.allows_folding;
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)inputs;
    const correlate_detail *detail = node->detail;
    correlate_spec spec = detail->spec;
    if (spec.function.is_volatile && plan_updates(node)) {
        return silt_fail(err, SILT_UNSUPPORTED, spec.function.at,
                         "%s may give other rows each time, so it cannot be applied to updating rows",
                         spec.function.name);
    }
    TRY(lower_check_repeatable(node, detail->args, err));
    TRY(lower_check_repeatable(node, detail->condition, err));
    TRY(exprs_conjunction(&context->env, detail->condition, &spec.condition, err));
    spec.function.args = detail->args.items;
    out->type = &correlate_operator;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const correlate_detail *detail = node->detail;
    explain_flag(out, "left", detail->spec.is_left_join);
    buffer_puts(explain_attribute(out, "function"), detail->spec.function.name);
    explain_outputs(out, "of", detail->args, node->inputs[0]->fields, NULL);
    explain_columns(out, "keep", detail->spec.kept, node->inputs[0]->fields);
    explain_filter(out, "on", detail->condition, node->fields);
}

static const plan_node_type correlate_node = {
    .name = "Correlate",
    .trusts_retractions = true,
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .demand = demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_correlate(const plan_context *context, plan_node *input, const table_binding *function,
                          const silt_field *fields, int width, plan_exprs condition, bool is_left_join) {
    correlate_detail detail = {.spec = {.function = *function, .is_left_join = is_left_join}, .condition = condition};
    detail.spec.kept = columns_range(context->arena, 0, input->width);
    detail.spec.produced = columns_range(context->arena, 0, width - input->width);
    for (int i = 0; i < function->arg_count; i++)
        ARENA_PUSH(context->arena, &detail.args, function->args[i]);
    plan_node model = {.type = &correlate_node, .detail = &detail, .at = function->at, .inputs = &input};
    model.input_count = 1;
    model.fields = arena_copy(context->arena, fields, sizeof *fields * (size_t)width);
    model.width = width;
    return plan_node_new(context, model, sizeof detail);
}
