/* plan/bind/over.c: calls with OVER. */
#include "plan/bind/over_call.h"

#include "plan/node/calc.h"
#include "plan/node/over.h"
#include "plan/node/rank.h"
#include "plan/ordering.h"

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
        if (!out->frame) {
            out->frame = named->frame;
            out->start = named->start;
            out->end = named->end;
        }
    }
    return true;
}

bool bind_over(silt_binder *binder, const bind_scope *scope, const ast_expr *call, const silt_expr **out,
               silt_error *err) {
    if (!scope->allows_over) {
        error_set(err, "42P20", call->at, "OVER is not allowed in %s", scope->clause);
        return silt_hint(err, "Filter on it with QUALIFY, or select it in a subquery.");
    }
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
    TRY(bind_order_exprs(binder, &inner, window.order_by, &over.order, err));
    pending_over_call *own = ARENA_NEW(binder->arena, pending_over_call);
    TRY(bind_over_call(binder, &inner, call, &window, over.order, own, err));
    over.call = own;
    *out = expr_column(binder->arena, FIRST_OVER_COLUMN + (int)calls->overs.count, own->call.call.type, call->at);
    ARENA_PUSH(binder->arena, &calls->dependents, own->operands);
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

static bool same_exprs(plan_exprs a, plan_exprs b) {
    TRY(a.count == b.count);
    for (size_t i = 0; i < a.count; i++)
        TRY(expr_equal(a.items[i], b.items[i]));
    return true;
}

static bool same_window(const pending_over *a, const pending_over *b) {
    TRY(same_exprs(a->partition, b->partition) && same_exprs(a->order, b->order));
    for (size_t i = 0; i < a->order.count; i++)
        TRY(a->directions[i].is_descending == b->directions[i].is_descending &&
            a->directions[i].nulls == b->directions[i].nulls);
    return true;
}

/* It gets a node of its own, which a filter on it can replace. */
static bool can_be_limited(const pending_over *over) {
    const analytic_function *function = over->call->call.analytic;
    return function && (function->id == ANALYTIC_ROW_NUMBER || function->id == ANALYTIC_RANK ||
                        function->id == ANALYTIC_DENSE_RANK);
}

/* Nodes are stacked in this order. Those that follow time need insert-only rows, and only the top one can be limited.
 */
typedef enum { LAYER_BY_TIME, LAYER_RANKING_BY_TIME, LAYER_OTHER, LAYER_RANKING, LAYER_COUNT } over_layer;

static over_layer layer_of(const plan_context *context, const plan_node *input, const pending_over *over) {
    bool follows_time = false;
    if (over->order.count && over->order.items[0]->kind == EXPR_COLUMN) {
        sort_key lead = {over->order.items[0]->column, over->directions[0].is_descending};
        over_call call = over->call->call;
        plan_over_window window = {.order = {&lead, (int)over->order.count}, .calls = &call, .call_count = 1};
        follows_time = over_follows_time(context, input, &window);
    }
    if (can_be_limited(over))
        return follows_time ? LAYER_RANKING_BY_TIME : LAYER_RANKING;
    return follows_time ? LAYER_BY_TIME : LAYER_OTHER;
}

typedef VECTOR(size_t) over_group;

static void add_ranking(const plan_context *context, const select_calls *calls, over_group group, plan_node **node,
                        plan_exprs results) {
    const pending_over *over = &calls->overs.items[group.items[0]];
    plan_ranking ranking = {.function = over->call->call.analytic, .directions = over->directions};
    ranking.partition = plan_materialize(context, node, over->partition);
    ranking.order = plan_materialize(context, node, over->order);
    *node = plan_rank(context, *node, ranking, over->ast->at);
    for (size_t i = 0; i < group.count; i++)
        results.items[group.items[i]] = plan_column(context, *node, (*node)->width - 1);
}

static void add_window(const plan_context *context, const select_calls *calls, over_group group, plan_node **node,
                       plan_exprs results) {
    const pending_over *over = &calls->overs.items[group.items[0]];
    plan_over_window window = {.calls = ARENA_ARRAY(context->arena, over_call, group.count)};
    window.partition = plan_materialize(context, node, over->partition);
    window.order = ordering_of(context->arena, plan_materialize(context, node, over->order), over->directions);
    for (size_t i = 0; i < group.count; i++)
        window.calls[window.call_count++] =
            over_call_materialize(context, calls->overs.items[group.items[i]].call, node);
    const int first = (*node)->width;
    *node = plan_over(context, *node, window, over->ast->at);
    for (size_t i = 0; i < group.count; i++)
        results.items[group.items[i]] = plan_column(context, *node, first + (int)i);
}

void bind_over_nodes(silt_binder *binder, select_calls *calls, plan_node **node) {
    const plan_context *context = &binder->plan;
    const pending_over *overs = calls->overs.items;
    const size_t count = calls->overs.count;
    plan_exprs results = {ARENA_ZEROS(binder->arena, const silt_expr *, count), count};
    over_layer *layers = ARENA_ARRAY(binder->arena, over_layer, count);
    for (size_t i = 0; i < count; i++)
        layers[i] = layer_of(context, *node, &overs[i]);
    for (over_layer layer = 0; layer < LAYER_COUNT; layer++) {
        for (size_t i = 0; i < count; i++) {
            if (layers[i] != layer || results.items[i])
                continue;
            const bool is_ranking = can_be_limited(&overs[i]);
            over_group group = {0};
            for (size_t j = i; j < count; j++) {
                if (layers[j] == layer && same_window(&overs[i], &overs[j]) &&
                    (!is_ranking || overs[j].call->call.analytic == overs[i].call->call.analytic))
                    ARENA_PUSH(binder->arena, &group, j);
            }
            (is_ranking ? add_ranking : add_window)(context, calls, group, node, results);
        }
    }
    if (count)
        calls_rewrite(binder->arena, calls, after_over, &results);
}
