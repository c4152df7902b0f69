#include "plan/bind/define.h"

#include "catalog/mapped.h"
#include "catalog/text.h"
#include "catalog/uses.h"
#include "plan/bind/capture.h"
#include "plan/bind/dependents.h"
#include "plan/bind/metrics.h"
#include "plan/bind/write.h"

#include <limits.h>
#include <strings.h>

void bind_keep_surroundings(const silt_binder *binder, silt_arena *keep, catalog_relation *relation) {
    relation->zone = binder->plan.env.zone;
    relation->lookup_schema = binder->schema ? arena_strdup(keep, binder->schema) : NULL;
}

static bool define_view(silt_binder *binder, const ast_statement *create, silt_arena *keep, bound_definition *out,
                        silt_error *err) {
    catalog_relation *view = out->relation;
    TRY(view->kind != RELATION_METRIC || bind_check_metric(binder, create, err));
    view->query = create->query;
    view->column_names = create->columns;
    bind_keep_surroundings(binder, keep, view);

    /* Marked as being bound, so that a view that replaces another cannot come to read itself. */
    if (out->old)
        ARENA_PUSH(binder->arena, &binder->relations, (bound_relation){out->old, NULL});
    catalog_trace trace = {binder->arena};
    catalog_trace *outer = catalog_use_trace(binder->catalog, &trace);
    bool is_bound = bind_view(binder, view, &(plan_node *){NULL}, err);
    catalog_use_trace(binder->catalog, outer);
    view->uses = catalog_keys_copy(keep, trace.found);
    return is_bound;
}

const silt_type *bind_keep_type(silt_arena *keep, const silt_type *type) {
    /* That of an empty literal cannot be declared. */
    if ((type_is_string(type) || type_is_binary(type)) && !type->precision)
        return type_is_string(type) ? &type_string : &type_bytes;
    silt_type *copy = arena_copy(keep, type, sizeof *type);
    silt_field *fields = ARENA_ARRAY(keep, silt_field, type->field_count);
    for (int i = 0; i < type->field_count; i++)
        fields[i] = (silt_field){arena_strdup(keep, type->fields[i].name), bind_keep_type(keep, type->fields[i].type)};
    copy->fields = type->field_count ? fields : NULL;
    return copy;
}

/* Declared columns that the query lacks come first, then the query's, in the type that was declared, if any was.
 * A list of bare names gives the order instead. */
static bool take_query_columns(silt_arena *keep, const plan_node *rows, catalog_relation *table, silt_error *err) {
    ast_schema declared = table->definition;
    ast_schema *schema = &table->definition;
    name_list results = NAMES_OF(rows->fields, rows->width, name);
    name_list declared_names = NAMES_OF(declared.columns.items, declared.columns.count, name.text);
    memset(&schema->columns, 0, sizeof schema->columns);
    for (size_t i = 0; i < declared.columns.count; i++) {
        ast_column column = declared.columns.items[i];
        int result = name_find_exact(results, column.name.text);
        bool is_bare_name = column.kind == AST_COLUMN_PHYSICAL && !column.type;
        if (is_bare_name) {
            TRY(bind_find_column(results, column.name, "the query", &result, err));
            column.name.text = arena_strdup(keep, rows->fields[result].name);
            column.type = bind_keep_type(keep, rows->fields[result].type);
        }
        if (is_bare_name || result < 0)
            ARENA_PUSH(keep, &schema->columns, column);
    }
    size_t placed = schema->columns.count;
    for (int i = 0; i < rows->width; i++) {
        const char *name = rows->fields[i].name;
        if (name_find_exact(NAMES_OF(schema->columns.items, placed, name.text), name) >= 0)
            continue;
        int found = name_find_exact(declared_names, name);
        ast_column implied = {.name = {arena_strdup(keep, name), table->at},
                              .type = bind_keep_type(keep, rows->fields[i].type)};
        ARENA_PUSH(keep, &schema->columns, found < 0 ? implied : declared.columns.items[found]);
    }
    return true;
}

void bind_give_ids(store_txn *txn, catalog_relation *relation, const table_outline *outline) {
    outline->table->id = store_new_table_id(txn);
    relation->next_column_id = 1;
    for (int i = 0; i < outline->table->width; i++)
        outline->columns[i].id = relation->next_column_id++;
    for (int i = 0; i < outline->table->index_count; i++)
        outline->indexes[i].id = store_new_table_id(txn);
}

static bool define_table(silt_binder *binder, const ast_statement *create, silt_arena *keep, bound_definition *out,
                         silt_error *err) {
    catalog_relation *table = out->relation;
    const char *base_folder = binder->plan.settings->base_folder;
    table->definition = create->schema;
    table->options = ast_properties_view(create->options);
    table->base_folder = base_folder ? arena_strdup(keep, base_folder) : NULL;
    table->partitioned_by = create->partitioned_by;
    if (create->distributed_by.count)
        return bind_unsupported(ast_path_span(create->distributed_by), "DISTRIBUTED BY", err);
    TRY(bind_check_width(create->schema.columns.count, table->at, err));
    if (create->like.count)
        TRY(bind_like(binder, create, keep, table, err));
    plan_node *rows = NULL;
    if (create->query) {
        TRY(bind_query(binder, create->query, &rows, err));
        TRY(take_query_columns(keep, rows, table, err));
    }
    if (!table->definition.columns.count)
        return silt_fail(err, SILT_BAD_DEFINITION, table->at, "table \"%s\" has no columns", table->name);

    ast_names targets = {0};
    for (int i = 0; rows && i < rows->width; i++)
        ARENA_PUSH(binder->arena, &targets, (ast_name){rows->fields[i].name, table->at});
    if (table_has_connector(table)) {
        bound_table bound;
        TRY(bind_table(binder, table, (ast_hints){0}, &bound, err));
        TRY(bind_table_history(binder, keep, NULL, NULL, table, err));
        return !rows || bind_table_sink(binder, &bound, targets, rows, table->at, &out->sink, err);
    }
    bind_keep_surroundings(binder, keep, table);
    TRY(outline_table(keep, table, &out->outline, err));
    TRY(bind_stored_rules(binder, table, &(stored_rules){0}, err));
    bind_give_ids(catalog_txn(binder->catalog), table, &out->outline);
    TRY(bind_table_history(binder, keep, NULL, NULL, table, err));
    return !rows || bind_stored_insert(binder, table, targets, rows, table->at, &out->sink, err);
}

