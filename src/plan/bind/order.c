/* plan/bind/order.c: ORDER BY, LIMIT and OFFSET. */
#include "plan/bind/binder.h"

#include "plan/node/calc.h"
#include "plan/node/sort.h"
#include "plan/ordering.h"

bool bind_order_exprs(silt_binder *binder, const bind_scope *scope, ast_orders orders, plan_exprs *out,
                      silt_error *err) {
    for (size_t i = 0; i < orders.count; i++)
        TRY(bind_exprs(binder, scope, (ast_exprs){&orders.items[i].expr, 1}, out, err));
    return true;
}

/* A position, or an expression over the result's columns. */
static bool bind_result_key(silt_binder *binder, const silt_field *fields, int width, const ast_expr *ast,
                            const silt_expr **out, silt_error *err) {
    bind_scope scope = {.fields = fields, .width = width, .clause = "this ORDER BY"};
    ARENA_PUSH(binder->arena, &scope.ranges, ((scope_range){.count = width}));
    TRY(bind_expr(binder, &scope, ast, out, err));
    if (ast->kind != AST_LITERAL || !type_is_integer((*out)->type))
        return true;
    int64_t position = (*out)->value.i64;
    if (position < 1 || position > width) {
        return silt_fail(err, "42P10", ast->at, "ORDER BY %lld is out of range: the result has %d column%s",
                         (long long)position, width, width == 1 ? "" : "s");
    }
    *out = expr_column(binder->arena, (int)position - 1, fields[position - 1].type, ast->at);
    return true;
}

bool bind_select_order(silt_binder *binder, const bind_scope *scope, const ast_query *query, plan_exprs items,
                       const char *const *names, plan_exprs *out, silt_error *err) {
    silt_field *fields = ARENA_ARRAY(binder->arena, silt_field, items.count);
    for (size_t i = 0; i < items.count; i++)
        fields[i] = (silt_field){names[i], items.items[i]->type};
    bind_scope source = *scope;
    source.clause = "ORDER BY";
    for (size_t i = 0; i < query->order_by.count; i++) {
        const ast_expr *ast = query->order_by.items[i].expr;
        const silt_expr *key;
        silt_binder trial = *binder;
        trial.outer = NULL;
        if (bind_result_key(&trial, fields, (int)items.count, ast, &key, err))
            key = expr_substitute(binder->arena, key, items.items);
        else
            TRY(ast->kind != AST_LITERAL && bind_expr(binder, &source, ast, &key, err));
        ARENA_PUSH(binder->arena, out, key);
    }
    return true;
}

static bool bind_count(silt_binder *binder, const char *clause, const ast_expr *ast, int64_t *out, silt_error *err) {
    if (!ast)
        return true;
    const silt_expr *count;
    silt_binder pinning = *binder;
    pinning.pins_parameters = true;
    TRY(bind_expr(&pinning, &(bind_scope){.clause = clause}, ast, &count, err));
    if (count->kind != EXPR_CONSTANT || !type_is_integer(count->type) || count->value.is_null || count->value.i64 < 0)
        return silt_fail(err, SILT_SYNTAX, ast->at, "%s must be a constant whole number that is not negative", clause);
    *out = count->value.i64;
    return true;
}

bool bind_order_limit(silt_binder *binder, const ast_query *query, plan_exprs keys, silt_column_list partition,
                      plan_node **node, silt_error *err) {
    /* Only the outermost query has an order to show. Inside another, ORDER BY serves just to choose rows. */
    if (!query->limit && !query->offset && (!keys.count || binder->depth > 1))
        return true;
    plan_sorting sorting = {partition, .limit = TOP_NO_END};
    TRY(bind_count(binder, "OFFSET", query->offset, &sorting.offset, err));
    TRY(bind_count(binder, "LIMIT", query->limit, &sorting.limit, err));
    binder->plan.settles_early |=
        query->limit != NULL; /* It can end the sink's input while what feeds it still runs. */

    const plan_context *context = &binder->plan;
    const int width = (*node)->width;
    sorting.order = ordering_of(binder->arena, plan_materialize(context, node, keys), query->order_by.items);
    *node = plan_sort(context, *node, sorting, keys.count ? query->order_by.items[0].expr->at : query->at);
    *node = plan_pick(context, *node, columns_range(binder->arena, 0, width));
    return true;
}

bool bind_result_order(silt_binder *binder, const ast_query *query, plan_node **node, silt_error *err) {
    plan_exprs keys = {0};
    for (size_t i = 0; i < query->order_by.count; i++) {
        const silt_expr *key;
        TRY(bind_result_key(binder, (*node)->fields, (*node)->width, query->order_by.items[i].expr, &key, err));
        ARENA_PUSH(binder->arena, &keys, key);
    }
    return bind_order_limit(binder, query, keys, (silt_column_list){0}, node, err);
}
