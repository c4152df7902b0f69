/* ERASE: a sink for each table whose versions the condition can be tested on. session/erase.c does the rest. */
#include "table/erase.h"

#include "catalog/job_tables.h"
#include "catalog/materialized.h"
#include "catalog/names.h"
#include "plan/bind/history.h"
#include "plan/bind/stored.h"
#include "plan/bind/subquery.h"
#include "plan/node/calc.h"
#include "plan/node/sink.h"
#include "table/mapped/mapped.h"

#include <inttypes.h>

typedef struct {
    table_erase_spec spec;
    silt_catalog *catalog;
    const catalog_relation *relation;
} erasure;

/* The condition is left out, as it may name what was erased. */
static void audit_erasure(void *context, uint64_t version_count) {
    const erasure *self = context;
    SCOPED(buffer_free) silt_buffer detail = {0};
    buffer_printf(&detail, "%" PRIu64 " version%s", version_count, version_count == 1 ? "" : "s");
    catalog_audit(self->catalog, "ERASE", self->relation, buffer_string(&detail));
}

static plan_node *erase_sink(silt_binder *binder, const catalog_relation *relation, plan_node *versions, silt_span at) {
    io_column *columns = ARENA_ARRAY(binder->arena, io_column, versions->width);
    for (int i = 0; i < versions->width; i++)
        columns[i] = (io_column){versions->fields[i].name, versions->fields[i].type};
    erasure *self = ARENA_NEW(binder->arena, erasure);
    io_table io = {.name = relation->name, .at = at, .columns = columns, .column_count = versions->width};
    *self = (erasure){{io, relation->stored, audit_erasure, self}, binder->catalog, relation};
    return plan_sink(&binder->plan, versions, &table_erase_connector, &self->spec.io,
                     &(io_traits){.sink_changes = CHANGES_INSERT}, at);
}

static bool is_entries(const catalog_relation *relation) {
    return relation->mapping && relation->stored == &relation->mapping->versions;
}

/* A tombstone is NULL but for its key, and so could match by chance. It goes with its key's last version. */
static bool spare_tombstones(silt_binder *binder, bind_scope *scope, int kind_column, silt_span at, silt_error *err) {
    const silt_expr *limit = expr_constant(binder->arena, &type_bigint, (silt_value){.i64 = ENTRY_LOST_SOME}, at);
    const silt_expr *sides[] = {plan_column(&binder->plan, scope->node, kind_column), limit};
    const silt_expr *holds_row;
    TRY(expr_call(&binder->plan.env, "<", sides, COUNT_OF(sides), at, &holds_row, err));
    bind_filter(binder, holds_row, &scope->node);
    return true;
}

/* `is_named` is false where the table's hidden columns are not those that the statement means. */
static bool add_sink(silt_binder *binder, const ast_statement *erase, const catalog_relation *relation, bool is_named,
                     plan_graph *sinks, silt_error *err) {
    silt_span at = ast_path_span(erase->name);
    const stored_table *table = relation->stored;
    ast_time all = {.form = AST_TIME_ALL, .at = at};
    ast_name alias = erase->alias.text || is_named ? erase->alias : erase->name.items[erase->name.count - 1];
    bind_scope scope;
    const int *fields;
    TRY(bind_stored_target(binder, relation, alias, &all, &scope, &fields, err));
    if (!is_named)
        scope.ranges.items[0].hidden_count = 0;
    TRY(!is_entries(relation) ||
        spare_tombstones(binder, &scope, fields[relation->mapping->width + ENTRY_KIND], at, err));
    scope.subqueries = ARENA_NEW(binder->arena, bind_subqueries);
    TRY(bind_where(binder, &scope, "WHERE", erase->where, err));

    if (scope.node->is_unbounded)
        return silt_fail(err, SILT_UNSUPPORTED, erase->where->at, "ERASE cannot wait for a table that never ends");

    silt_column_list needed = table_erase_fields(binder->arena, table);
    plan_exprs outputs = {0};
    for (int i = 0; i <= needed.count; i++) {
        int field = i < needed.count ? needed.items[i] : table->width;
        ARENA_PUSH(binder->arena, &outputs, plan_column(&binder->plan, scope.node, fields[field]));
    }
    int end_operation = fields[table->width + 1 + HIDDEN_END_OPERATION];
    ARENA_PUSH(binder->arena, &outputs, plan_column(&binder->plan, scope.node, end_operation));
    plan_node *versions = plan_project(&binder->plan, scope.node, outputs, NULL);
    ARENA_PUSH(binder->arena, sinks, erase_sink(binder, relation, versions, at));
    return true;
}

