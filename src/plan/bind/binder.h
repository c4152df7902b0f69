/* plan/bind/binder.h: from syntax to a logical plan. One file for each clause; this is what they ask of one another. */
#pragma once

#include "catalog/names.h"
#include "plan/node.h"

typedef struct bound_with bound_with;
typedef struct bind_outer bind_outer;
typedef struct bind_subqueries bind_subqueries;
typedef struct linked_query linked_query;

/* The time clauses in force for the tables that have none of their own. NULL where an axis has none. */
typedef struct {
    const struct bound_time *system, *valid;
    int plan_number; /* A subquery in a time clause is a plan of its own, which shares no node with another. */
} bind_times;

static inline bool bind_times_equal(bind_times a, bind_times b) {
    return a.system == b.system && a.valid == b.valid && a.plan_number == b.plan_number;
}

struct bound_with {
    const ast_with *ast;
    plan_node *node; /* As it is at `times`. At any other it is bound anew. */
    bind_times times;
    const bound_with *outer;
};

typedef struct {
    const catalog_relation *relation;
    plan_node *node; /* NULL while it is being bound. */
    bind_times times;
} bound_relation;

/* For one statement. */
typedef struct {
    plan_context plan;
    silt_arena *arena;
    silt_catalog *catalog;
    const char *schema;               /* Where a bare name is looked for. A view has its own, and its own zone. */
    const bound_with *withs;          /* The innermost name that a WITH has given. */
    VECTOR(bound_relation) relations; /* Each is bound once, and shared by all that name it. */
    bind_outer *outer;                /* The query around the present subquery, or NULL. */
    linked_query *linked;             /* The innermost query that may read it. */
    const ast_expr *where;            /* Of the SELECT whose FROM is being bound. */
    const ast_query *select;          /* That SELECT. */
    int depth;
    const struct inlined_call *inlining; /* The innermost SQL function whose body is being bound. */
    int inlined_count;
    bool pins_parameters; /* Only a constant will do here. */
    bind_times times;
    int separate_plans, copies;
    int stored_reads;               /* How often a stored table has been named so far. */
    const ast_statement *statement; /* May be NULL. */
    const struct table_survey *survey;
    bool is_in_time_clause;
    bool is_in_materialized;         /* A materialized view is being read as its query. */
    const silt_expr *first_volatile; /* A clock or a random value outside a computed column, or NULL. */
} silt_binder;

/* The columns that one item of FROM gives. */
typedef struct {
    const char *name;   /* NULL if it has none. */
    const char *schema; /* NULL unless it goes by a table's own name. */
    int first, count;
    const catalog_relation *relation; /* A stored table, whose declared columns these are. Otherwise NULL. */
    int hidden_count;                 /* They follow the others, and `*` leaves them out. */
} scope_range;

typedef struct select_calls select_calls;

/* What the names in an expression can mean. */
typedef struct {
    plan_node *node;          /* The rows. NULL in a table's definition. */
    const silt_field *fields; /* Their columns, as they are called here. */
    int width;
    VECTOR(scope_range) ranges;
    /* If `bare_fields` is set, `*` stands for the `shown` columns, and the others have no name in it. */
    silt_column_list shown;
    const silt_field *bare_fields;
    bind_subqueries *subqueries; /* NULL where neither a subquery nor a column of an outer query may stand. */
    plan_exprs links;            /* Conditions on the rows that read an outer query, and so are not yet applied. */

    const char *clause;  /* Where the expression stands, for errors. */
    select_calls *calls; /* Gathers the calls that these two allow. */
    bool allows_aggregates, allows_over;
    const char *const *aliases; /* Names to fall back on, for `aliased`. Any may be NULL. */
    plan_exprs aliased;
} bind_scope;

silt_binder binder_new(silt_catalog *catalog, const plan_settings *settings, silt_arena *arena);
/* Whatever the settings say. */
void binder_make_batch(silt_binder *binder);

/* `what` is singular, as in "a subquery". */
static inline bool bind_unsupported(silt_span at, const char *what, silt_error *err) {
    return silt_fail(err, SILT_UNSUPPORTED, at, "%s is not supported yet", what);
}

/* query.c. The node's fields are the result's columns, and have distinct names. */
/* hints.c. How long the SELECT's own operators keep an idle key: by its STATE_TTL hint, or else the setting. */
MUST_USE bool bind_state_ttl(const silt_binder *binder, const ast_query *query, int64_t *ttl_us, silt_error *err);
MUST_USE bool bind_query(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err);
MUST_USE bool bind_check_width(size_t width, silt_span at, silt_error *err);
/* Gives the columns the listed names, if there are any. */
MUST_USE bool bind_rename(silt_binder *binder, ast_names names, const char *owner, plan_node **node, silt_error *err);
MUST_USE bool bind_name_fields(ast_names names, const char *owner, silt_field *fields, int width, silt_error *err);
/* NULL if no WITH gives that name. */
const bound_with *bind_find_with(const bound_with *innermost, const char *name);
void bind_suggest_with(const silt_binder *binder, const char *typed, silt_error *err);

