/* Dropping relations and schemas. */
#include "catalog/state.h"

#include "table/mapped/mapped.h"

static relation_kind relation_kind_named(ast_object object) {
    switch (object) {
    case AST_OBJECT_VIEW:
        return RELATION_VIEW;
    case AST_OBJECT_MATERIALIZED:
        return RELATION_MATERIALIZED_VIEW;
    case AST_OBJECT_METRIC:
        return RELATION_METRIC;
    default:
        return RELATION_STORED_TABLE;
    }
}

bool catalog_find_dropped(const silt_catalog *catalog, const char *current, const ast_statement *drop,
                          const catalog_relation **out, silt_error *err) {
    const char *what = relation_kind_name(relation_kind_named(drop->object));
    ast_name name = drop->name.items[drop->name.count - 1];
    catalog_schema *schema;
    *out = NULL;
    if (!catalog_schema_of(catalog, current, drop->name, &schema, err))
        return drop->if_exists;
    TRY(catalog_check_open(schema, ast_path_span(drop->name), err));
    size_t match_count = 0;
    const relation_entry *entry = catalog_match_entry(catalog, schema, name.text, &match_count);
    if (!entry)
        return (!match_count && drop->if_exists) || catalog_fail_unmatched(schema, match_count, what, name, err);
    if (drop->is_temporary && !entry->temporary) {
        return drop->if_exists || silt_fail(err, SILT_UNDEFINED_TABLE, name.at, "%s \"%s\" is not temporary",
                                            relation_kind_name(entry->permanent->kind), name.text);
    }
    const char *actual = relation_kind_name(entry_visible(entry)->kind);
    if (strcmp(actual, what) != 0) {
        error_set(err, "42809", name.at, "\"%s\" is not a %s", name.text, what);
        return silt_hint(err, "Use DROP %s.", relation_keyword(entry_visible(entry)->kind));
    }
    *out = entry_visible(entry);
    return true;
}

bool catalog_drop_rows(store_txn *txn, const stored_table *table, silt_error *err) {
    for (int i = 0; i < table->index_count; i++)
        TRY(store_drop_table(txn, table->indexes[i].id, err));
    return store_drop_table(txn, table->id, err);
}

bool catalog_drop_relation(silt_catalog *catalog, const catalog_relation *relation, bool is_replaced, silt_error *err) {
    const stored_table *table = relation->stored;
    if (relation->mapping)
        TRY(is_replaced ? catalog_apply(catalog, (catalog_change){CHANGE_DISCARD, &relation->mapping->versions}, err)
                        : catalog_drop_rows(catalog->txn, &relation->mapping->versions, err));
    if (table && is_replaced) {
        /* This makes it conflict with those who write the table meanwhile, as a DROP does. */
        TRY(store_alter_table(catalog->txn, table->id, table->name, &table->layout, err));
        TRY(catalog_apply(catalog, (catalog_change){CHANGE_DISCARD, table}, err));
    } else if (table) {
        TRY(catalog_drop_rows(catalog->txn, table, err));
    }
    if (!relation->is_temporary)
        catalog_audit(catalog, arena_printf(&catalog->txn_arena, "DROP %s", relation_keyword(relation->kind)), relation,
                      NULL);
    return catalog_apply(catalog, (catalog_change){CHANGE_RELATION, relation}, err);
}

static const catalog_function *find_function_in(const silt_catalog *catalog, const catalog_schema *schema) {
    for (size_t i = 0; i < catalog->functions.count; i++) {
        if (catalog->functions.items[i]->schema == schema)
            return catalog->functions.items[i];
    }
    return NULL;
}

bool catalog_drop_schema(silt_catalog *catalog, const char *current, const ast_statement *drop, silt_error *err) {
    ast_name name = drop->name.items[drop->name.count - 1];
    int found = catalog_schema_position(catalog, name.text);
    catalog_schema *schema;
    if (!catalog_find_schema(catalog, drop->name, &schema, err))
        return found == NAME_MISSING && drop->if_exists;
    TRY(catalog_check_open(schema, name.at, err));
    if (found == 0 || (current && strcmp(current, schema->name) == 0)) {
        return silt_fail(err, "55006", name.at, "schema \"%s\" cannot be dropped, as it is the %s one", schema->name,
                         found == 0 ? "default" : "current");
    }
    const catalog_function *function = find_function_in(catalog, schema);
    if ((schema->entries.count || function) && !drop->is_cascade) {
        error_set(err, "2BP01", name.at, "schema \"%s\" still holds \"%s\"", schema->name,
                  schema->entries.count ? schema->entries.items[0]->name : function->name);
        return silt_hint(err, "Add CASCADE to drop what it holds too.");
    }
    while (schema->entries.count)
        TRY(catalog_drop_relation(catalog, catalog_relation_at(schema, 0), false, err));
    for (; function; function = find_function_in(catalog, schema))
        TRY(catalog_remove_function(catalog, function, err));
    catalog_audit_object(catalog, "DROP SCHEMA", schema->name, NULL, NULL);
    return catalog_apply(catalog, (catalog_change){CHANGE_SCHEMA, schema}, err);
}
