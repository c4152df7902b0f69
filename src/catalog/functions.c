#include "catalog/functions.h"

#include "catalog/names.h"
#include "catalog/state.h"

static const catalog_function **find_slot(silt_catalog *catalog, const catalog_schema *schema, bool is_temporary,
                                          const char *name) {
    const catalog_functions *all = catalog_functions_of(catalog);
    for (size_t i = 0; i < all->count; i++) {
        const catalog_function *function = all->items[i];
        if (function->schema == schema && function->is_temporary == is_temporary &&
            name_equal_in_any_case(function->name, name))
            return &all->items[i];
    }
    return NULL;
}

static const catalog_function **find_visible(silt_catalog *catalog, const catalog_schema *schema, const char *name,
                                             bool is_bare) {
    if (catalog->hides_temporary)
        return schema ? find_slot(catalog, schema, false, name) : NULL;
    const catalog_function **slot = is_bare ? find_slot(catalog, NULL, true, name) : NULL;
    if (!slot && schema)
        slot = find_slot(catalog, schema, true, name);
    return slot || !schema ? slot : find_slot(catalog, schema, false, name);
}

const catalog_function *catalog_next_function(silt_catalog *catalog, const catalog_schema *schema, size_t *cursor) {
    const catalog_functions *all = catalog_functions_of(catalog);
    while (*cursor < all->count) {
        const catalog_function **slot = &all->items[(*cursor)++];
        if (find_visible(catalog, schema, (*slot)->name, true) == slot)
            return *slot;
    }
    return NULL;
}

static const catalog_function **find_path(silt_catalog *catalog, const char *current, ast_names path) {
    catalog_schema *schema = NULL;
    silt_error no_schema;
    if (!catalog_functions_of(catalog)->count)
        return NULL;
    if (!catalog_schema_of(catalog, current, path, &schema, &no_schema))
        schema = NULL;
    return find_visible(catalog, schema, path.items[path.count - 1].text, path.count == 1);
}

const catalog_function *catalog_find_function(silt_catalog *catalog, const char *current, ast_names path) {
    const catalog_function **slot = find_path(catalog, current, path);
    if (slot)
        catalog_note_use(catalog, CHANGE_FUNCTION, *slot, (*slot)->name);
    return slot ? *slot : NULL;
}

/* Where a CREATE or a DROP says that its function is. */
static bool find_home(silt_catalog *catalog, const char *current, const ast_statement *statement,
                      catalog_schema **schema, silt_error *err) {
    *schema = NULL;
    if (!statement->is_system)
        return catalog_schema_of(catalog, current, statement->name, schema, err);
    if (!statement->is_temporary || statement->name.count > 1) {
        return silt_fail(err, SILT_SYNTAX, ast_path_span(statement->name),
                         "a SYSTEM function is TEMPORARY, and its name has no schema");
    }
    return true;
}

bool catalog_prepare_function(silt_catalog *catalog, const char *current, const ast_statement *create,
                              catalog_function *out, bool *is_skipped, silt_error *err) {
    ast_name name = create->name.items[create->name.count - 1];
    catalog_schema *schema = NULL;
    TRY(find_home(catalog, current, create, &schema, err));
    TRY(!schema || catalog_check_open(schema, name.at, err));
    *out =
        (catalog_function){.name = name.text, .schema = schema, .is_temporary = create->is_temporary, .create = create};
    bool exists = find_slot(catalog, schema, create->is_temporary, name.text);
    *is_skipped = exists && create->if_not_exists;
    if (!exists || *is_skipped || create->or_replace)
        return true;
    error_set(err, "42723", name.at, "function \"%s\" already exists", name.text);
    return silt_hint(err, "Write CREATE OR REPLACE to change it, or IF NOT EXISTS to keep it.");
}

const catalog_function *catalog_permanent_function(silt_catalog *catalog, const catalog_schema *schema,
                                                   const char *name) {
    const catalog_function **slot = find_slot(catalog, schema, false, name);
    return slot ? *slot : NULL;
}

void catalog_swap_function(silt_catalog *catalog, const catalog_function *before, const catalog_function *after) {
    catalog_functions *all = &catalog->functions;
    for (size_t i = 0; before && i < all->count; i++) {
        if (all->items[i] == before)
            all->items[i] = all->items[--all->count];
    }
    if (after)
        ARENA_PUSH(&catalog->arena, all, after);
}

static void audit(silt_catalog *catalog, const char *action, const catalog_function *function, const char *detail) {
    if (!function->is_temporary)
        catalog_audit_object(catalog, action, function->schema->name, function->name, detail);
}

bool catalog_put_function(silt_catalog *catalog, const catalog_function *function, silt_error *err) {
    const catalog_function **slot = find_slot(catalog, function->schema, function->is_temporary, function->name);
    audit(catalog, "CREATE FUNCTION", function, function->create->text);
    return catalog_apply(catalog, (catalog_change){CHANGE_FUNCTION, slot ? *slot : NULL, function}, err);
}

bool catalog_remove_function(silt_catalog *catalog, const catalog_function *function, silt_error *err) {
    audit(catalog, "DROP FUNCTION", function, NULL);
    return catalog_apply(catalog, (catalog_change){CHANGE_FUNCTION, function}, err);
}

bool catalog_drop_function(silt_catalog *catalog, const char *current, const ast_statement *drop, silt_error *err) {
    ast_name name = drop->name.items[drop->name.count - 1];
    catalog_schema *schema = NULL;
    if (!find_home(catalog, current, drop, &schema, err))
        return drop->if_exists && !drop->is_system;
    const catalog_function **slot =
        drop->is_temporary ? find_slot(catalog, schema, true, name.text) : find_path(catalog, current, drop->name);
    if (!slot) {
        return drop->if_exists ||
               silt_fail(err, SILT_UNDEFINED_FUNCTION, name.at, "%s%sfunction \"%s\" does not exist",
                         drop->is_temporary ? "temporary " : "", drop->is_system ? "system " : "", name.text);
    }
    return catalog_remove_function(catalog, *slot, err);
}
