#include "catalog/catalog.h"

#include "catalog/functions.h"
#include "catalog/names.h"
#include "sql/parser.h"

typedef struct {
    const char *name;
    const catalog_relation *permanent, *temporary; /* At least one is there. */
} relation_entry;

struct catalog_schema {
    const char *name;
    VECTOR(relation_entry) entries;
};

typedef struct {
    const char *name;
    catalog_schema *schema;
} schema_entry;

struct silt_catalog {
    silt_arena arena;
    VECTOR(schema_entry) schemas; /* The default one is first. */
    catalog_functions functions;
};

#define REMOVE_AT(vector, index)                                                                                       \
    memmove((vector)->items + (index), (vector)->items + (index) + 1,                                                  \
            (--(vector)->count - (size_t)(index)) * sizeof *(vector)->items)

static name_list schema_names(const silt_catalog *catalog) {
    return NAMES_OF(catalog->schemas.items, catalog->schemas.count, name);
}

static name_list relation_names(const catalog_schema *schema) {
    return NAMES_OF(schema->entries.items, schema->entries.count, name);
}

static const catalog_relation *visible(const relation_entry *entry) {
    return entry->temporary ? entry->temporary : entry->permanent;
}

static const char *kind_name(relation_kind kind) {
    return kind == RELATION_VIEW ? "view" : "table";
}

static void add_schema(silt_catalog *catalog, const char *name) {
    catalog_schema *schema = ARENA_NEW(&catalog->arena, catalog_schema);
    schema->name = arena_strdup(&catalog->arena, name);
    ARENA_PUSH(&catalog->arena, &catalog->schemas, (schema_entry){schema->name, schema});
}

silt_catalog *catalog_new(catalog_text_keeper keep_text, void *context) {
    (void)keep_text;
    (void)context;
    silt_catalog *catalog = memory_new(sizeof *catalog);
    add_schema(catalog, CATALOG_DEFAULT_SCHEMA);
    return catalog;
}

void catalog_free(silt_catalog *catalog) {
    if (catalog)
        arena_free(&catalog->arena);
    free(catalog);
}

silt_arena *catalog_arena(silt_catalog *catalog) {
    return &catalog->arena;
}

catalog_functions *catalog_functions_of(silt_catalog *catalog) {
    return &catalog->functions;
}

bool catalog_keep(silt_catalog *catalog, const ast_statement *statement, const ast_statement **out, silt_error *err) {
    sql_script script = {.text = statement->text, .length = statement->at.length, .base = statement->at.start};
    ast_statement *copy = NULL;
    TRY(sql_parse_next(&script, &catalog->arena, &copy, err));
    *out = copy;
    return true;
}

const char *catalog_schema_name(const catalog_schema *schema) {
    return schema->name;
}

catalog_schema *catalog_schema_at(const silt_catalog *catalog, size_t index) {
    return index < catalog->schemas.count ? catalog->schemas.items[index].schema : NULL;
}

const catalog_relation *catalog_relation_at(const catalog_schema *schema, size_t index) {
    return index < schema->entries.count ? visible(&schema->entries.items[index]) : NULL;
}

static bool fail_ambiguous(const char *what, ast_name name, silt_error *err) {
    error_set(err, SILT_UNDEFINED_OBJECT, name.at, "%s name \"%s\" is ambiguous", what, name.text);
    return silt_hint(err, "Several names differ from it only in case. Write it exactly as it was created.");
}

/* There is one catalog, which answers to Flink's name for the default one. */
static bool check_catalog(ast_names schema_path, silt_error *err) {
    if (schema_path.count > 2)
        return silt_fail(err, SILT_SYNTAX, ast_path_span(schema_path), "the name has too many parts");
    ast_name name = schema_path.items[0];
    if (schema_path.count == 1 || name_equal_in_any_case(name.text, "default_catalog") ||
        name_equal_in_any_case(name.text, "silt"))
        return true;
    error_set(err, SILT_UNDEFINED_OBJECT, name.at, "catalog \"%s\" does not exist", name.text);
    return silt_hint(err, "The only catalog is default_catalog.");
}

