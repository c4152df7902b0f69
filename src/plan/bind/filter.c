/* plan/bind/filter.c: WHERE, HAVING and QUALIFY. A limit on a row number is not a filter: it chooses an operator. */
#include "plan/bind/join.h"

#include "plan/node/calc.h"
#include "plan/node/rank.h"

void bind_filter(silt_binder *binder, const silt_expr *condition, plan_node **node) {
    plan_exprs conjuncts = {0};
    exprs_add_conjuncts(binder->arena, &conjuncts, condition);
    bind_filter_all(binder, conjuncts, node);
}

void bind_filter_all(silt_binder *binder, plan_exprs conjuncts, plan_node **node) {
    plan_exprs filter = {0};
    conjuncts = bind_filter_join(binder, conjuncts, node);
    for (size_t i = 0; i < conjuncts.count; i++) {
        if (!plan_limit_rank(&binder->plan, node, conjuncts.items[i]))
            ARENA_PUSH(binder->arena, &filter, conjuncts.items[i]);
    }
    if (filter.count)
        *node = plan_filter(&binder->plan, *node, filter);
}
