#include "plan/bind/metrics.h"

#include "catalog/functions.h"
#include "plan/bind/calls.h"
#include "plan/bind/user_function.h"

static bool check_parts(silt_binder *binder, const ast_expr *expr, bool *has_aggregate, silt_error *err) {
    if (expr->over || (expr->query && expr->kind != AST_TABLE))
        return silt_fail(err, SILT_BAD_DEFINITION, expr->at, "a metric cannot have %s",
                         expr->over ? "OVER" : "a subquery");
    if (expr->kind == AST_CALL) {
        const catalog_function *own = bind_find_function(binder, expr);
        *has_aggregate |= own ? own->callable.kind == USER_AGGREGATE : bind_is_aggregate(expr);
    }
    for (size_t i = 0; i < expr->args.count; i++)
        TRY(check_parts(binder, expr->args.items[i], has_aggregate, err));
    return !expr->filter || check_parts(binder, expr->filter, has_aggregate, err);
}

bool bind_check_metric(silt_binder *binder, const ast_statement *create, silt_error *err) {
    const ast_expr *value = create->query->items.items[0].expr;
    if (create->is_temporary)
        return silt_fail(err, SILT_UNSUPPORTED, create->at, "a metric cannot be temporary");
    bool has_aggregate = false;
    TRY(check_parts(binder, value, &has_aggregate, err));
    if (has_aggregate)
        return true;
    error_set(err, SILT_BAD_DEFINITION, value->at, "a metric must be an aggregate");
    return silt_hint(err, "Use a function such as SUM or COUNT, or an expression of those.");
}

static bool find_metric(const silt_binder *binder, const char *schema, const ast_query *query, ast_names path,
                        const catalog_relation **out, silt_error *err) {
    if (catalog_find_metric(binder->catalog, schema, path, out, err))
        return true;
    const ast_names view = query->view_name;
    silt_error ignored;
    return path.count == 1 && view.count > 1 &&
           catalog_find_metric(binder->catalog, view.items[view.count - 2].text, path, out, &ignored);
}

static ast_from *from_of(silt_arena *arena, const catalog_relation *relation, silt_span at) {
    const ast_name parts[] = {{catalog_schema_name(relation->schema), at}, {relation->name, at}};
    ast_from from = {.kind = AST_FROM_TABLE, .at = at, .path = {arena_copy(arena, parts, sizeof parts), 2}};
    return arena_copy(arena, &from, sizeof from);
}

static bool add_dimensions(silt_arena *arena, const ast_query *query, ast_query *select, silt_error *err) {
    select->has_group_by = query->items.count > 0;
    for (size_t i = 0; i < query->items.count; i++) {
        const ast_item item = query->items.items[i];
        if (item.expr->kind == AST_STAR || item.expr->kind == AST_LITERAL)
            return silt_fail(err, SILT_SYNTAX, item.expr->at, "BY takes columns, or expressions of them");
        ARENA_PUSH(arena, &select->items, item);
        ARENA_PUSH(arena, &select->group_by, item.expr);
    }
    return true;
}

bool metrics_expand(const silt_binder *binder, const char *schema, const ast_query *query, const ast_query **out,
                    silt_error *err) {
    silt_arena *arena = binder->arena;
    ast_query *select = ARENA_NEW(arena, ast_query);
    *select = (ast_query){.kind = AST_SELECT, .at = query->at};
    TRY(add_dimensions(arena, query, select, err));
    const catalog_relation *measured = NULL;
    for (size_t i = 0; i < query->metrics.count; i++) {
        const silt_span at = ast_path_span(query->metrics.items[i]);
        const catalog_relation *metric;
        const catalog_relation *relation;
        TRY(find_metric(binder, schema, query, query->metrics.items[i], &metric, err));
        TRY(catalog_find(binder->catalog, metric->lookup_schema, metric->query->from->path, &relation, err));
        if (measured && measured != relation) {
            error_set(err, SILT_BAD_DEFINITION, at, "metric \"%s\" is on \"%s\", but those before it are on \"%s\"",
                      metric->name, relation->name, measured->name);
            return silt_hint(err, "Define the metrics on one view that joins the two.");
        }
        measured = relation;
        select->from = from_of(arena, relation, at);
        const ast_item item = {metric->query->items.items[0].expr, {metric->name, at}, metric};
        ARENA_PUSH(arena, &select->items, item);
    }
    *out = select;
    return true;
}