static int schema_position(const silt_catalog *catalog, const char *name) {
    int found = name_find(schema_names(catalog), name);
    return found == NAME_MISSING && name_equal_in_any_case(name, "default_database") ? 0 : found;
}

bool catalog_find_schema(const silt_catalog *catalog, ast_names path, catalog_schema **out, silt_error *err) {
    TRY(check_catalog(path, err));
    ast_name name = path.items[path.count - 1];
    int found = schema_position(catalog, name.text);
    if (found == NAME_AMBIGUOUS)
        return fail_ambiguous("schema", name, err);
    if (found == NAME_MISSING) {
        error_set(err, SILT_UNDEFINED_OBJECT, name.at, "schema \"%s\" does not exist", name.text);
        name_suggest(schema_names(catalog), name.text, err);
        return false;
    }
    *out = catalog->schemas.items[found].schema;
    return true;
}

bool catalog_create_schema(silt_catalog *catalog, ast_names path, bool if_not_exists, silt_error *err) {
    TRY(check_catalog(path, err));
    ast_name name = path.items[path.count - 1];
    if (name_find_exact(schema_names(catalog), name.text) >= 0 || strcmp(name.text, "default_database") == 0)
        return if_not_exists || silt_fail(err, "42P06", name.at, "schema \"%s\" already exists", name.text);
    add_schema(catalog, name.text);
    return true;
}

bool catalog_schema_of(const silt_catalog *catalog, const char *current, ast_names path, catalog_schema **out,
                       silt_error *err) {
    ast_name implied = {current ? current : CATALOG_DEFAULT_SCHEMA, path.items[0].at};
    ast_names schema_path = {.items = &implied, .count = 1};
    if (path.count > 1)
        schema_path = (ast_names){.items = path.items, .count = path.count - 1};
    return catalog_find_schema(catalog, schema_path, out, err);
}

static bool fail_not_found(const catalog_schema *schema, int found, const char *what, ast_name name, silt_error *err) {
    if (found == NAME_AMBIGUOUS)
        return fail_ambiguous(what, name, err);
    error_set(err, SILT_UNDEFINED_TABLE, name.at, "%s \"%s\" does not exist", what, name.text);
    name_suggest(relation_names(schema), name.text, err);
    return false;
}

bool catalog_find(const silt_catalog *catalog, const char *current, ast_names path, const catalog_relation **out,
                  silt_error *err) {
    catalog_schema *schema;
    TRY(catalog_schema_of(catalog, current, path, &schema, err));
    ast_name name = path.items[path.count - 1];
    int found = name_find(relation_names(schema), name.text);
    if (found < 0)
        return fail_not_found(schema, found, "table", name, err);
    *out = visible(&schema->entries.items[found]);
    return true;
}

bool catalog_prepare(const silt_catalog *catalog, const char *current, const ast_statement *create,
                     catalog_relation *out, bool *is_skipped, silt_error *err) {
    ast_name name = create->name.items[create->name.count - 1];
    *out = (catalog_relation){
        .kind = create->kind == AST_CREATE_VIEW ? RELATION_VIEW : RELATION_CONNECTOR_TABLE,
        .name = name.text,
        .at = name.at,
        .is_temporary = create->is_temporary,
        .comment = create->comment,
    };
    TRY(catalog_schema_of(catalog, current, create->name, &out->schema, err));
    int found = name_find_exact(relation_names(out->schema), name.text);
    const catalog_relation *old = NULL;
    if (found >= 0) {
        const relation_entry *entry = &out->schema->entries.items[found];
        old = create->is_temporary ? entry->temporary : entry->permanent;
    }
    *is_skipped = old && create->if_not_exists;
    if (!old && create->if_exists)
        return fail_not_found(out->schema, NAME_MISSING, "table", name, err);
    if (!old || *is_skipped || (create->or_replace && old->kind == out->kind))
        return true;
    error_set(err, SILT_DUPLICATE_TABLE, name.at, "%s \"%s\" already exists", kind_name(old->kind), name.text);
    return silt_hint(err, "Drop it first, or write IF NOT EXISTS to keep it.");
}

