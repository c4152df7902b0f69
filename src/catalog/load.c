/* From a record to its definition. Nothing is bound, so records can be loaded in any order. */
#include "catalog/record.h"

#include "catalog/mapped.h"
#include "catalog/materialized.h"

static bool fail_damaged(const definition_record *record, silt_error *err) {
    memcpy(err->sqlstate, SILT_DAMAGED, sizeof err->sqlstate);
    return silt_prefix(err, "the stored definition of \"%s.%s\" cannot be read: ", record->key.schema,
                       record->key.name);
}

static const char *keep_fact(silt_catalog *catalog, const definition_record *record, const char *name) {
    const char *value = facts_next(record->facts, name, &(size_t){0});
    return value ? arena_strdup(&catalog->arena, value) : NULL;
}

static bool parse(silt_catalog *catalog, const definition_record *record, const ast_statement **out, silt_error *err) {
    SCOPED(buffer_free) silt_buffer name = {0};
    buffer_printf(&name, "%s.%s", record->key.schema, record->key.name);
    return catalog_keep_text(catalog, buffer_string(&name), record->sql, out, err);
}

/* What this machine lacks spoils only the definitions that need it. */
static const silt_error *keep_fault(silt_catalog *catalog, const char *what, const char *name, silt_error *err) {
    error_add_prefix(err, "%s \"%s\" cannot be used: ", what, name);
    return arena_copy(&catalog->arena, err, sizeof *err);
}

static bool load_zone(const definition_record *record, const silt_zone **out, silt_error *err) {
    const char *name = facts_next(record->facts, "zone", &(size_t){0});
    if (!name || zone_find(name, strlen(name), NO_SPAN, out, err))
        return true;
    *out = zone_local();
    return strcmp(name, zone_name(*out)) == 0;
}

/* The store knows the columns' ids, and what they hold in versions from before they were added. */
static bool load_storage(silt_catalog *catalog, const definition_record *record, catalog_relation *relation,
                         silt_error *err) {
    const store_table_id id = facts_next_number(record->facts, "table", &(size_t){0});
    store_table_facts kept;
    if (!store_describe(catalog->txn, id, &kept))
        return silt_fail(err, SILT_DAMAGED, NO_SPAN, "the table's rows are missing");
    table_outline outline;
    TRY(relation->query ? outline_view(&catalog->arena, relation, kept.layout->key, &outline, err)
                        : outline_table(&catalog->arena, relation, &outline, err));
    stored_table *table = outline.table;
    table->id = id;
    relation->next_column_id = (uint32_t)facts_next_number(record->facts, "next-column", &(size_t){0});
    bool agrees = kept.layout->column_count == table->width;
    for (int i = 0; agrees && i < table->width; i++) {
        store_column column = kept.layout->columns[i];
        agrees = column.storage == outline.columns[i].storage && column.id < relation->next_column_id;
        column.absent = value_copy(&catalog->arena, store_type_of(column.storage), column.absent);
        outline.columns[i] = column;
    }
    size_t offset = 0;
    for (int i = 0; agrees && i < table->index_count; i++) {
        outline.indexes[i].id = facts_next_number(record->facts, "index", &offset);
        agrees = store_describe(catalog->txn, outline.indexes[i].id, &kept);
    }
    return agrees || silt_fail(err, SILT_DAMAGED, NO_SPAN, "it does not agree with the table's rows");
}

static bool load_parts(silt_catalog *catalog, const definition_record *record, catalog_relation *relation,
                       silt_error *err) {
    size_t offset = 0;
    for (const char *used; (used = facts_next(record->facts, "uses", &offset));)
        ARENA_PUSH(&catalog->arena, &relation->uses, arena_strdup(&catalog->arena, used));
    TRY(upkeep_load(catalog, record->facts, relation, err));
    if (relation->kind == RELATION_MATERIALIZED_VIEW ? !history_is_asked_for(relation->options)
                                                     : !relation->query && !table_has_connector(relation))
        TRY(load_storage(catalog, record, relation, err));
    return mapping_load(catalog, record->facts, relation, err);
}

bool record_load_relation(silt_catalog *catalog, catalog_schema *schema, const definition_record *record,
                          const catalog_relation **out, silt_error *err) {
    const ast_statement *create = NULL;
    if (!parse(catalog, record, &create, err))
        return fail_damaged(record, err);
    if (create->kind != AST_CREATE_TABLE && relation_kind_of(create) == RELATION_CONNECTOR_TABLE) {
        error_set(err, SILT_DAMAGED, NO_SPAN, "it is neither a table nor a view");
        return fail_damaged(record, err);
    }
    catalog_relation *relation = ARENA_NEW(&catalog->arena, catalog_relation);
    *relation = (catalog_relation){
        .kind = relation_kind_of(create),
        .name = arena_strdup(&catalog->arena, record->key.name),
        .at = create->name.items[create->name.count - 1].at,
        .schema = schema,
        .comment = create->comment,
        .created = record->created,
        .definition = create->schema,
        .partitioned_by = create->partitioned_by,
        .options = ast_properties_view(create->options),
        .base_folder = keep_fact(catalog, record, "folder"),
        .query = create->query,
        .column_names = create->columns,
        .lookup_schema = keep_fact(catalog, record, "lookup-schema"),
    };
    if (!load_zone(record, &relation->zone, err))
        relation->fault = keep_fault(catalog, relation_kind_name(relation->kind), relation->name, err);
    *out = relation;
    return load_parts(catalog, record, relation, err) || fail_damaged(record, err);
}

bool record_load_function(silt_catalog *catalog, const catalog_schema *schema, const definition_record *record,
                          const catalog_function **out, silt_error *err) {
    const ast_statement *create = NULL;
    if (!parse(catalog, record, &create, err))
        return fail_damaged(record, err);
    if (create->kind != AST_CREATE_FUNCTION) {
        error_set(err, SILT_DAMAGED, NO_SPAN, "it is not a function");
        return fail_damaged(record, err);
    }
    catalog_function *function = ARENA_NEW(&catalog->arena, catalog_function);
    *function = (catalog_function){
        .name = create->name.items[create->name.count - 1].text,
        .schema = schema,
        .create = create,
        .base_folder = keep_fact(catalog, record, "folder"),
        .lookup_schema = keep_fact(catalog, record, "lookup-schema"),
    };
    if (!load_zone(record, &function->zone, err) || !catalog_build_function(function, &catalog->arena, err)) {
        function->fault = keep_fault(catalog, "function", function->name, err);
        function->callable = (user_function){.name = function->name};
    }
    *out = function;
    return true;
}
