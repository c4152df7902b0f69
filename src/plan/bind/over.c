/* plan/bind/over.c: calls with OVER. */
#include "plan/bind/calls.h"

#include "plan/node/calc.h"
#include "plan/node/rank.h"

#include <strings.h>

enum { MAX_OVER_CALLS = 256 };

/* Fills in what the window takes from the named ones that it builds on, each of which comes before the next. */
static bool resolve_window(const ast_query *query, const ast_window *written, ast_window *out, silt_error *err) {
    *out = *written;
    size_t end = query->windows.count;
    for (ast_name base = written->base; base.text; base = query->windows.items[end]->base) {
        do {
            if (!end)
                return silt_fail(err, SILT_UNDEFINED_OBJECT, base.at, "window \"%s\" does not exist", base.text);
        } while (!name_equal_in_any_case(query->windows.items[--end]->name.text, base.text));
        const ast_window *named = query->windows.items[end];
        if (!out->partition_by.count)
            out->partition_by = named->partition_by;
        if (!out->order_by.count)
            out->order_by = named->order_by;
    }
    return true;
}

bool bind_over(silt_binder *binder, const bind_scope *scope, const ast_expr *call, const silt_expr **out,
               silt_error *err) {
    if (!scope->allows_over) {
        error_set(err, "42P20", call->at, "OVER is not allowed in %s", scope->clause);
        return silt_hint(err, "Filter on it with QUALIFY, or select it in a subquery.");
    }
    if (strcasecmp(call->name.text, "ROW_NUMBER") != 0)
        return bind_unsupported(call->at, arena_printf(binder->arena, "%s with OVER", call->name.text), err);
    if (call->args.count || call->filter)
        return silt_fail(err, SILT_SYNTAX, call->at, "ROW_NUMBER takes no arguments and no FILTER");
    select_calls *calls = scope->calls;
    if (calls->overs.count == MAX_OVER_CALLS)
        return silt_fail(err, SILT_LIMIT, call->at, "a SELECT may have at most %d calls with OVER", MAX_OVER_CALLS);

    ast_window window;
    TRY(resolve_window(calls->query, call->over, &window, err));
    bind_scope inner = *scope;
    inner.clause = "another OVER";
    inner.allows_over = false;
    pending_over over = {.ast = call, .directions = window.order_by.items};
    TRY(bind_exprs(binder, &inner, window.partition_by, &over.partition, err));
    for (size_t i = 0; i < window.order_by.count; i++)
        TRY(bind_exprs(binder, &inner, (ast_exprs){&window.order_by.items[i].expr, 1}, &over.order, err));
    *out = expr_column(binder->arena, FIRST_OVER_COLUMN + (int)calls->overs.count, &type_bigint, call->at);
    ARENA_PUSH(binder->arena, &calls->overs, over);
    ARENA_PUSH(binder->arena, &calls->dependents, over.partition);
    ARENA_PUSH(binder->arena, &calls->dependents, over.order);
    return true;
}

static const silt_expr *after_over(void *results, const silt_expr *part) {
    if (part->kind != EXPR_COLUMN || part->column < FIRST_OVER_COLUMN)
        return NULL;
    return ((const plan_exprs *)results)->items[part->column - FIRST_OVER_COLUMN];
}

void bind_over_nodes(silt_binder *binder, select_calls *calls, plan_node **node) {
    const plan_context *context = &binder->plan;
    plan_exprs results = {0};
    for (size_t i = 0; i < calls->overs.count; i++) {
        const pending_over *over = &calls->overs.items[i];
        plan_ranking ranking = {.directions = over->directions};
        ranking.partition = plan_materialize(context, node, over->partition);
        ranking.order = plan_materialize(context, node, over->order);
        *node = plan_rank(context, *node, ranking, over->ast->at);
        ARENA_PUSH(binder->arena, &results, plan_column(context, *node, (*node)->width - 1));
    }
    if (results.count)
        calls_rewrite(binder->arena, calls, after_over, &results);
}
