/* plan/bind/aggregate.c: a call of an aggregate function, or of GROUPING. */
#include "plan/bind/calls.h"

#include "plan/bind/user_function.h"

#include <strings.h>

enum { MAX_GROUPING_ARGS = 63 };

static bool is_group_id(const ast_expr *call) {
    return strcasecmp(call->name.text, "GROUP_ID") == 0;
}

static bool is_grouping(const ast_expr *call) {
    return is_group_id(call) || strcasecmp(call->name.text, "GROUPING") == 0 ||
           strcasecmp(call->name.text, "GROUPING_ID") == 0;
}

bool bind_is_aggregate(const ast_expr *call) {
    return !call->path.count && (is_grouping(call) || aggregate_find(call->name.text));
}

static bool bind_grouping(silt_binder *binder, const bind_scope *inner, const ast_expr *call, const silt_expr **out,
                          silt_error *err) {
    if (is_group_id(call)) {
        if (call->args.count || call->filter || call->is_distinct)
            return silt_fail(err, SILT_SYNTAX, call->at, "GROUP_ID takes no arguments and no FILTER");
    } else if (!call->args.count || call->args.count > MAX_GROUPING_ARGS || call->filter || call->is_distinct) {
        return silt_fail(err, SILT_SYNTAX, call->at, "%s takes just 1 to %d expressions of GROUP BY", call->name.text,
                         MAX_GROUPING_ARGS);
    }
    plan_exprs args = {0};
    TRY(bind_exprs(binder, inner, call->args, &args, err));
    *out =
        expr_column(binder->arena, FIRST_GROUPING_COLUMN + (int)inner->calls->groupings.count, &type_bigint, call->at);
    ARENA_PUSH(binder->arena, &inner->calls->groupings, args);
    return true;
}

static bool same_aggregate(const pending_aggregate *a, const pending_aggregate *b) {
    TRY(a->call.function == b->call.function && a->call.is_distinct == b->call.is_distinct);
    TRY(a->args.count == b->args.count);
    for (size_t i = 0; i < a->args.count; i++)
        TRY(expr_equal(a->args.items[i], b->args.items[i]));
    return a->filter && b->filter ? expr_equal(a->filter, b->filter) : a->filter == b->filter;
}

static bool bind_arguments(silt_binder *binder, const bind_scope *inner, const ast_expr *call, pending_aggregate *out,
                           silt_error *err) {
    if (call->order_by.count)
        return bind_unsupported(call->at, "an aggregate with ORDER BY", err);
    if (call->ignores_nulls)
        out->call.function = aggregate_ignoring_nulls(out->call.function);
    if (!out->call.function)
        return silt_fail(err, SILT_SYNTAX, call->at, "%s does not take IGNORE NULLS", call->name.text);
    bool is_count = strcasecmp(call->name.text, "COUNT") == 0;
    bool has_star = call->args.count == 1 && call->args.items[0]->kind == AST_STAR && !call->args.items[0]->path.count;
    if (!is_count || !has_star || call->is_distinct)
        TRY(bind_exprs(binder, inner, call->args, &out->args, err));
    if (is_count && !call->is_distinct && out->args.count == 1 && out->args.items[0]->kind == EXPR_CONSTANT &&
        !out->args.items[0]->value.is_null)
        out->args.count = 0;
    if (call->filter)
        TRY(bind_condition(binder, inner, "FILTER", call->filter, &out->filter, err));
    return aggregate_bind(&binder->plan.env, out->call.function, out->args.items, (int)out->args.count, call->at,
                          &out->call.type, err);
}

/* An argument is computed for every row, so one that can fail is kept from the rows that the filter leaves out. */
static bool guard_arguments(silt_binder *binder, pending_aggregate *aggregate, silt_error *err) {
    for (size_t i = 0; aggregate->filter && i < aggregate->args.count; i++) {
        const silt_expr **arg = &aggregate->args.items[i];
        if (expr_can_fail(*arg))
            TRY(expr_guard(&binder->plan.env, aggregate->filter, arg, err));
    }
    return true;
}

bool bind_aggregate_call(silt_binder *binder, const bind_scope *inner, const ast_expr *call,
                         const aggregate_function *function, pending_aggregate *out, silt_error *err) {
    *out = (pending_aggregate){.call = {.function = function, .is_distinct = call->is_distinct, .at = call->at}};
    TRY(bind_arguments(binder, inner, call, out, err));
    return guard_arguments(binder, out, err);
}

bool bind_aggregate(silt_binder *binder, const bind_scope *scope, const ast_expr *call, const silt_expr **out,
                    silt_error *err) {
    if (!scope->allows_aggregates) {
        error_set(err, SILT_GROUPING, call->at, "%s is an aggregate, which is not allowed in %s", call->name.text,
                  scope->clause);
        return strcmp(scope->clause, "WHERE") == 0 && silt_hint(err, "Filter groups with HAVING.");
    }
    bind_scope inner = *scope;
    inner.clause = "another aggregate";
    inner.allows_aggregates = inner.allows_over = false;
    if (is_grouping(call))
        return bind_grouping(binder, &inner, call, out, err);

    pending_aggregate aggregate;
    TRY(bind_aggregate_call(binder, &inner, call, bind_find_aggregate(binder, call), &aggregate, err));
    select_calls *calls = scope->calls;
    size_t position = 0;
    while (position < calls->aggregates.count && !same_aggregate(&calls->aggregates.items[position], &aggregate))
        position++;
    if (position == calls->aggregates.count)
        ARENA_PUSH(binder->arena, &calls->aggregates, aggregate);
    *out = expr_column(binder->arena, FIRST_AGGREGATE_COLUMN + (int)position, aggregate.call.type, call->at);
    return bind_check_width(calls->aggregates.count, call->at, err);
}
