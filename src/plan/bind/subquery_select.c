/* plan/bind/subquery_select.c: carries a correlated SELECT's links through its clauses.
 * A step that looks at many rows must look at those of one outer row alone. So before it, each link is made an equality
 * with a column, and the step groups or partitions by those columns too. */
#include "plan/bind/subquery.h"

#include "plan/node/calc.h"

static expr_lists later_exprs(silt_arena *arena, const select_calls *calls) {
    expr_lists lists = {0};
    for (size_t i = 0; i < calls->dependents.count; i++)
        ARENA_PUSH(arena, &lists, calls->dependents.items[i]);
    return lists;
}

static void add_grouping_inputs(silt_arena *arena, const select_calls *calls, const grouping_sets *sets,
                                expr_lists *lists) {
    ARENA_PUSH(arena, lists, sets->keys);
    for (size_t i = 0; i < calls->aggregates.count; i++) {
        pending_aggregate *aggregate = &calls->aggregates.items[i];
        ARENA_PUSH(arena, lists, aggregate->args);
        ARENA_PUSH(arena, lists, (plan_exprs){.items = &aggregate->filter, .count = aggregate->filter != NULL});
    }
    for (size_t i = 0; i < calls->groupings.count; i++)
        ARENA_PUSH(arena, lists, calls->groupings.items[i]);
}

static bool reads_only_outer(const silt_expr *expr) {
    return expr_reads_within(expr, FIRST_OUTER_COLUMN, INT32_MAX);
}

/* Which argument of a link is the subquery's own, if the link sets that equal to something outer. Otherwise -1. */
static int own_operand(const silt_expr *link) {
    if (link->is_volatile || (!expr_is_call(link, "=") && !expr_is_call(link, "IS NOT DISTINCT FROM")))
        return -1;
    for (int side = 0; side < 2; side++) {
        if (!reads_outer(link->args[side]) && reads_only_outer(link->args[!side]))
            return side;
    }
    return -1;
}

static bool links_are_equalities(plan_exprs links) {
    for (size_t i = 0; i < links.count; i++)
        TRY(reads_only_outer(links.items[i]) || own_operand(links.items[i]) >= 0);
    return true;
}

/* Makes the own side of each link a column, and lists those. */
static plan_exprs link_keys(silt_binder *binder, bind_scope *scope) {
    plan_exprs keys = {0};
    for (size_t i = 0; i < scope->links.count; i++) {
        const silt_expr *link = scope->links.items[i];
        if (reads_only_outer(link))
            continue;
        const silt_expr *args[] = {link->args[0], link->args[1]};
        const silt_expr **own = &args[own_operand(link)];
        int column = plan_materialize(&binder->plan, &scope->node, (plan_exprs){.items = own, .count = 1}).items[0];
        *own = plan_column(&binder->plan, scope->node, column);
        scope->links.items[i] = expr_with_args(binder->arena, link, arena_copy(binder->arena, args, sizeof args));
        exprs_intern(binder->arena, &keys, *own);
    }
    return keys;
}

static void add_to_every_set(silt_arena *arena, grouping_sets *sets, plan_exprs keys) {
    const size_t old_count = sets->keys.count;
    for (size_t i = 0; i < keys.count; i++)
        exprs_intern(arena, &sets->keys, keys.items[i]);
    for (size_t set = 0; set < sets->sets.count; set++) {
        bool *has_key = ARENA_ARRAY(arena, bool, sets->keys.count);
        for (size_t key = 0; key < sets->keys.count; key++)
            has_key[key] = key >= old_count || sets->sets.items[set][key];
        sets->sets.items[set] = has_key;
    }
}

bool select_before_grouping(silt_binder *binder, bind_scope *scope, grouping_sets *sets, silt_error *err) {
    silt_arena *arena = binder->arena;
    select_calls *calls = scope->calls;
    const bind_subqueries *subqueries = scope->subqueries;
    expr_lists needy = {0};
    expr_lists all = later_exprs(arena, calls);
    add_grouping_inputs(arena, calls, sets, &needy);
    add_grouping_inputs(arena, calls, sets, &all);
    TRY(bind_subquery_values(binder, scope, needy, all, err));
    for (size_t i = 0; i < subqueries->pending.count; i++) {
        if (subqueries->pending.items[i].is_placed)
            continue;
        ARENA_PUSH(arena, &calls->dependents, subqueries->pending.items[i].inputs);
        ARENA_PUSH(arena, &all, subqueries->pending.items[i].inputs);
    }
    /* A grouping set could put NULL in a column that a link reads. */
    bool needs_own_keys = scope->links.count && sets->sets.count > 1;
    sets->is_whole = !sets->keys.count;
    if (any_reads_outer(needy) || !links_are_equalities(scope->links) || needs_own_keys)
        TRY(bind_parameter_columns(binder, scope, JOIN_INNER, needy, sets->is_whole ? needy : all, err));
    if (scope->links.count) {
        add_to_every_set(arena, sets, link_keys(binder, scope));
        ARENA_PUSH(arena, &calls->dependents, scope->links);
    }
    return true;
}

