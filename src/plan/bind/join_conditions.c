/* plan/bind/join_conditions.c: puts each condition of ON and WHERE where it does most good. This is done while binding,
 * because it decides which operators there are, and so which columns are time attributes. */
#include "plan/bind/join.h"

#include "plan/node/calc.h"

/* One that can fail stays with the rows that it was written for. */
static bool may_go_below(const silt_expr *condition) {
    return !condition->is_volatile && !expr_can_fail(condition);
}

/* A condition on one side's key holds for its partners too. NULL if it reads any other column. */
static const silt_expr *for_partners(silt_arena *arena, const plan_join *join, int side, const silt_expr *condition) {
    int *partners = ARENA_ARRAY(arena, int, join->inputs[side]->width);
    for (int i = 0; i < join->inputs[side]->width; i++)
        partners[i] = -1;
    for (size_t k = 0; k < join->keys.count; k++) {
        const silt_expr *const *pair = join->keys.items[k].sides;
        if (pair[0]->kind == EXPR_COLUMN && pair[1]->kind == EXPR_COLUMN)
            partners[pair[side]->column] = pair[!side]->column;
    }
    return expr_renumber(arena, condition, partners);
}

/* Gives the inputs that take them their own conjuncts, and returns the rest. */
static plan_exprs filter_inputs(silt_binder *binder, plan_exprs conjuncts, const bool takes[2], plan_join *join) {
    plan_node **inputs = join->inputs;
    const int split = inputs[0]->width;
    plan_exprs own[2] = {0};
    plan_exprs rest = {0};
    for (size_t i = 0; i < conjuncts.count; i++) {
        const silt_expr *condition = conjuncts.items[i];
        bool moves = may_go_below(condition);
        if (moves && takes[0] && expr_reads_within(condition, 0, split))
            ARENA_PUSH(binder->arena, &own[0], condition);
        else if (moves && takes[1] && expr_reads_within(condition, split, split + inputs[1]->width))
            ARENA_PUSH(binder->arena, &own[1], expr_shift(binder->arena, condition, split, -split));
        else
            ARENA_PUSH(binder->arena, &rest, condition);
    }
    const size_t written[] = {own[0].count, own[1].count};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < written[side] && !join_keeps_unmatched(join->kind, !side); i++) {
            const silt_expr *implied = for_partners(binder->arena, join, side, own[side].items[i]);
            if (implied)
                exprs_intern(binder->arena, &own[!side], implied);
        }
    }
    for (int side = 0; side < 2; side++)
        bind_filter_all(binder, own[side], &inputs[side]);
    return rest;
}

plan_node *bind_join_on(silt_binder *binder, join_kind kind, plan_node *left, plan_node *right, plan_exprs conjuncts,
                        silt_span at) {
    bool takes[] = {!join_keeps_unmatched(kind, JOIN_LEFT_SIDE), !join_keeps_unmatched(kind, JOIN_RIGHT_SIDE)};
    plan_join join = plan_join_of(&binder->plan, kind, left, right, exprs_factor_out(&binder->plan.env, conjuncts), at);
    conjuncts = filter_inputs(binder, join.conjuncts, takes, &join);
    return bind_join_node(binder, plan_join_of(&binder->plan, kind, join.inputs[0], join.inputs[1], conjuncts, at));
}

static bool is_any_call(const silt_expr *expr, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (expr_is_call(expr, names[i]))
            return true;
    }
    return false;
}

/* Whether it is sure to be NULL when the columns from `first` to `end` are. */
static bool is_null_with(const silt_expr *expr, int first, int end) {
    static const char *const strict[] = {"=", "<>", "<",   "<=",   ">",    ">=",    "+",     "-",    "*",
                                         "/", "%",  "NOT", "LIKE", "CAST", "FIELD", "UPPER", "LOWER"};
    if (expr->kind == EXPR_COLUMN)
        return expr->column >= first && expr->column < end;
    if (expr_is_call(expr, "IN"))
        return is_null_with(expr->args[0], first, end);
    TRY(is_any_call(expr, strict, COUNT_OF(strict)));
    for (int i = 0; i < expr->arg_count; i++) {
        if (is_null_with(expr->args[i], first, end))
            return true;
    }
    return false;
}

/* Whether it cannot be TRUE when those columns are NULL. */
static bool rejects_padding(const silt_expr *condition, int first, int end) {
    static const char *const tests[] = {"IS NOT NULL", "IS TRUE", "IS FALSE"};
    if (is_any_call(condition, tests, COUNT_OF(tests)))
        return is_null_with(condition->args[0], first, end);
    bool is_and = expr_is_call(condition, "AND");
    if (!is_and && !expr_is_call(condition, "OR"))
        return is_null_with(condition, first, end);
    for (int i = 0; i < condition->arg_count; i++) {
        if (rejects_padding(condition->args[i], first, end) == is_and)
            return is_and;
    }
    return !is_and;
}

