/* plan/push_filters.c: moves each condition as near to its source as it can go. */
#include "plan/node/calc.h"
#include "plan/passes.h"

/* A condition that can fail may rely on those before it to keep rows away, so it never overtakes one. */
static void push_from(const plan_context *context, plan_node *node) {
    plan_calc *calc = plan_as_calc(node);
    plan_node *input = calc ? node->inputs[0] : NULL;
    if (!input || input->consumer_count > 1 || !input->type->push_filter)
        return;
    plan_exprs stays = {0};
    for (size_t i = 0; i < calc->filter.count; i++) {
        const silt_expr *condition = calc->filter.items[i];
        bool may_move = !condition->is_volatile &&
                        (!expr_can_fail(condition) || (!stays.count && input->type->takes_fallible_filters));
        if (!may_move || !input->type->push_filter(context, input, condition))
            ARENA_PUSH(context->arena, &stays, condition);
    }
    calc->filter = stays;
}

void plan_filter_input(const plan_context *context, plan_node *node, int input, const silt_expr *condition) {
    node->inputs[input] = plan_filter(context, node->inputs[input], (plan_exprs){.items = &condition, .count = 1});
    push_from(context, node->inputs[input]);
}

bool plan_filter_by_key(const plan_context *context, plan_node *node, silt_column_list key,
                        const silt_expr *condition) {
    TRY(expr_reads_only(condition, key));
    plan_filter_input(context, node, 0, condition);
    return true;
}

void plan_push_filters(const plan_context *context, plan_graph roots) {
    plan_graph graph = plan_graph_of(context, roots);
    for (size_t i = graph.count; i-- > 0;)
        push_from(context, graph.items[i]);
}
