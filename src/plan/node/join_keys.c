/* plan/node/join_keys.c: finds the equalities in a join's condition. */
#include "plan/node/join.h"

static const silt_expr *shifted(silt_arena *arena, const silt_expr *expr, int first, int end) {
    return expr_renumber(arena, expr, columns_range(arena, -first, end).items);
}

static bool reads_a_column(const silt_expr *expr) {
    return !expr_reads_within(expr, 0, 0);
}

static bool as_key(const plan_context *context, const plan_join *join, const silt_expr *condition, plan_join_key *key) {
    int split = join->inputs[0]->width;
    int end = split + join->inputs[1]->width;
    key->matches_nulls = expr_is_call(condition, "IS NOT DISTINCT FROM");
    TRY((key->matches_nulls || expr_is_call(condition, "=")) && !condition->is_volatile);
    bool is_flipped = !expr_reads_within(condition->args[0], 0, split);
    const silt_expr *left = condition->args[is_flipped];
    const silt_expr *right = condition->args[!is_flipped];
    TRY(reads_a_column(left) && expr_reads_within(left, 0, split));
    TRY(reads_a_column(right) && expr_reads_within(right, split, end));

    const silt_type *type = type_common(context->arena, left->type, right->type);
    TRY(type);
    if (type_is_string(type) && !type_equal(left->type, right->type))
        type = &type_string; /* A longer CHAR would pad. */
    silt_error ignored = {0};
    right = shifted(context->arena, right, split, end);
    return expr_cast(&context->env, left, type, CAST_EXPLICIT, left->at, &key->sides[0], &ignored) &&
           expr_cast(&context->env, right, type, CAST_EXPLICIT, right->at, &key->sides[1], &ignored);
}

plan_join plan_join_of(const plan_context *context, join_kind kind, plan_node *left, plan_node *right,
                       plan_exprs conjuncts, silt_span at) {
    plan_join join = {.kind = kind, .inputs = {left, right}, .at = at};
    for (size_t i = 0; i < conjuncts.count; i++) {
        plan_join_key key;
        if (as_key(context, &join, conjuncts.items[i], &key))
            ARENA_PUSH(context->arena, &join.keys, key);
        else
            ARENA_PUSH(context->arena, &join.residual, conjuncts.items[i]);
    }
    return join;
}
