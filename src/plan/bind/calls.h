/* plan/bind/calls.h: the calls in a SELECT that need a node of their own: aggregates, GROUPING and OVER.
 * Each is first bound as a column past any real one. The step that computes it then puts the real column in its place.
 */
#pragma once

#include "function/aggregate.h"
#include "plan/bind/binder.h"

enum {
    FIRST_AGGREGATE_COLUMN = 1 << 20,
    FIRST_GROUPING_COLUMN = 2 << 20,
    FIRST_OVER_COLUMN = 3 << 20,
    FIRST_WINDOW_COLUMN = FIRST_OVER_COLUMN - WINDOW_COLUMN_COUNT, /* Of a group window. */
};

typedef struct {
    aggregate_call call; /* Without its columns. */
    plan_exprs args;
    const silt_expr *filter; /* May be NULL. */
} pending_aggregate;

typedef struct pending_over_call pending_over_call;

typedef struct {
    const ast_expr *ast;
    const pending_over_call *call;
    const ast_order *directions;
    plan_exprs partition, order;
} pending_over;

struct select_calls {
    const ast_query *query;
    const struct grouped_window *group_window; /* Of GROUP BY TUMBLE(...) and its like, or NULL. */
    VECTOR(pending_aggregate) aggregates;
    VECTOR(plan_exprs) groupings; /* The arguments of each GROUPING. */
    VECTOR(pending_over) overs;
    /* Every list of expressions that is computed after grouping. Steps rewrite them for their own output. */
    VECTOR(plan_exprs) dependents;
};

/* aggregate.c */
bool bind_is_aggregate(const ast_expr *call);
/* Binds the arguments and the filter in `inner`, for a caller that computes the aggregate itself. */
MUST_USE bool bind_aggregate_call(silt_binder *binder, const bind_scope *inner, const ast_expr *call,
                                  const aggregate_function *function, pending_aggregate *out, silt_error *err);
MUST_USE bool bind_aggregate(silt_binder *binder, const bind_scope *scope, const ast_expr *call, const silt_expr **out,
                             silt_error *err);

/* grouping_sets.c */
typedef struct {
    plan_exprs keys;
    VECTOR(const bool *) sets; /* Which of the keys each one has. There is at least one. */
    bool is_whole;             /* No keys were written, so there is a row even for no rows. */
} grouping_sets;

/* `items` are the select list, for GROUP BY 1. */
MUST_USE bool bind_grouping_sets(silt_binder *binder, const bind_scope *scope, ast_exprs group_by, plan_exprs items,
                                 grouping_sets *out, silt_error *err);

/* group.c */
MUST_USE bool bind_group(silt_binder *binder, const bind_scope *scope, const grouping_sets *sets, plan_node **node,
                         silt_error *err);

MUST_USE bool bind_distinct(silt_binder *binder, plan_node **node, silt_error *err);

/* group_window.c. Takes a group window out of `group_by`, and notes it in the scope's calls. */
MUST_USE bool bind_group_window(silt_binder *binder, const bind_scope *scope, ast_exprs *group_by, silt_error *err);
/* TUMBLE, TUMBLE_START and their like, in an expression. */
bool bind_is_window_call(const ast_expr *call);
MUST_USE bool bind_window_call(silt_binder *binder, const bind_scope *scope, const ast_expr *call,
                               const silt_expr **out, silt_error *err);

/* over.c */
MUST_USE bool bind_over(silt_binder *binder, const bind_scope *scope, const ast_expr *call, const silt_expr **out,
                        silt_error *err);
void bind_over_nodes(silt_binder *binder, select_calls *calls, plan_node **node);

static inline void calls_rewrite(silt_arena *arena, const select_calls *calls, expr_replacer replace, void *context) {
    for (size_t i = 0; i < calls->dependents.count; i++) {
        plan_exprs exprs = calls->dependents.items[i];
        for (size_t j = 0; j < exprs.count; j++)
            exprs.items[j] = expr_rewrite(arena, exprs.items[j], replace, context);
    }
}