/* select.c */
MUST_USE bool bind_select(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err);

/* order.c. Appends the expression of each key. Once they are columns, ordering_of (plan/ordering.h) makes the keys. */
MUST_USE bool bind_order_exprs(silt_binder *binder, const bind_scope *scope, ast_orders orders, plan_exprs *out,
                               silt_error *err);

/* The keys of a SELECT. A position or a name of the select list's `items` comes before a name in the scope. */
MUST_USE bool bind_select_order(silt_binder *binder, const bind_scope *scope, const ast_query *query, plan_exprs items,
                                const char *const *names, plan_exprs *out, silt_error *err);
/* Applies the query's ORDER BY, whose `keys` are over the columns of *node, and its LIMIT and OFFSET, to each
 * `partition` of the rows. */
MUST_USE bool bind_order_limit(silt_binder *binder, const ast_query *query, plan_exprs keys, silt_column_list partition,
                               plan_node **node, silt_error *err);
/* The same, for a query that is no SELECT, so that its keys can read only its result. */
MUST_USE bool bind_result_order(silt_binder *binder, const ast_query *query, plan_node **node, silt_error *err);

/* set_operation.c */
MUST_USE bool bind_set_operation(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err);

/* filter.c. Keeps the rows where `condition` is TRUE. */
void bind_filter(silt_binder *binder, const silt_expr *condition, plan_node **node);
void bind_filter_all(silt_binder *binder, plan_exprs conjuncts, plan_node **node);

/* values.c */
MUST_USE bool bind_values(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err);
plan_node *bind_one_empty_row(silt_binder *binder, silt_span at);

/* from.c */
MUST_USE bool bind_from(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err);
/* The same, for a caller that deals with the scope's links, */
MUST_USE bool bind_from_linked(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err);
/* and has bound its time clauses. */
MUST_USE bool bind_from_at(silt_binder *binder, const ast_from *from, bind_times times, bind_scope *out,
                           silt_error *err);
MUST_USE bool bind_view(silt_binder *binder, const catalog_relation *view, plan_node **out, silt_error *err);

/* join.c, temporal_join.c and window.c */
MUST_USE bool bind_join(silt_binder *binder, const ast_from *join, bind_scope *out, silt_error *err);
/* `condition` is on the columns of both sides, which are those of the result. */
MUST_USE bool bind_temporal_join(silt_binder *binder, const ast_from *join, const bind_scope *left,
                                 const bind_scope *right, plan_exprs condition, plan_node **out, silt_error *err);
MUST_USE bool bind_table_function(silt_binder *binder, const ast_expr *call, plan_node **out, silt_error *err);

/* scope.c */
bind_scope scope_of(silt_binder *binder, plan_node *node, const char *name, const char *schema);
/* The columns that `*` stands for, and that a name reaches without its table's. */
silt_column_list scope_shown(silt_binder *binder, const bind_scope *scope);
void scope_show(silt_binder *binder, bind_scope *scope, silt_column_list shown);
/* Takes in, without names, the columns that have been appended to its node. */
void scope_widen(silt_binder *binder, bind_scope *scope);
/* The columns of both, without a node. */
MUST_USE bool scope_join(silt_binder *binder, const bind_scope *left, const bind_scope *right, silt_span at,
                         bind_scope *out, silt_error *err);
/* As name_find, among the hidden columns of `only`, or of every table if that is NULL. */
int scope_find_hidden(const bind_scope *scope, const scope_range *only, const char *name);
MUST_USE bool scope_resolve(silt_binder *binder, const bind_scope *scope, ast_names path, const silt_expr **out,
                            silt_error *err);
MUST_USE bool scope_field(silt_binder *binder, const silt_expr *row, ast_name name, silt_span at, const silt_expr **out,
                          silt_error *err);
typedef VECTOR(const char *) bind_names;
/* select.c. id, id, id becomes id, id0, id1. */
void bind_number_repeats(silt_arena *arena, bind_names names);
/* Appends what `*`, `t.*` or `row_column.*` stands for. */
MUST_USE bool scope_expand(silt_binder *binder, const bind_scope *scope, const ast_expr *star, plan_exprs *exprs,
                           bind_names *names, silt_error *err);
/* The position of one of these columns, which belong to `owner`, as in `table "t"`. That may be NULL. */
MUST_USE bool bind_find_column(name_list columns, ast_name name, const char *owner, int *out, silt_error *err);

/* expr.c */
MUST_USE bool bind_expr(silt_binder *binder, const bind_scope *scope, const ast_expr *ast, const silt_expr **out,
                        silt_error *err);
MUST_USE bool bind_exprs(silt_binder *binder, const bind_scope *scope, ast_exprs asts, plan_exprs *out,
                         silt_error *err);
/* An expression that must be BOOLEAN. `clause` names its place. */
MUST_USE bool bind_condition(silt_binder *binder, const bind_scope *scope, const char *clause, const ast_expr *ast,
                             const silt_expr **out, silt_error *err);
