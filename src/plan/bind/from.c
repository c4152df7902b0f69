/* plan/bind/from.c: the items of FROM, and the tables and views that they name. */
#include "plan/bind/correlate.h"
#include "plan/bind/match.h"
#include "plan/bind/materialized.h"
#include "plan/bind/table.h"

#include "catalog/uses.h"
#include "plan/bind/mapped.h"
#include "plan/bind/stored.h"
#include "plan/bind/streaming_hint.h"
#include "plan/bind/time_clause.h"
#include "plan/node/calc.h"

/* Until a statement has read this many stored tables, each mention of a view over them gets a copy of its own, into
 * which filters can go. Views that name one another twice would double that for ever. */
enum { UNSHARED_STORED_READS = 64 };
/* So would those that do it with a time clause. */
enum { MAX_COPIES = 10000 };

static bool has_correlated_time(const silt_binder *binder) {
    return time_is_correlated(binder->times.system) || time_is_correlated(binder->times.valid);
}

/* The query of a view or a WITH name, which sees only the names that it was written among. */
static bool bind_elsewhere(silt_binder *binder, const ast_query *query, const bound_with *withs, linked_query *out,
                           silt_error *err) {
    if ((binder->times.system || binder->times.valid || binder->times.plan_number) && ++binder->copies > MAX_COPIES)
        return silt_fail(err, SILT_LIMIT, query->at, "views and WITH names are read at too many different times");
    const bound_with *own_withs = binder->withs;
    bind_outer *outer = binder->outer;
    binder->withs = withs;
    binder->outer = has_correlated_time(binder) ? outer : NULL;
    bool is_bound = bind_linked_query(binder, query, out, err);
    binder->withs = own_withs;
    binder->outer = outer;
    return is_bound;
}

static bool bind_view_query(silt_binder *binder, const catalog_relation *view, linked_query *out, silt_error *err) {
    const silt_zone *zone = binder->plan.env.zone;
    const char *schema = binder->schema;
    binder->plan.env.zone = view->zone;
    binder->schema = view->lookup_schema;
    bool is_bound = bind_elsewhere(binder, view->query, NULL, out, err);
    binder->plan.env.zone = zone;
    binder->schema = schema;
    return is_bound;
}

bool bind_view(silt_binder *binder, const catalog_relation *view, plan_node **out, silt_error *err) {
    linked_query rows = {0};
    TRY(bind_view_query(binder, view, &rows, err));
    *out = rows.node;
    return bind_rename(binder, view->column_names, view->name, out, err);
}

static bool scope_of_query(silt_binder *binder, const linked_query *rows, ast_names names, const char *owner,
                           bind_scope *out, silt_error *err) {
    plan_node *named = rows->node;
    if (rows->links.count)
        named = plan_pick(&binder->plan, named, columns_range(binder->arena, 0, rows->width));
    TRY(bind_rename(binder, names, owner, &named, err));
    *out = scope_of(binder, named, NULL, NULL);
    if (rows->links.count) {
        out->node = rows->node;
        out->links = rows->links;
        scope_widen(binder, out);
    }
    return true;
}

static bool read_relation(silt_binder *binder, const catalog_relation *relation, const ast_from *from, bind_scope *out,
                          silt_error *err) {
    if (relation->query) {
        linked_query rows = {0};
        TRY(bind_view_query(binder, relation, &rows, err));
        return scope_of_query(binder, &rows, relation->column_names, relation->name, out, err);
    }
    bound_table table;
    plan_node *node;
    TRY(bind_table(binder, relation, from->hints, &table, err));
    TRY(bind_table_rows(binder, &table, ast_path_span(from->path), &node, err));
    *out = scope_of(binder, node, NULL, NULL);
    return true;
}