void catalog_put(silt_catalog *catalog, const catalog_relation *relation) {
    catalog_schema *schema = relation->schema;
    int found = name_find_exact(relation_names(schema), relation->name);
    if (found < 0) {
        found = (int)schema->entries.count;
        ARENA_PUSH(&catalog->arena, &schema->entries, (relation_entry){.name = relation->name});
    }
    relation_entry *entry = &schema->entries.items[found];
    const catalog_relation *copy = arena_copy(&catalog->arena, relation, sizeof *relation);
    if (relation->is_temporary)
        entry->temporary = copy;
    else
        entry->permanent = copy;
}

void catalog_remove(const catalog_relation *relation) {
    catalog_schema *schema = relation->schema;
    int found = name_find_exact(relation_names(schema), relation->name);
    relation_entry *entry = &schema->entries.items[found];
    *(relation->is_temporary ? &entry->temporary : &entry->permanent) = NULL;
    if (!visible(entry))
        REMOVE_AT(&schema->entries, found);
}

static bool drop_schema(silt_catalog *catalog, const char *current, const ast_statement *drop, silt_error *err) {
    ast_name name = drop->name.items[drop->name.count - 1];
    int found = schema_position(catalog, name.text);
    if (found == NAME_MISSING && drop->if_exists)
        return true;
    catalog_schema *schema;
    TRY(catalog_find_schema(catalog, drop->name, &schema, err));
    if (found == 0 || (current && strcmp(current, schema->name) == 0)) {
        return silt_fail(err, "55006", name.at, "schema \"%s\" cannot be dropped, as it is the %s one", schema->name,
                         found == 0 ? "default" : "current");
    }
    const char *held = schema->entries.count ? schema->entries.items[0].name : NULL;
    for (size_t i = 0; !held && i < catalog->functions.count; i++)
        held = catalog->functions.items[i]->schema == schema ? catalog->functions.items[i]->name : NULL;
    if (held && !drop->is_cascade) {
        error_set(err, "2BP01", name.at, "schema \"%s\" still holds \"%s\"", schema->name, held);
        return silt_hint(err, "Add CASCADE to drop what it holds too.");
    }
    REMOVE_AT(&catalog->schemas, found);
    return true;
}

static bool drop_relation(silt_catalog *catalog, const char *current, const ast_statement *drop, silt_error *err) {
    relation_kind kind = drop->object == AST_OBJECT_VIEW ? RELATION_VIEW : RELATION_CONNECTOR_TABLE;
    ast_name name = drop->name.items[drop->name.count - 1];
    catalog_schema *schema;
    if (!catalog_schema_of(catalog, current, drop->name, &schema, err))
        return drop->if_exists;
    int found = name_find(relation_names(schema), name.text);
    if (found < 0)
        return (found == NAME_MISSING && drop->if_exists) || fail_not_found(schema, found, kind_name(kind), name, err);

    relation_entry *entry = &schema->entries.items[found];
    if (drop->is_temporary && !entry->temporary) {
        return drop->if_exists || silt_fail(err, SILT_UNDEFINED_TABLE, name.at, "%s \"%s\" is not temporary",
                                            kind_name(entry->permanent->kind), name.text);
    }
    if (visible(entry)->kind != kind) {
        error_set(err, "42809", name.at, "\"%s\" is not a %s", name.text, kind_name(kind));
        return silt_hint(err, "Use DROP %s.", kind == RELATION_VIEW ? "TABLE" : "VIEW");
    }
    catalog_remove(visible(entry));
    return true;
}

bool catalog_drop(silt_catalog *catalog, const char *current, const ast_statement *drop, silt_error *err) {
    if (drop->object == AST_OBJECT_SCHEMA)
        return drop_schema(catalog, current, drop, err);
    if (drop->object == AST_OBJECT_FUNCTION)
        return catalog_drop_function(catalog, current, drop, err);
    if (drop->object == AST_OBJECT_TABLE || drop->object == AST_OBJECT_VIEW)
        return drop_relation(catalog, current, drop, err);
    return silt_fail(err, SILT_UNSUPPORTED, drop->at, "this kind of DROP is not supported yet");
}
