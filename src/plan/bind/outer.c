/* plan/bind/outer.c: the columns of an outer query that a subquery reads, which are its parameters. */
#include "plan/bind/subquery.h"

#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"

bool any_reads_outer(expr_lists lists) {
    for (size_t i = 0; i < lists.count; i++) {
        for (size_t j = 0; j < lists.items[i].count; j++) {
            if (reads_outer(lists.items[i].items[j]))
                return true;
        }
    }
    return false;
}

const silt_expr *outer_parameter(silt_binder *binder, bind_outer *outer, const silt_expr *column) {
    int number = exprs_intern(binder->arena, &outer->parameters, column);
    return expr_column(binder->arena, FIRST_OUTER_COLUMN + number, column->type, column->at);
}

/* `values` has an entry for each parameter, which may be NULL. */
static const silt_expr *parameter_value(void *values, const silt_expr *part) {
    if (part->kind != EXPR_COLUMN || part->column < FIRST_OUTER_COLUMN)
        return NULL;
    return ((const silt_expr **)values)[part->column - FIRST_OUTER_COLUMN];
}

plan_exprs links_in_join(silt_arena *arena, plan_exprs links, plan_exprs parameters, int linked_start,
                         int outer_start) {
    const silt_expr **values = ARENA_ARRAY(arena, const silt_expr *, parameters.count);
    for (size_t i = 0; i < parameters.count; i++)
        values[i] = expr_shift(arena, parameters.items[i], 0, outer_start);
    plan_exprs conditions = {0};
    for (size_t i = 0; i < links.count; i++) {
        const silt_expr *link = expr_shift(arena, links.items[i], 0, linked_start);
        ARENA_PUSH(arena, &conditions, expr_rewrite(arena, link, parameter_value, values));
    }
    return conditions;
}

static void mark_parameters(const silt_expr *expr, bool *used) {
    if (expr->kind == EXPR_COLUMN && expr->column >= FIRST_OUTER_COLUMN)
        used[expr->column - FIRST_OUTER_COLUMN] = true;
    for (int i = 0; i < expr->arg_count; i++)
        mark_parameters(expr->args[i], used);
}

static plan_node *distinct_values(const plan_context *context, plan_node *rows, plan_exprs columns) {
    plan_grouping all_columns = {.key = columns_range(context->arena, 0, (int)columns.count)};
    return plan_group_aggregate(context, plan_project(context, rows, columns, NULL), all_columns);
}

/* Each combination of values that the used parameters can have, and perhaps more. Sets each one's column in `places`.
 */
static plan_node *parameter_domain(silt_binder *binder, const bind_outer *outer, const bool *used, int *places) {
    silt_arena *arena = binder->arena;
    plan_exprs own = {0};
    size_t inherited_count = outer->parent ? outer->parent->parameters.count : 0;
    bool *inherited = ARENA_ZEROS(arena, bool, inherited_count);
    for (size_t i = 0; i < outer->parameters.count; i++) {
        const silt_expr *parameter = outer->parameters.items[i];
        if (used[i] && reads_outer(parameter))
            mark_parameters(parameter, inherited);
        else if (used[i])
            places[i] = exprs_intern(arena, &own, parameter);
    }
    plan_node *domain = own.count ? distinct_values(&binder->plan, outer->scope->node, own) : NULL;
    if (!inherited_count || !memchr(inherited, true, inherited_count))
        return domain;

    int *inherited_places = ARENA_ARRAY(arena, int, inherited_count);
    plan_node *rest = parameter_domain(binder, outer->parent, inherited, inherited_places);
    for (size_t i = 0; i < outer->parameters.count; i++) {
        const silt_expr *parameter = outer->parameters.items[i];
        if (used[i] && reads_outer(parameter))
            places[i] = (int)own.count + inherited_places[parameter->column - FIRST_OUTER_COLUMN];
    }
    return domain ? bind_join_on(binder, JOIN_INNER, domain, rest, (plan_exprs){0}, domain->at) : rest;
}

bool bind_parameter_columns(silt_binder *binder, bind_scope *scope, join_kind kind, expr_lists needy,
                            expr_lists rewritten, silt_error *err) {
    silt_arena *arena = binder->arena;
    const size_t count = binder->outer->parameters.count;
    bool *used = ARENA_ZEROS(arena, bool, count);
    for (size_t i = 0; i <= needy.count; i++) {
        plan_exprs exprs = i < needy.count ? needy.items[i] : scope->links;
        for (size_t j = 0; j < exprs.count; j++)
            mark_parameters(exprs.items[j], used);
    }
    int *places = ARENA_ARRAY(arena, int, count);
    plan_node *domain = parameter_domain(binder, binder->outer, used, places);
    TRY(bind_check_width((size_t)scope->node->width + (size_t)domain->width, domain->at, err));

    const silt_expr **columns = ARENA_ZEROS(arena, const silt_expr *, count);
    plan_exprs links = {0};
    for (size_t i = 0; i < count; i++) {
        if (!used[i])
            continue;
        const silt_expr *parameter = binder->outer->parameters.items[i];
        columns[i] = expr_column(arena, scope->node->width + places[i], parameter->type, parameter->at);
        const silt_expr *pair[] = {columns[i], outer_parameter(binder, binder->outer, parameter)};
        const silt_expr *link;
        TRY(expr_call(&binder->plan.env, "IS NOT DISTINCT FROM", pair, COUNT_OF(pair), parameter->at, &link, err));
        ARENA_PUSH(arena, &links, link);
    }
    plan_exprs conditions = exprs_copy(arena, scope->links);
    for (size_t i = 0; i <= rewritten.count; i++) {
        plan_exprs exprs = i < rewritten.count ? rewritten.items[i] : conditions;
        for (size_t j = 0; j < exprs.count; j++)
            exprs.items[j] = expr_rewrite(arena, exprs.items[j], parameter_value, columns);
    }
    scope->node = bind_join_on(binder, kind, scope->node, domain, conditions, scope->node->at);
    scope->links = links;
    return true;
}

bind_scope scope_for_arguments(silt_binder *binder, const bind_scope *left) {
    bind_scope names = *left;
    names.clause = "FROM";
    names.node = NULL; /* There are no rows yet to join a subquery to. */
    names.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    return names;
}

bool bind_argument_parameters(silt_binder *binder, bind_scope *left, plan_exprs args, silt_error *err) {
    expr_lists arguments = {.items = &args, .count = 1};
    if (any_reads_outer(arguments)) {
        TRY(bind_parameter_columns(binder, left, JOIN_INNER, arguments, arguments, err));
        scope_widen(binder, left);
    }
    return true;
}

void bind_filter_or_link(silt_binder *binder, bind_scope *scope, plan_exprs conjuncts) {
    plan_exprs local = {0};
    for (size_t i = 0; i < conjuncts.count; i++)
        ARENA_PUSH(binder->arena, reads_outer(conjuncts.items[i]) ? &scope->links : &local, conjuncts.items[i]);
    if (local.count)
        bind_filter_all(binder, local, &scope->node);
}