/* The columns of an aggregate for no rows. NULL for those of its key. */
static const silt_expr **values_of_no_rows(silt_binder *binder, const bind_scope *scope) {
    const select_calls *calls = scope->calls;
    const silt_expr **values = ARENA_ZEROS(binder->arena, const silt_expr *, scope->node->width);
    const size_t first = (size_t)scope->node->width - calls->aggregates.count;
    for (size_t i = 0; i < calls->aggregates.count; i++) {
        const aggregate_call *call = &calls->aggregates.items[i].call;
        const char *name = aggregate_name(call->function);
        bool counts = strstr(name, "COUNT") || strstr(name, "SUM0");
        values[first + i] =
            expr_constant(binder->arena, call->type, counts ? (silt_value){.i128 = 0} : NULL_VALUE, call->at);
    }
    return values;
}

/* Whether the caller can put a constant in the place of a missing group. */
static bool leaves_empty_value(silt_binder *binder, const bind_scope *scope, const silt_expr *value,
                               const silt_expr **values) {
    const select_calls *calls = scope->calls;
    const ast_query *query = calls->query;
    linked_query *linked = binder->linked;
    TRY(linked && linked->query == query && linked->is_value);
    TRY(!query->having && !query->qualify && !query->limit && !query->offset && !calls->overs.count);
    TRY(expr_reads_within(value, scope->node->width - (int)calls->aggregates.count, scope->node->width));
    value = expr_substitute(binder->arena, value, values);
    if (value->kind != EXPR_CONSTANT || !value->value.is_null)
        linked->empty_value = value;
    return true;
}

/* Without GROUP BY there is a row for each outer row, also for one that has no rows to aggregate. */
static bool add_empty_groups(silt_binder *binder, bind_scope *scope, plan_exprs list, expr_lists later,
                             silt_error *err) {
    const int width = scope->node->width;
    const silt_expr **values = values_of_no_rows(binder, scope);
    if (leaves_empty_value(binder, scope, list.items[0], values))
        return true;
    TRY(bind_parameter_columns(binder, scope, JOIN_RIGHT, later, later, err));
    plan_exprs columns = {0};
    for (int i = 0; i < scope->node->width; i++) {
        const silt_expr *pair[] = {plan_column(&binder->plan, scope->node, i), i < width ? values[i] : NULL};
        const silt_expr *column = pair[0];
        if (pair[1] && !pair[1]->value.is_null)
            TRY(expr_call(&binder->plan.env, "COALESCE", pair, COUNT_OF(pair), column->at, &column, err));
        ARENA_PUSH(binder->arena, &columns, column);
    }
    scope->node = plan_project(&binder->plan, scope->node, columns, NULL);
    return true;
}

bool select_after_grouping(silt_binder *binder, bind_scope *scope, const grouping_sets *sets, plan_exprs list,
                           silt_error *err) {
    select_calls *calls = scope->calls;
    expr_lists later = later_exprs(binder->arena, calls);
    if (sets->sets.count && scope->links.count) {
        calls->dependents.count--; /* The links, which no later step renumbers. */
        later.count--;
        if (sets->is_whole)
            TRY(add_empty_groups(binder, scope, list, later, err));
    }
    TRY(bind_subquery_values(binder, scope, later, later, err));
    bool needs_keys = calls->overs.count || calls->query->is_distinct || calls->query->limit || calls->query->offset;
    if (any_reads_outer(later) || (needs_keys && !links_are_equalities(scope->links)))
        TRY(bind_parameter_columns(binder, scope, JOIN_INNER, later, later, err));
    plan_exprs keys = needs_keys ? link_keys(binder, scope) : (plan_exprs){0};
    for (size_t i = 0; i < calls->overs.count; i++) {
        plan_exprs *partition = &calls->overs.items[i].partition;
        for (size_t key = 0; key < keys.count; key++)
            exprs_intern(binder->arena, partition, keys.items[key]);
    }
    return true;
}

typedef struct {
    silt_arena *arena;
    plan_exprs *list;
} link_carrier;

static const silt_expr *carried_column(void *context, const silt_expr *part) {
    const link_carrier *carrier = context;
    if (part->kind != EXPR_COLUMN || part->column >= FIRST_OUTER_COLUMN)
        return NULL;
    ARENA_PUSH(carrier->arena, carrier->list, part);
    return expr_column(carrier->arena, (int)carrier->list->count - 1, part->type, part->at);
}

bool select_hand_over_links(silt_binder *binder, const bind_scope *scope, plan_exprs *list, bind_names *names,
                            silt_error *err) {
    linked_query *linked = binder->linked;
    if (!scope->links.count)
        return true;
    if (!linked || linked->query != scope->calls->query)
        return fail_correlated(scope->links.items[0]->at, "WITH, a set operation or a table argument", err);
    linked->width = (int)list->count;
    link_carrier carrier = {binder->arena, list};
    for (size_t i = 0; i < scope->links.count; i++)
        ARENA_PUSH(binder->arena, &linked->links,
                   expr_rewrite(binder->arena, scope->links.items[i], carried_column, &carrier));
    while (names->count < list->count)
        ARENA_PUSH(binder->arena, names, arena_printf(binder->arena, "$link%zu", names->count));
    return bind_check_width(list->count, linked->query->at, err);
}
