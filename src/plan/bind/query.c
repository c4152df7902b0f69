/* plan/bind/query.c: what every kind of query has: WITH, and the limits on its size. */
#include "plan/bind/binder.h"

#include "base/suggest.h"
#include "plan/bind/metrics.h"
#include "plan/node/calc.h"

enum { MAX_QUERY_DEPTH = 500 }; /* Queries and views inside one another. */

silt_binder binder_new(silt_catalog *catalog, const plan_settings *settings, silt_arena *arena) {
    return (silt_binder){
        .plan = {.arena = arena,
                 .settings = settings,
                 .env = {arena, settings->zone},
                 .ttl_us = settings->state_ttl_us},
        .arena = arena,
        .catalog = catalog,
        .schema = settings->schema,
    };
}

void binder_make_batch(silt_binder *binder) {
    plan_settings *settings = arena_copy(binder->arena, binder->plan.settings, sizeof *settings);
    settings->is_batch = true;
    settings->stored_mode = STORED_ONCE;
    binder->plan.settings = settings;
}

bool bind_check_width(size_t width, silt_span at, silt_error *err) {
    return width <= PLAN_MAX_COLUMNS ||
           silt_fail(err, SILT_LIMIT, at, "a row may have at most %d columns", PLAN_MAX_COLUMNS);
}

bool bind_name_fields(ast_names names, const char *owner, silt_field *fields, int width, silt_error *err) {
    if (names.count && names.count != (size_t)width) {
        return silt_fail(err, SILT_SYNTAX, ast_path_span(names), "\"%s\" has %d columns, but %zu names are given",
                         owner, width, names.count);
    }
    for (size_t i = 0; i < names.count; i++) {
        const char *name = fields[i].name = names.items[i].text;
        if (name_find_exact(NAMES_OF(names.items, i, text), name) >= 0)
            return silt_fail(err, SILT_DUPLICATE_COLUMN, names.items[i].at, "column \"%s\" is named twice", name);
    }
    return true;
}

bool bind_rename(silt_binder *binder, ast_names names, const char *owner, plan_node **node, silt_error *err) {
    if (!names.count)
        return true;
    *node = plan_pick(&binder->plan, *node, columns_range(binder->arena, 0, (*node)->width));
    return bind_name_fields(names, owner, (*node)->fields, (*node)->width, err);
}

const bound_with *bind_find_with(const bound_with *innermost, const char *name) {
    for (const bound_with *with = innermost; with; with = with->outer) {
        if (strcmp(with->ast->name.text, name) == 0)
            return with;
    }
    for (const bound_with *with = innermost; with; with = with->outer) {
        if (name_equal_in_any_case(with->ast->name.text, name))
            return with;
    }
    return NULL;
}

void bind_suggest_with(const silt_binder *binder, const char *typed, silt_error *err) {
    suggestion search = {.typed = typed};
    for (const bound_with *with = binder->withs; with; with = with->outer)
        suggest_offer(&search, with->ast->name.text);
    suggest_hint(&search, err);
}

static bool bind_withs(silt_binder *binder, const ast_query *query, silt_error *err) {
    if (query->with.count > PLAN_MAX_HEIGHT)
        return silt_fail(err, SILT_LIMIT, query->at, "WITH may name at most %d queries", PLAN_MAX_HEIGHT);
    for (size_t i = 0; i < query->with.count; i++) {
        const ast_with *with = &query->with.items[i];
        if (name_find_exact(NAMES_OF(query->with.items, i, name.text), with->name.text) >= 0)
            return silt_fail(err, SILT_DUPLICATE_TABLE, with->name.at, "WITH names \"%s\" twice", with->name.text);
        bound_with bound = {.ast = with, .times = binder->times, .outer = binder->withs};
        TRY(bind_query(binder, with->query, &bound.node, err));
        TRY(bind_rename(binder, with->columns, with->name.text, &bound.node, err));
        binder->withs = arena_copy(binder->arena, &bound, sizeof bound);
    }
    return true;
}

static bool bind_body(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err) {
    TRY(query->kind != AST_METRICS || metrics_expand(binder, binder->schema, query, &query, err));
    if (query->kind == AST_SELECT)
        return bind_select(binder, query, out, err);
    TRY((query->kind == AST_VALUES ? bind_values : bind_set_operation)(binder, query, out, err));
    return bind_result_order(binder, query, out, err);
}

static bool fail_too_deep(const ast_query *query, silt_error *err) {
    return silt_fail(err, SILT_LIMIT, query->at, "queries and views are nested too deeply");
}

bool bind_query(silt_binder *binder, const ast_query *query, plan_node **out, silt_error *err) {
    if (binder->depth == MAX_QUERY_DEPTH)
        return fail_too_deep(query, err);
    const bound_with *outer = binder->withs;
    binder->depth++;
    TRY(bind_withs(binder, query, err));
    TRY(bind_body(binder, query, out, err));
    binder->depth--;
    binder->withs = outer;
    return (*out)->height <= PLAN_MAX_HEIGHT || fail_too_deep(query, err);
}
