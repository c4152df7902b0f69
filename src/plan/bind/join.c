/* plan/bind/join.c: the sides and the condition of a join, and the choice of its kind. */
#include "plan/bind/join.h"

plan_node *bind_join_node(silt_binder *binder, plan_join join) {
    /* A join that time bounds is chosen here, before the regular one. */
    (void)binder;
    (void)join;
    return NULL;
}

bool bind_join(silt_binder *binder, const ast_from *join, bind_scope *out, silt_error *err) {
    bind_scope left;
    bind_scope right;
    TRY(bind_from(binder, join->left, &left, err));
    TRY(bind_from_timeless(binder, join->right, &right, err));
    TRY(scope_join(binder, &left, &right, join->right->at, out, err));
    if (join->is_natural || join->using.count)
        return bind_unsupported(join->right->at, join->is_natural ? "NATURAL JOIN" : "JOIN with USING", err);
    plan_exprs conjuncts = {0};
    if (join->on) {
        const silt_expr *condition;
        TRY(bind_condition(binder, out, "ON", join->on, &condition, err));
        exprs_add_conjuncts(binder->arena, &conjuncts, condition);
    }
    if (!join->right->as_of) {
        join_kind kind = join->join == AST_JOIN_CROSS ? JOIN_INNER : (join_kind)join->join;
        out->node =
            bind_join_node(binder, plan_join_of(&binder->plan, kind, left.node, right.node, conjuncts, join->at));
        return out->node || bind_unsupported(join->right->at, "a join without FOR SYSTEM_TIME AS OF", err);
    }
    return bind_temporal_join(binder, join, &left, &right, conjuncts, &out->node, err);
}
