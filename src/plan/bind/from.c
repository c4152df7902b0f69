/* plan/bind/from.c: the items of FROM, and the tables and views that they name. */
#include "plan/bind/correlate.h"
#include "plan/bind/match.h"
#include "plan/bind/table.h"

#include "plan/bind/subquery.h"
#include "plan/node/calc.h"

bool bind_view(silt_binder *binder, const catalog_relation *view, plan_node **out, silt_error *err) {
    const silt_zone *zone = binder->plan.env.zone;
    const char *schema = binder->schema;
    const bound_with *withs = binder->withs;
    binder->plan.env.zone = view->zone;
    binder->schema = view->lookup_schema;
    binder->withs = NULL;
    bind_outer *outer = binder->outer;
    binder->outer = NULL;
    bool is_bound = bind_query(binder, view->query, out, err);
    binder->plan.env.zone = zone;
    binder->schema = schema;
    binder->withs = withs;
    binder->outer = outer;
    return is_bound && bind_rename(binder, view->column_names, view->name, out, err);
}

static bool read_relation(silt_binder *binder, const catalog_relation *relation, const ast_from *from, plan_node **out,
                          silt_error *err) {
    if (relation->kind == RELATION_VIEW)
        return bind_view(binder, relation, out, err);
    bound_table table;
    TRY(bind_table(binder, relation, from->hints, &table, err));
    return bind_table_rows(binder, &table, ast_path_span(from->path), out, err);
}

/* A table is read once however often it is named, which is also the only way to read a socket or a pipe twice. */
static bool share_relation(silt_binder *binder, const catalog_relation *relation, const ast_from *from, plan_node **out,
                           silt_error *err) {
    const ast_hint *options = bind_options_hint(from->hints);
    if (options && relation->kind == RELATION_VIEW)
        return silt_fail(err, SILT_BAD_PARAMETER, options->name.at, "view \"%s\" has no options", relation->name);
    if (options)
        return read_relation(binder, relation, from, out, err);
    for (size_t i = 0; i < binder->relations.count; i++) {
        if (binder->relations.items[i].relation != relation)
            continue;
        *out = binder->relations.items[i].node;
        return *out || silt_fail(err, SILT_BAD_DEFINITION, from->at, "view \"%s\" refers to itself", relation->name);
    }
    size_t position = binder->relations.count;
    ARENA_PUSH(binder->arena, &binder->relations, (bound_relation){relation, NULL});
    TRY(read_relation(binder, relation, from, out, err));
    binder->relations.items[position].node = *out;
    return true;
}

static bool bind_named(silt_binder *binder, const ast_from *from, plan_node **out, scope_range *range,
                       silt_error *err) {
    range->name = from->path.items[from->path.count - 1].text;
    *out = from->path.count == 1 ? bind_find_with(binder, range->name) : NULL;
    if (*out)
        return true;
    const catalog_relation *relation;
    if (!catalog_find(binder->catalog, binder->schema, from->path, &relation, err)) {
        bind_suggest_with(binder, range->name, err);
        return false;
    }
    range->schema = catalog_schema_name(relation->schema);
    return share_relation(binder, relation, from, out, err);
}

static bool bind_derived(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    linked_query rows = {0};
    TRY(bind_linked_query(binder, from->query, &rows, err));
    plan_node *named = rows.node;
    if (rows.links.count)
        named = plan_pick(&binder->plan, named, columns_range(binder->arena, 0, rows.width));
    TRY(bind_rename(binder, from->column_aliases, from->alias.text, &named, err));
    *out = scope_of(binder, named, from->alias.text, NULL);
    if (rows.links.count) {
        out->node = rows.node;
        out->links = rows.links;
        scope_widen(binder, out);
    }
    return true;
}

bool bind_from_timeless(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    if (bind_is_correlate(binder, from))
        return bind_lone_correlate(binder, from, out, err);
    plan_node *node = NULL;
    scope_range range = {0};
    switch (from->kind) {
    case AST_FROM_TABLE:
        TRY(bind_named(binder, from, &node, &range, err));
        break;
    case AST_FROM_QUERY:
        return bind_derived(binder, from, out, err);
    case AST_FROM_FUNCTION:
        TRY(bind_table_function(binder, from->call, &node, err));
        break;
    case AST_FROM_JOIN:
        TRY(bind_join(binder, from, out, err));
        if (!from->alias.text)
            return true;
        if (out->links.count)
            return fail_correlated(out->links.items[0]->at, "a join that has an alias", err);
        node = plan_pick(&binder->plan, out->node, scope_shown(binder, out));
        break;
    default:
        TRY(bind_match(binder, from, &node, err));
    }
    if (from->alias.text)
        range = (scope_range){.name = from->alias.text};
    TRY(bind_rename(binder, from->column_aliases, range.name, &node, err));
    *out = scope_of(binder, node, range.name, range.schema);
    return true;
}

bool bind_from_linked(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    if (from->system_time.from)
        return bind_unsupported(from->system_time.from->at, "FOR SYSTEM_TIME anywhere but on the right of a join", err);
    return bind_from_timeless(binder, from, out, err);
}

bool bind_from(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    TRY(bind_from_linked(binder, from, out, err));
    return !out->links.count || fail_correlated(out->links.items[0]->at, "this part of FROM", err);
}
