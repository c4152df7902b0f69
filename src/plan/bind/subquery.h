/* plan/bind/subquery.h: subqueries in expressions, and LATERAL. Each becomes a join; see "Subqueries" in ../README.md.
 */
#pragma once

#include "plan/bind/calls.h"
#include "plan/bind/join.h"

/* Placeholders, like those of calls.h: for a subquery's value, and for a parameter of the present subquery. */
enum { FIRST_SUBQUERY_COLUMN = 8 << 20, FIRST_OUTER_COLUMN = 9 << 20 };

/* The query around the one that is being bound. */
struct bind_outer {
    const bind_scope *scope;
    bind_outer *parent;
    plan_exprs parameters; /* What has been named of it: its own columns, or parameters of `parent`. */
};

/* A query's rows for all outer rows at once. */
struct linked_query {
    const ast_query *query;
    bool is_value;   /* The caller deals with `empty_value`. */
    plan_node *node; /* The query's columns, and then those that only `links` read. */
    int width;
    plan_exprs links;             /* Which rows belong to an outer row. They read `node` and the parameters. */
    const silt_expr *empty_value; /* The value for an outer row that has no rows, if that is not NULL. */
};

typedef struct {
    const ast_expr *ast;
    linked_query rows;
    plan_exprs inputs; /* Over the enclosing scope: the parameters, and then what is compared with the rows. */
    size_t parameter_count;
    bool is_placed; /* Its join has been made. */
} pending_subquery;

struct bind_subqueries {
    VECTOR(pending_subquery) pending;
};

typedef VECTOR(plan_exprs) expr_lists;

/* select.c. A select list, with `*` spelled out and a distinct name for each item. */
MUST_USE bool bind_items(silt_binder *binder, const bind_scope *scope, ast_items items, plan_exprs *exprs,
                         bind_names *names, silt_error *err);

/* outer.c */
static inline bool reads_outer(const silt_expr *expr) {
    return !expr_reads_within(expr, 0, FIRST_OUTER_COLUMN);
}

bool any_reads_outer(expr_lists lists);
/* The placeholder of a column of the query around this one. */
const silt_expr *outer_parameter(silt_binder *binder, bind_outer *outer, const silt_expr *column);
/* Links as conditions of a join, in which the linked rows start at one column and the outer rows at another. */
plan_exprs links_in_join(silt_arena *arena, plan_exprs links, plan_exprs parameters, int linked_start, int outer_start);
/* Joins the scope's rows, on its links, to the distinct values of the parameters that those and `needy` read. They are
 * then columns, also in `rewritten`. With JOIN_RIGHT, values that have no rows are kept. */
MUST_USE bool bind_parameter_columns(silt_binder *binder, bind_scope *scope, join_kind kind, expr_lists needy,
                                     expr_lists rewritten, silt_error *err);
/* For the arguments of a function in FROM, which may read parameters. Those then become columns of `left`. */
bind_scope scope_for_arguments(silt_binder *binder, const bind_scope *left);
MUST_USE bool bind_argument_parameters(silt_binder *binder, bind_scope *left, plan_exprs args, silt_error *err);
/* Applies the conjuncts that read no parameter, and makes links of the others. */
void bind_filter_or_link(silt_binder *binder, bind_scope *scope, plan_exprs conjuncts);

/* subquery.c */
MUST_USE bool bind_linked_query(silt_binder *binder, const ast_query *query, linked_query *out, silt_error *err);
MUST_USE bool bind_subquery(silt_binder *binder, const bind_scope *scope, const ast_expr *ast, const silt_expr **out,
                            silt_error *err);
/* Sorts the operands of AND by whether they have a subquery. */
void split_by_subqueries(silt_arena *arena, ast_expr *condition, ast_exprs *plain, ast_exprs *nested);
MUST_USE bool bind_where(silt_binder *binder, bind_scope *scope, const char *clause, ast_expr *condition,
                         silt_error *err);
/* Joins the subqueries that `needy` reads to the scope's rows, and puts their values in `rewritten`. */
MUST_USE bool bind_subquery_values(silt_binder *binder, bind_scope *scope, expr_lists needy, expr_lists rewritten,
                                   silt_error *err);

/* subquery_joins.c. Each adds to *node. The subquery's inputs are over that, and have no placeholders. */
MUST_USE bool subquery_type(silt_binder *binder, const pending_subquery *subquery, const silt_type **out,
                            silt_error *err);
/* With `only_truth`, the value may be FALSE where it should be NULL. */
MUST_USE bool subquery_join_value(silt_binder *binder, const pending_subquery *subquery, bool only_truth,
                                  plan_node **node, const silt_expr **value, silt_error *err);
/* Keeps the rows for which a subquery that is not scalar is `wanted`. */
MUST_USE bool subquery_join_filter(silt_binder *binder, const pending_subquery *subquery, bool wanted, plan_node **node,
                                   silt_error *err);

/* subquery_select.c: the steps that a SELECT takes for its subqueries and for being one. They change scope->node. */
MUST_USE bool select_before_grouping(silt_binder *binder, bind_scope *scope, grouping_sets *sets, silt_error *err);
/* Also for a SELECT that is not grouped, which has no sets. */
MUST_USE bool select_after_grouping(silt_binder *binder, bind_scope *scope, const grouping_sets *sets, plan_exprs list,
                                    silt_error *err);
/* Appends to the select list what its links read, and hands them to whoever asked for the query. */
MUST_USE bool select_hand_over_links(silt_binder *binder, const bind_scope *scope, plan_exprs *list, bind_names *names,
                                     silt_error *err);

static inline bool fail_correlated(silt_span at, const char *where, silt_error *err) {
    error_set(err, SILT_UNSUPPORTED, at, "a column of an outer query cannot be used in %s", where);
    return silt_hint(err, "Select from that part in a subquery, and compare with the outer column in its WHERE.");
}
