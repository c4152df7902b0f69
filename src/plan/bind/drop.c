/* plan/bind/drop.c: DROP. A stored table is guarded by the views that read it, as in PostgreSQL. A connector table or a
 * view is not, as in Flink. */
#include "plan/bind/define.h"

#include "catalog/functions.h"
#include "plan/bind/dependents.h"

static bool drop_relation(silt_binder *binder, const ast_statement *drop, silt_error *err) {
    const catalog_relation *relation = NULL;
    TRY(catalog_find_dropped(binder->catalog, binder->schema, drop, &relation, err));
    if (!relation)
        return true;
    dependents readers = {0};
    if (relation->stored || relation->mapping || relation->kind == RELATION_METRIC || drop->is_cascade)
        readers = dependents_of_relation(binder, relation);
    TRY(catalog_drop_relation(binder->catalog, relation, false, err));
    if (drop->is_cascade)
        return dependents_drop(binder, readers, err);
    return dependents_check(binder, readers, ast_path_span(drop->name), err) ||
           silt_hint(err, "Add CASCADE to drop the views that read it too.");
}

static bool drop_schema(silt_binder *binder, const ast_statement *drop, silt_error *err) {
    dependents readers = drop->is_cascade ? dependents_of_relation(binder, NULL) : (dependents){0};
    dependents callers = dependents_of_functions(binder);
    TRY(catalog_drop_schema(binder->catalog, binder->schema, drop, err));
    TRY(dependents_check(binder, callers, ast_path_span(drop->name), err));
    return dependents_drop(binder, readers, err);
}

static bool drop_function(silt_binder *binder, const ast_statement *drop, silt_error *err) {
    dependents callers = dependents_of_functions(binder);
    TRY(catalog_drop_function(binder->catalog, binder->schema, drop, err));
    return dependents_check(binder, callers, ast_path_span(drop->name), err);
}

/* Each table has its own names for indexes, so one that is named alone must be the only one in its schema. */
static bool drop_index(silt_binder *binder, const ast_statement *drop, silt_error *err) {
    ast_name name = drop->name.items[drop->name.count - 1];
    catalog_schema *schema = NULL;
    if (!catalog_schema_of(binder->catalog, binder->schema, drop->name, &schema, err))
        return drop->if_exists;
    const catalog_relation *owner = NULL;
    const catalog_relation *table;
    for (size_t i = 0; (table = catalog_relation_at(schema, i)); i++) {
        const ast_schema *definition = &table->definition;
        if (name_find(NAMES_OF(definition->indexes.items, definition->indexes.count, name.text), name.text) < 0)
            continue;
        if (owner) {
            error_set(err, SILT_UNDEFINED_OBJECT, name.at, "tables \"%s\" and \"%s\" both have an index \"%s\"",
                      owner->name, table->name, name.text);
            return silt_hint(err, "Add ON and the table's name.");
        }
        owner = table;
    }
    if (!owner)
        return drop->if_exists ||
               silt_fail(err, SILT_UNDEFINED_OBJECT, name.at, "index \"%s\" does not exist", name.text);
    const ast_statement *action = &(ast_statement){AST_ALTER, drop->at, .name = drop->name,
                                                   .alter = AST_ALTER_DROP_INDEX, .schema.constraint = name};
    return bind_alter_relation(binder, owner, drop, &action, 1, err);
}

static bool drop_one(silt_binder *binder, const ast_statement *drop, silt_error *err) {
    switch (drop->object) {
    case AST_OBJECT_SCHEMA:
        return drop_schema(binder, drop, err);
    case AST_OBJECT_FUNCTION:
        return drop_function(binder, drop, err);
    case AST_OBJECT_INDEX:
        return drop_index(binder, drop, err);
    default:
        return drop_relation(binder, drop, err);
    }
}

bool bind_drop(silt_binder *binder, const ast_statement *drop, silt_error *err) {
    TRY(drop_one(binder, drop, err));
    ast_statement next = *drop;
    for (size_t i = 0; i < drop->tables.count; i++) {
        next.name = drop->tables.items[i];
        TRY(drop_one(binder, &next, err));
    }
    return true;
}
