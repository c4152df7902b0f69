/* plan/bind/filter.c: WHERE, HAVING and QUALIFY. A limit on a row number is not a filter: it chooses an operator. */
#include "plan/bind/join.h"

#include "plan/node/calc.h"
#include "plan/node/rank.h"

static bool is_whole_number(const silt_expr *expr) {
    return expr->kind == EXPR_CONSTANT && type_is_integer(expr->type) && !expr->value.is_null && expr->value.i64 > 0;
}

/* Whether, for a column that counts from 1, the condition says just that it is at most *last. */
static bool is_upper_limit(const silt_expr *condition, int *column, int64_t *last) {
    TRY(condition->arg_count == 2);
    bool is_flipped = condition->args[0]->kind == EXPR_CONSTANT;
    const silt_expr *subject = condition->args[is_flipped];
    const silt_expr *limit = condition->args[!is_flipped];
    TRY(subject->kind == EXPR_COLUMN && is_whole_number(limit));
    bool is_strict = expr_is_call(condition, is_flipped ? ">" : "<");
    *column = subject->column;
    *last = limit->value.i64 - is_strict;
    return is_strict || expr_is_call(condition, is_flipped ? ">=" : "<=") ||
           (expr_is_call(condition, "=") && *last == 1);
}

void bind_filter(silt_binder *binder, const silt_expr *condition, plan_node **node) {
    plan_exprs conjuncts = {0};
    exprs_add_conjuncts(binder->arena, &conjuncts, condition);
    bind_filter_all(binder, conjuncts, node);
}

void bind_filter_all(silt_binder *binder, plan_exprs conjuncts, plan_node **node) {
    plan_exprs filter = {0};
    conjuncts = bind_filter_join(binder, conjuncts, node);
    for (size_t i = 0; i < conjuncts.count; i++) {
        int column;
        int64_t last;
        plan_node *limited = NULL;
        if (is_upper_limit(conjuncts.items[i], &column, &last))
            limited = plan_limit_rank(&binder->plan, *node, column, last);
        if (limited)
            *node = limited;
        else
            ARENA_PUSH(binder->arena, &filter, conjuncts.items[i]);
    }
    if (filter.count)
        *node = plan_filter(&binder->plan, *node, filter);
}