/* An outer join need not make the padded rows that WHERE would remove. */
static join_kind narrow_kind(const plan_join *join, plan_exprs conjuncts) {
    if (!join_emits_pairs(join->kind) || join->is_single)
        return join->kind;
    const int split = join->inputs[0]->width;
    bool keeps_left = join_pads(join->kind, JOIN_LEFT_SIDE);
    bool keeps_right = join_pads(join->kind, JOIN_RIGHT_SIDE);
    for (size_t i = 0; i < conjuncts.count; i++) {
        keeps_left &= !rejects_padding(conjuncts.items[i], split, split + join->inputs[1]->width);
        keeps_right &= !rejects_padding(conjuncts.items[i], 0, split);
    }
    if (keeps_left)
        return keeps_right ? JOIN_FULL : JOIN_LEFT;
    return keeps_right ? JOIN_RIGHT : JOIN_INNER;
}

static plan_exprs filter_join(silt_binder *binder, plan_exprs conjuncts, plan_node **node) {
    plan_join join = *plan_as_regular_join(*node);
    join_kind kind = narrow_kind(&join, conjuncts);
    if (kind != JOIN_INNER) {
        bool takes[] = {!join_pads(kind, JOIN_RIGHT_SIDE), kind == JOIN_RIGHT};
        plan_exprs rest = filter_inputs(binder, conjuncts, takes, &join);
        if (kind != join.kind)
            *node = bind_join_on(binder, kind, join.inputs[0], join.inputs[1], join.conjuncts, join.at);
        else if (rest.count < conjuncts.count)
            *node = bind_join_node(binder, join);
        return rest;
    }
    plan_exprs all = exprs_copy(binder->arena, join.conjuncts);
    plan_exprs rest = {0};
    for (size_t i = 0; i < conjuncts.count; i++) {
        const silt_expr *condition = conjuncts.items[i];
        bool stays = condition->is_volatile || (rest.count && !may_go_below(condition));
        ARENA_PUSH(binder->arena, stays ? &rest : &all, condition);
    }
    *node = bind_join_in_order(binder, join.inputs[0], join.inputs[1], all, join.at);
    return rest;
}

static bool reads_plain_outputs(const plan_calc *calc, const silt_expr *expr) {
    for (int i = 0; i < expr->arg_count; i++)
        TRY(reads_plain_outputs(calc, expr->args[i]));
    return expr->kind != EXPR_COLUMN || expr_is_trivial(calc->outputs.items[expr->column]);
}

/* The condition over the columns of `bottom`, which is under calcs. NULL if it cannot be moved there. */
static const silt_expr *below_calcs(silt_arena *arena, const silt_expr *condition, const plan_node *node,
                                    const plan_node *bottom) {
    for (; node != bottom; node = node->inputs[0]) {
        const plan_calc *calc = plan_as_calc(node);
        if (!reads_plain_outputs(calc, condition) || (calc->filter.count && !may_go_below(condition)))
            return NULL;
        condition = expr_substitute(arena, condition, calc->outputs.items);
    }
    return condition;
}

/* Under a view, a copy of the join is worth making only if it becomes a better one. Other filters reach it later. */
static bool improves_join(const plan_join *join, plan_exprs conjuncts) {
    const int split = join->inputs[0]->width;
    for (size_t i = 0; join->kind == JOIN_INNER && i < conjuncts.count; i++) {
        if (!expr_reads_within(conjuncts.items[i], 0, split) &&
            !expr_reads_within(conjuncts.items[i], split, INT32_MAX))
            return true;
    }
    return narrow_kind(join, conjuncts) != join->kind;
}

plan_exprs bind_filter_join(silt_binder *binder, plan_exprs conjuncts, plan_node **node) {
    plan_node *bottom = *node;
    while (plan_as_calc(bottom))
        bottom = bottom->inputs[0];
    if (!plan_as_regular_join(bottom) || !conjuncts.count)
        return conjuncts;
    if (bottom == *node)
        return filter_join(binder, conjuncts, node);

    plan_exprs moved = {0};
    plan_exprs rest = {0};
    for (size_t i = 0; i < conjuncts.count; i++) {
        const silt_expr *condition = conjuncts.items[i];
        bool may_move = !condition->is_volatile && (!rest.count || may_go_below(condition));
        const silt_expr *below = may_move ? below_calcs(binder->arena, condition, *node, bottom) : NULL;
        ARENA_PUSH(binder->arena, below ? &moved : &rest, below ? below : condition);
    }
    if (!improves_join(plan_as_regular_join(bottom), moved))
        return conjuncts;
    plan_node *replacement = bottom;
    bind_filter_all(binder, moved, &replacement);
    *node = plan_graft(&binder->plan, *node, bottom, replacement, -1);
    return rest;
}
