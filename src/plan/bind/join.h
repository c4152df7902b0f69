/* plan/bind/join.h: how joins are put together. */
#pragma once

#include "plan/bind/binder.h"
#include "plan/node/join.h"

/* Chooses the operator. The result has the left columns, and then what the kind adds. */
plan_node *bind_join_node(silt_binder *binder, plan_join join);

/* join_conditions.c. Like bind_join_node, after giving each input the conjuncts that concern it alone. */
plan_node *bind_join_on(silt_binder *binder, join_kind kind, plan_node *left, plan_node *right, plan_exprs conjuncts,
                        silt_span at);
/* If *node is a regular join, under any calcs, makes it anew with the conjuncts that it can take. Returns the rest. */
plan_exprs bind_filter_join(silt_binder *binder, plan_exprs conjuncts, plan_node **node);

/* join_order.c. An inner join. Where `left` is made with cross joins, its tables may be joined in a better order. */
plan_node *bind_join_in_order(silt_binder *binder, plan_node *left, plan_node *right, plan_exprs conjuncts,
                              silt_span at);

/* join_using.c. The columns that USING or NATURAL sets equal, two by two, as columns of the joined row. */
typedef plan_exprs using_columns;
MUST_USE bool bind_using(silt_binder *binder, const ast_from *join, const bind_scope *left, const bind_scope *right,
                         using_columns *shared, plan_exprs *conjuncts, silt_error *err);
/* Shows one column for each two, before the others. */
MUST_USE bool bind_merge_using(silt_binder *binder, const ast_from *join, using_columns shared, bind_scope *scope,
                               silt_error *err);
