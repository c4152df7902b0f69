/* plan/bind/join.c: the sides and the condition of a join, and the choice of its kind. */
#include "plan/bind/join.h"

#include "plan/bind/correlate.h"
#include "plan/node/time_join.h"

plan_node *bind_join_node(silt_binder *binder, plan_join join) {
    plan_node *bounded = plan_time_join(&binder->plan, join);
    return bounded ? bounded : plan_regular_join(&binder->plan, join);
}

static join_kind kind_of(const ast_from *join) {
    static const join_kind kinds[] = {[AST_JOIN_INNER] = JOIN_INNER,
                                      [AST_JOIN_LEFT] = JOIN_LEFT,
                                      [AST_JOIN_RIGHT] = JOIN_RIGHT,
                                      [AST_JOIN_FULL] = JOIN_FULL,
                                      [AST_JOIN_CROSS] = JOIN_INNER};
    return kinds[join->join];
}

bool bind_join(silt_binder *binder, const ast_from *join, bind_scope *out, silt_error *err) {
    bind_scope left;
    bind_scope right;
    TRY(bind_from(binder, join->left, &left, err));
    if (bind_is_correlate(binder, join->right))
        return bind_correlate(binder, join, &left, out, err);
    TRY(bind_from_timeless(binder, join->right, &right, err));
    TRY(scope_join(binder, &left, &right, join->right->at, out, err));
    plan_exprs conjuncts = {0};
    using_columns shared = {0};
    if (join->is_natural || join->using.count)
        TRY(bind_using(binder, join, &left, &right, &shared, &conjuncts, err));
    if (join->on) {
        const silt_expr *condition;
        TRY(bind_condition(binder, out, "ON", join->on, &condition, err));
        exprs_add_conjuncts(binder->arena, &conjuncts, condition);
    }
    if (join->right->as_of)
        TRY(bind_temporal_join(binder, join, &left, &right, conjuncts, &out->node, err));
    else if (kind_of(join) == JOIN_INNER)
        out->node = bind_join_in_order(binder, left.node, right.node, conjuncts, join->at);
    else
        out->node = bind_join_on(binder, kind_of(join), left.node, right.node, conjuncts, join->at);
    return bind_merge_using(binder, join, shared, out, err);
}