/* A table is read once however often it is named, which is also the only way to read a socket or a pipe twice. */
static bool share_relation(silt_binder *binder, const catalog_relation *relation, const ast_from *from, bind_scope *out,
                           silt_error *err) {
    for (size_t i = 0; i < binder->relations.count; i++) {
        const bound_relation *known = &binder->relations.items[i];
        if (known->relation != relation)
            continue;
        if (!known->node)
            return silt_fail(err, SILT_BAD_DEFINITION, from->at, "view \"%s\" refers to itself", relation->name);
        if (!relation->query || bind_times_equal(known->times, binder->times)) {
            *out = scope_of(binder, known->node, NULL, NULL);
            return true;
        }
    }
    const size_t position = binder->relations.count;
    const int earlier_reads = binder->stored_reads;
    ARENA_PUSH(binder->arena, &binder->relations, (bound_relation){relation, NULL, binder->times});
    TRY(read_relation(binder, relation, from, out, err));
    binder->relations.items[position].node = out->node;
    if (out->links.count || (binder->stored_reads > earlier_reads && binder->stored_reads < UNSHARED_STORED_READS))
        binder->relations.items[position].relation = NULL;
    return true;
}

/* As a query, it means what it does to other sessions, whatever is temporary in this one. */
static bool bind_materialized(silt_binder *binder, const catalog_relation *view, const ast_from *from, bind_scope *out,
                              silt_error *err) {
    bool reads_table = false;
    TRY(bind_reads_view_table(binder, view, &reads_table, err));
    if (reads_table)
        return bind_stored_table(binder, view, ast_path_span(from->path), out, err);
    const bool hid = catalog_hide_temporary(binder->catalog, true);
    const bool was_in_materialized = binder->is_in_materialized;
    binder->is_in_materialized = true;
    const bool is_bound = share_relation(binder, view, from, out, err);
    binder->is_in_materialized = was_in_materialized;
    catalog_hide_temporary(binder->catalog, hid);
    return is_bound || silt_prefix(err, "view \"%s\" is read as its query here: ", view->name);
}

static bool bind_relation(silt_binder *binder, const catalog_relation *relation, const ast_from *from, bind_scope *out,
                          silt_error *err) {
    ast_hints hints = from->hints;
    TRY(relation->kind == RELATION_CONNECTOR_TABLE || bind_streaming_hint(binder, hints, &hints, err));
    const ast_hint *options = bind_options_hint(hints);
    const silt_span at = ast_path_span(from->path);
    if (options && relation->kind != RELATION_CONNECTOR_TABLE) {
        return silt_fail(err, SILT_BAD_PARAMETER, options->name.at, "%s \"%s\" has no options",
                         relation->query ? "view" : "stored table", relation->name);
    }
    if (!options && bind_reads_versions(binder, relation))
        return bind_mapped_relation(binder, relation, at, out, err);
    bool has_period = relation->query || (relation->stored && relation->stored->period.name);
    if (from->valid_time.form != AST_TIME_NONE && !has_period) {
        error_set(err, SILT_UNDEFINED_OBJECT, from->valid_time.at, "table \"%s\" has no period of valid time",
                  relation->name);
        return silt_hint(err, "A stored table gets one with PERIOD FOR name (start, end).");
    }
    if (relation->kind == RELATION_MATERIALIZED_VIEW)
        return bind_materialized(binder, relation, from, out, err);
    if (relation->kind == RELATION_STORED_TABLE)
        return bind_stored_table(binder, relation, at, out, err);
    if (relation->kind == RELATION_CONNECTOR_TABLE && binder->times.system)
        return fail_no_history(relation->name, binder->times.system, at, err);
    return (options ? read_relation : share_relation)(binder, relation, from, out, err);
}

static bool bind_with_name(silt_binder *binder, const bound_with *with, bind_scope *out, silt_error *err) {
    if (bind_times_equal(with->times, binder->times)) {
        *out = scope_of(binder, with->node, NULL, NULL);
        return true;
    }
    linked_query rows = {0};
    TRY(bind_elsewhere(binder, with->ast->query, with->outer, &rows, err));
    return scope_of_query(binder, &rows, with->ast->columns, with->ast->name.text, out, err);
}