bool bind_check_replaceable(const silt_binder *binder, const ast_statement *create, silt_error *err) {
    return catalog_prepare(binder->catalog, binder->schema, create, &(catalog_relation){0},
                           &(const catalog_relation *){NULL}, err);
}

bool bind_prepare_repeatable(const silt_binder *binder, const ast_statement *create, catalog_relation *out,
                             const catalog_relation **old, silt_error *err) {
    ast_statement replace = *create;
    replace.or_replace |= !create->is_temporary;
    TRY(catalog_prepare(binder->catalog, binder->schema, &replace, out, old, err));
    return !*old || (*old)->kind != RELATION_STORED_TABLE || bind_check_replaceable(binder, create, err);
}

static bool reads_same_files(const catalog_relation *a, const catalog_relation *b) {
    const silt_property *path = properties_find(a->options, "path");
    if (!path || path->value[0] == '/' || strncasecmp(path->value, "file:/", strlen("file:/")) == 0)
        return true;
    char folders[2][PATH_MAX];
    return realpath(a->base_folder && a->base_folder[0] ? a->base_folder : ".", folders[0]) &&
           realpath(b->base_folder && b->base_folder[0] ? b->base_folder : ".", folders[1]) &&
           strcmp(folders[0], folders[1]) == 0;
}

static const char *lookup_schema_of(const catalog_relation *relation) {
    return relation->lookup_schema ? relation->lookup_schema : CATALOG_DEFAULT_SCHEMA;
}

bool definitions_equal(const catalog_relation *a, const catalog_relation *b) {
    SCOPED(arena_free) silt_arena arena = {0};
    TRY(a->kind == b->kind && a->kind != RELATION_STORED_TABLE && !a->is_temporary && !a->fault);
    TRY(strcmp(definition_text(&arena, a, SECRETS_KEPT), definition_text(&arena, b, SECRETS_KEPT)) == 0);
    if (!a->query)
        return reads_same_files(a, b);
    return strcmp(zone_name(a->zone), zone_name(b->zone)) == 0 && strcmp(lookup_schema_of(a), lookup_schema_of(b)) == 0;
}

bool bind_definition(silt_binder *binder, const ast_statement *create, silt_arena *keep, bound_definition *out,
                     silt_error *err) {
    *out = (bound_definition){.relation = ARENA_NEW(keep, catalog_relation)};
    TRY(bind_prepare_repeatable(binder, create, out->relation, &out->old, err));
    out->is_skipped = out->old && create->if_not_exists;
    if (out->is_skipped)
        return true;
    bool is_sound = (create->kind == AST_CREATE_TABLE ? define_table : define_view)(binder, create, keep, out, err);
    out->is_skipped = is_sound && out->old && definitions_equal(out->old, out->relation);
    return out->is_skipped || (bind_check_replaceable(binder, create, err) && is_sound);
}

bool bind_create_rows(store_txn *txn, const stored_table *table, silt_error *err) {
    TRY(store_create_table(txn, table->id, table->name, &table->layout, err));
    for (int i = 0; i < table->index_count; i++)
        TRY(table_build_index(txn, table, &table->indexes[i], err));
    return true;
}

void bind_raise_counter(store_txn *txn, catalog_relation *table) {
    store_take_numbers(txn, table->stored->id, STORE_AUTO_INCREMENT, table->definition.first_number, 0);
    table->definition.first_number = 0;
}

bool bind_apply_definition(silt_binder *binder, const bound_definition *definition, silt_error *err) {
    silt_catalog *catalog = binder->catalog;
    const catalog_relation *relation = definition->relation;
    const catalog_relation *old = definition->old;
    dependents readers = {0};
    if (old && old->kind == RELATION_METRIC) {
        readers = dependents_of_relation(binder, old);
    } else if (old && (old->stored || old->mapping)) {
        readers = dependents_of_relation(binder, old);
        TRY(catalog_drop_relation(catalog, old, true, err));
        old = NULL;
    }
    if (relation->stored) {
        TRY(bind_create_rows(catalog_txn(catalog), relation->stored, err));
        bind_raise_counter(catalog_txn(catalog), definition->relation);
    }
    TRY(catalog_keep_versions(catalog, NULL, relation, err));
    if (!relation->is_temporary) {
        catalog_audit(catalog, arena_printf(binder->arena, "CREATE %s", relation_keyword(relation->kind)), relation,
                      definition_text(binder->arena, relation, SECRETS_MASKED));
    }
    TRY(catalog_put(catalog, old, relation, err));
    return dependents_check(binder, readers, relation->at, err);
}