static bool has_field(const stored_table *table, const char *name) {
    for (int i = 0; i < table->width; i++) {
        if (strcmp(table->fields[i].name, name) == 0)
            return true;
    }
    return false;
}

/* The entries of a mapped history, as a stored table. */
static const catalog_relation *entries_of(silt_arena *arena, const catalog_relation *relation) {
    const stored_table *versions = &relation->mapping->versions;
    catalog_relation *entries = arena_copy(arena, relation, sizeof *relation);
    entries->stored = versions;
    entries->definition = (ast_schema){0};
    for (int i = 0; i < versions->width; i++) {
        const silt_field *field = &versions->fields[i];
        ARENA_PUSH(arena, &entries->definition.columns,
                   (ast_column){.kind = AST_COLUMN_PHYSICAL, .name = {field->name}, .type = field->type});
    }
    for (size_t i = 0; i < relation->definition.columns.count; i++) {
        const ast_column *column = &relation->definition.columns.items[i];
        if (column->kind == AST_COLUMN_COMPUTED && !has_field(versions, column->name.text))
            ARENA_PUSH(arena, &entries->definition.columns, *column);
    }
    return entries;
}

/* Whether each version of the view is some columns of a version of the table, under their own names. */
static bool mirrors(const silt_binder *binder, const catalog_relation *view, const catalog_relation *table) {
    const ast_query *query = view->query;
    TRY(query && !view->upkeep->is_job && view->upkeep->input_count == 1);
    TRY(!view->upkeep->replaced_txn && !view->column_names.count);
    TRY(query->kind == AST_SELECT && !query->with.count && !query->has_group_by && !query->limit && !query->qualify);
    TRY(query->from && query->from->kind == AST_FROM_TABLE && !query->from->column_aliases.count);
    for (const ast_item *item = query->items.items; item < query->items.items + query->items.count; item++)
        TRY(!item->alias.text && (item->expr->kind == AST_STAR || item->expr->kind == AST_COLUMN));
    const catalog_relation *read;
    silt_error ignored;
    return catalog_find(binder->catalog, view->lookup_schema, query->from->path, &read, &ignored) && read == table;
}

/* A history cannot be made again from a table that lacks one. But one that mirrors it can be tested itself, if it has
 * the condition's columns. */
static void add_mirrors(silt_binder *binder, const ast_statement *erase, const catalog_relation *table,
                        plan_graph *sinks) {
    store_table_facts facts;
    if (!store_describe(catalog_txn(binder->catalog), table->stored->id, &facts) || facts.whole_from.txn == INT64_MIN)
        return;
    catalog_relations views = catalog_materialized(binder->catalog, binder->arena);
    for (size_t i = 0; i < views.count; i++) {
        const catalog_relation *view = views.items[i];
        if (!materialized_target(view)->layout.keeps_history || !mirrors(binder, view, table))
            continue;
        silt_binder attempt = *binder;
        silt_error ignored;
        if (add_sink(&attempt, erase, view->mapping ? entries_of(binder->arena, view) : view, false, sinks, &ignored))
            *binder = attempt;
    }
}

static bool check_erasable(const catalog_relation *relation, silt_span at, silt_error *err) {
    /* It alone among Silt's own tables holds users' rows. */
    if (relation->stored == &rejected_rows_table)
        return true;
    if (relation->is_system)
        return silt_fail(err, "42501", at, "table \"%s\" is Silt's own, and cannot be changed", relation->name);
    if (relation->mapping || relation->kind == RELATION_STORED_TABLE)
        return true;
    error_set(err, "42809", at, "\"%s\" is not a stored table", relation->name);
    return relation->upkeep && silt_hint(err, "Erase from the tables that it reads, and it is rebuilt.");
}

bool bind_erase(silt_binder *binder, const ast_statement *erase, plan_graph *sinks, silt_error *err) {
    const catalog_relation *relation;
    TRY(catalog_find(binder->catalog, binder->schema, erase->name, &relation, err));
    TRY(check_erasable(relation, ast_path_span(erase->name), err));
    binder_make_batch(binder);
    binder->plan.is_single_use = true;
    if (relation->kind == RELATION_STORED_TABLE) {
        TRY(add_sink(binder, erase, relation, true, sinks, err));
        add_mirrors(binder, erase, relation, sinks);
    }
    return !relation->mapping || add_sink(binder, erase, entries_of(binder->arena, relation), false, sinks, err);
}