static bool bind_named(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    const char *name = from->path.items[from->path.count - 1].text;
    const bound_with *with = from->path.count == 1 ? bind_find_with(binder->withs, name) : NULL;
    const catalog_relation *relation = NULL;
    if (!with && !catalog_find(binder->catalog, binder->schema, from->path, &relation, err)) {
        bind_suggest_with(binder, name, err);
        return false;
    }
    TRY(with ? bind_with_name(binder, with, out, err) : bind_relation(binder, relation, from, out, err));
    out->ranges.items[0].name = name;
    out->ranges.items[0].schema = relation ? catalog_schema_name(relation->schema) : NULL;
    return true;
}

/* For a scope of one range. */
static bool apply_alias(silt_binder *binder, const ast_from *from, bind_scope *scope, silt_error *err) {
    scope_range *range = &scope->ranges.items[0];
    if (from->alias.text) {
        range->name = from->alias.text;
        range->schema = NULL;
    }
    if (!from->column_aliases.count)
        return true;
    silt_field *fields = arena_copy(binder->arena, scope->fields, sizeof(silt_field) * (size_t)scope->width);
    TRY(bind_name_fields(from->column_aliases, range->name, fields, range->count, err));
    scope->fields = fields;
    if (scope->bare_fields)
        scope_show(binder, scope, scope->shown);
    if (range->count < scope->width)
        return true;
    return bind_rename(binder, from->column_aliases, range->name, &scope->node, err);
}

static plan_node *shown_rows(silt_binder *binder, const bind_scope *scope) {
    silt_column_list shown = scope_shown(binder, scope);
    plan_node *node = plan_pick(&binder->plan, scope->node, shown);
    for (int i = 0; i < shown.count; i++)
        node->fields[i].name = scope->fields[shown.items[i]].name;
    return node;
}

static bool bind_item(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    if (bind_is_correlate(binder, from))
        return bind_lone_correlate(binder, from, out, err);
    plan_node *node = NULL;
    linked_query rows = {0};
    switch (from->kind) {
    case AST_FROM_TABLE:
        TRY(bind_named(binder, from, out, err));
        break;
    case AST_FROM_QUERY:
        TRY(bind_linked_query(binder, from->query, &rows, err));
        TRY(scope_of_query(binder, &rows, (ast_names){0}, NULL, out, err));
        break;
    case AST_FROM_FUNCTION:
        TRY(bind_is_history_call(from->call) ? bind_history_call(binder, from, &node, err)
                                             : bind_table_function(binder, from->call, &node, err));
        break;
    case AST_FROM_JOIN:
        TRY(bind_join(binder, from, out, err));
        if (!from->alias.text)
            return true;
        if (out->links.count)
            return fail_correlated(out->links.items[0]->at, "a join that has an alias", err);
        node = shown_rows(binder, out);
        break;
    default:
        TRY(bind_match(binder, from, &node, err));
    }
    if (node)
        *out = scope_of(binder, node, NULL, NULL);
    return apply_alias(binder, from, out, err);
}

bool bind_from_at(silt_binder *binder, const ast_from *from, bind_times times, bind_scope *out, silt_error *err) {
    const bind_times outer_times = binder->times;
    binder->times = times;
    bool is_bound = bind_item(binder, from, out, err);
    binder->times = outer_times;
    return is_bound && bind_check_period_met(from, times, err);
}

bool bind_from_linked(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    bind_times times;
    TRY(bind_times_of(binder, from, &times, err));
    return bind_from_at(binder, from, times, out, err);
}

bool bind_from(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err) {
    TRY(bind_from_linked(binder, from, out, err));
    return !out->links.count || fail_correlated(out->links.items[0]->at, "this part of FROM", err);
}
