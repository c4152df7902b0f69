/* plan/bind/select.c: the clauses of a SELECT, in the order in which they apply. */
#include "plan/bind/subquery.h"

#include "base/hash.h"
#include "plan/node/calc.h"

typedef struct {
    plan_exprs exprs;
    bind_names names;
    bind_names aliases; /* NULL where the user gave none. */
} select_list;

typedef struct {
    const char *name;
    int next_number;
} taken_name;

static taken_name *find_taken(taken_name *table, size_t size, const char *name) {
    size_t slot = hash_bytes(name, strlen(name)) % size;
    while (table[slot].name && strcmp(table[slot].name, name) != 0)
        slot = (slot + 1) % size;
    return &table[slot];
}

void bind_number_repeats(silt_arena *arena, bind_names names) {
    size_t size = 2 * names.count + 1;
    taken_name *table = ARENA_ZEROS(arena, taken_name, size);
    for (size_t i = 0; i < names.count; i++) {
        taken_name *first = find_taken(table, size, names.items[i]);
        taken_name *slot = first;
        while (slot->name) {
            names.items[i] = arena_printf(arena, "%s%d", first->name, first->next_number++);
            slot = find_taken(table, size, names.items[i]);
        }
        slot->name = names.items[i];
    }
}

static bool is_hidden(const bind_scope *scope, int column) {
    for (size_t i = 0; i < scope->ranges.count; i++) {
        const scope_range *range = &scope->ranges.items[i];
        int first = range->first + range->count;
        if (column >= first && column < first + range->hidden_count)
            return true;
    }
    return false;
}

/* A column or a field keeps the name that it was declared with. A hidden one was never declared, so it is as typed. */
static const char *implied_name(silt_arena *arena, const bind_scope *scope, const ast_expr *ast, const silt_expr *expr,
                                size_t position) {
    if (ast->kind == AST_FIELD)
        return ast->name.text;
    if (ast->kind != AST_COLUMN)
        return arena_printf(arena, "EXPR$%zu", position);
    bool is_declared = expr->kind == EXPR_COLUMN && expr->column < scope->width && !is_hidden(scope, expr->column);
    return is_declared ? scope->fields[expr->column].name : ast->path.items[ast->path.count - 1].text;
}

/* A metric has the time zone and the functions of where it was defined. */
static bool bind_item_value(silt_binder *binder, const bind_scope *scope, const ast_item *item, const silt_expr **out,
                            silt_error *err) {
    const silt_zone *zone = binder->plan.env.zone;
    const char *schema = binder->schema;
    binder->plan.env.zone = item->metric ? item->metric->zone : zone;
    binder->schema = item->metric ? item->metric->lookup_schema : schema;
    const bool is_bound = bind_expr(binder, scope, item->expr, out, err);
    binder->plan.env.zone = zone;
    binder->schema = schema;
    return is_bound;
}

static bool bind_select_list(silt_binder *binder, const bind_scope *scope, ast_items items, select_list *list,
                             silt_error *err) {
    silt_arena *arena = binder->arena;
    for (size_t i = 0; i < items.count; i++) {
        const ast_item *item = &items.items[i];
        if (item->expr->kind == AST_STAR) {
            TRY(scope_expand(binder, scope, item->expr, &list->exprs, &list->names, err));
        } else {
            const silt_expr *expr;
            TRY(bind_item_value(binder, scope, item, &expr, err));
            const char *name = item->alias.text;
            ARENA_PUSH(arena, &list->names,
                       name ? name : implied_name(arena, scope, item->expr, expr, list->exprs.count));
            ARENA_PUSH(arena, &list->exprs, expr);
        }
        while (list->aliases.count < list->exprs.count)
            ARENA_PUSH(arena, &list->aliases, item->alias.text);
        TRY(bind_check_width(list->exprs.count, item->expr->at, err));
    }
    bind_number_repeats(arena, list->names);
    return true;
}

bool bind_items(silt_binder *binder, const bind_scope *scope, ast_items items, plan_exprs *exprs, bind_names *names,
                silt_error *err) {
    select_list list = {0};
    TRY(bind_select_list(binder, scope, items, &list, err));
    *exprs = list.exprs;
    *names = list.names;
    return true;
}

static bool bind_from_where(silt_binder *binder, const ast_query *query, bind_scope *scope, silt_error *err) {
    const ast_expr *outer_where = binder->where;
    const ast_query *outer_select = binder->select;
    binder->where = query->where;
    binder->select = query;
    if (query->from)
        TRY(bind_from_linked(binder, query->from, scope, err));
    else
        *scope = scope_of(binder, bind_one_empty_row(binder, query->at), NULL, NULL);
    binder->where = outer_where;
    binder->select = outer_select;
    scope->subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    return !query->where || bind_where(binder, scope, "WHERE", query->where, err);
}

