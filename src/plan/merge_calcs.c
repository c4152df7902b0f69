/* plan/merge_calcs.c: makes one calc of two in a row, and removes those that do nothing. */
#include "plan/node/calc.h"
#include "plan/passes.h"

/* Leaves room for the AND around a filter's conditions. */
enum { MAX_MERGED_DEPTH = EXPR_MAX_DEPTH - 2 };

static bool does_nothing(const plan_node *node) {
    const plan_calc *calc = plan_as_calc(node);
    if (!calc || calc->filter.count || node->width != node->inputs[0]->width)
        return false;
    for (int i = 0; i < node->width; i++) {
        if (calc->outputs.items[i]->kind != EXPR_COLUMN || calc->outputs.items[i]->column != i)
            return false;
    }
    return true;
}

static void skip_idle_calcs(plan_graph graph) {
    for (size_t i = 0; i < graph.count; i++) {
        plan_node *node = graph.items[i];
        for (int input = 0; input < node->input_count; input++) {
            if (does_nothing(node->inputs[input]))
                node->inputs[input] = node->inputs[input]->inputs[0];
        }
    }
}

/* Whether `lower`'s outputs can take the place of the columns, with none that takes work computed twice. */
static bool can_inline(const silt_expr *expr, int depth, const plan_calc *lower, bool *is_inlined) {
    for (int i = 0; i < expr->arg_count; i++)
        TRY(can_inline(expr->args[i], depth + 1, lower, is_inlined));
    if (expr->kind != EXPR_COLUMN)
        return true;
    const silt_expr *output = lower->outputs.items[expr->column];
    bool is_repeated = is_inlined[expr->column];
    is_inlined[expr->column] = true;
    return depth + output->depth <= MAX_MERGED_DEPTH && (!is_repeated || expr_is_trivial(output));
}

static bool can_merge(silt_arena *arena, const plan_calc *upper, const plan_calc *lower) {
    bool *is_inlined = ARENA_ZEROS(arena, bool, lower->outputs.count);
    for (size_t i = 0; i < upper->filter.count; i++)
        TRY(can_inline(upper->filter.items[i], 0, lower, is_inlined));
    for (size_t i = 0; i < upper->outputs.count; i++)
        TRY(can_inline(upper->outputs.items[i], 0, lower, is_inlined));
    return true;
}

static void absorb_input(const plan_context *context, plan_node *node) {
    silt_arena *arena = context->arena;
    plan_calc *upper = plan_as_calc(node);
    const plan_calc *lower = upper ? plan_as_calc(node->inputs[0]) : NULL;
    if (!lower || node->inputs[0]->consumer_count > 1 || !can_merge(arena, upper, lower))
        return;
    plan_calc merged = {.filter = lower->filter};
    for (size_t i = 0; i < upper->filter.count; i++)
        exprs_add_conjuncts(arena, &merged.filter,
                            expr_substitute(arena, upper->filter.items[i], lower->outputs.items));
    for (size_t i = 0; i < upper->outputs.count; i++)
        ARENA_PUSH(arena, &merged.outputs, expr_substitute(arena, upper->outputs.items[i], lower->outputs.items));
    *upper = merged;
    node->inputs[0] = node->inputs[0]->inputs[0];
}

void plan_merge_calcs(const plan_context *context, plan_graph roots) {
    skip_idle_calcs(plan_graph_of(context, roots));
    plan_graph graph = plan_graph_of(context, roots);
    for (size_t i = 0; i < graph.count; i++)
        absorb_input(context, graph.items[i]);
    skip_idle_calcs(graph);
}