/* Sets *out to where the condition is kept, as later steps rewrite it, or to NULL if there is none. */
static bool bind_late_condition(silt_binder *binder, const bind_scope *scope, const char *clause, const ast_expr *ast,
                                const silt_expr ***out, silt_error *err) {
    *out = NULL;
    if (!ast)
        return true;
    const silt_expr **condition = ARENA_NEW(binder->arena, const silt_expr *);
    TRY(bind_condition(binder, scope, clause, ast, condition, err));
    ARENA_PUSH(binder->arena, &scope->calls->dependents, (plan_exprs){.items = condition, .count = 1});
    *out = condition;
    return true;
}

/* The select list, DISTINCT, and then ORDER BY and LIMIT. Items past the aliases are what a subquery's links read. */
static bool bind_result(silt_binder *binder, const ast_query *query, const select_list *list, plan_exprs order,
                        plan_node **node, silt_error *err) {
    const plan_context *context = &binder->plan;
    const silt_column_list shown = columns_range(binder->arena, 0, (int)list->exprs.count);
    plan_exprs outputs = exprs_copy(binder->arena, list->exprs);
    const char **names = ARENA_ZEROS(binder->arena, const char *, outputs.count + order.count);
    memcpy(names, list->names.items, outputs.count * sizeof *names);
    plan_exprs keys = {0};
    for (size_t i = 0; i < order.count; i++) {
        int column = exprs_intern(binder->arena, &outputs, order.items[i]);
        if (query->is_distinct && column >= shown.count) {
            return silt_fail(err, "42P10", query->order_by.items[i].expr->at,
                             "with SELECT DISTINCT, ORDER BY can take only what is selected");
        }
        ARENA_PUSH(binder->arena, &keys, expr_column(binder->arena, column, order.items[i]->type, order.items[i]->at));
    }
    *node = plan_project(context, *node, outputs, names);
    if (query->is_distinct)
        TRY(bind_distinct(binder, node, err));
    silt_column_list links =
        columns_range(binder->arena, (int)list->aliases.count, shown.count - (int)list->aliases.count);
    TRY(bind_order_limit(binder, query, keys, links, node, err));
    if ((*node)->width > shown.count)
        *node = plan_pick(context, *node, shown);
    return true;
}

static bool bind_clauses(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err) {
    bind_scope scope;
    TRY(bind_from_where(binder, query, &scope, err));
    select_calls calls = {.query = query};
    scope.calls = &calls;
    ast_exprs group_by = query->group_by;
    TRY(bind_group_window(binder, &scope, &group_by, err));
    scope.clause = "SELECT";
    scope.allows_aggregates = scope.allows_over = true;
    select_list list = {0};
    TRY(bind_select_list(binder, &scope, query->items, &list, err));
    ARENA_PUSH(binder->arena, &calls.dependents, list.exprs);

    scope.aliases = list.aliases.items;
    scope.aliased = list.exprs;
    plan_exprs order = {0};
    TRY(bind_select_order(binder, &scope, query, list.exprs, list.names.items, &order, err));
    ARENA_PUSH(binder->arena, &calls.dependents, order);
    const silt_expr **having;
    const silt_expr **qualify;
    TRY(bind_late_condition(binder, &scope, "QUALIFY", query->qualify, &qualify, err));
    scope.allows_over = false;
    TRY(bind_late_condition(binder, &scope, "HAVING", query->having, &having, err));

    grouping_sets sets = {0};
    if (query->has_group_by || having || calls.aggregates.count || calls.groupings.count) {
        scope.clause = "GROUP BY";
        scope.allows_aggregates = false;
        TRY(bind_grouping_sets(binder, &scope, group_by, list.exprs, &sets, err));
        TRY(select_before_grouping(binder, &scope, &sets, err));
        plan_node *grouped = scope.node;
        TRY(bind_group(binder, &scope, &sets, &grouped, err));
        scope.node = grouped;
    }
    TRY(select_after_grouping(binder, &scope, &sets, list.exprs, err));
    plan_node *node = scope.node;
    if (having)
        bind_filter(binder, *having, &node);
    bind_over_nodes(binder, &calls, &node);
    if (qualify)
        bind_filter(binder, *qualify, &node);
    TRY(select_hand_over_links(binder, &scope, &list.exprs, &list.names, err));
    *out = node;
    return bind_result(binder, query, &list, order, out, err);
}

bool bind_select(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err) {
    int64_t outer_ttl_us = binder->plan.ttl_us;
    bool is_bound = bind_state_ttl(binder, query, &binder->plan.ttl_us, err) && bind_clauses(binder, query, out, err);
    binder->plan.ttl_us = outer_ttl_us;
    return is_bound;
}
