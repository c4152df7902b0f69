/* The names in memory, and how a statement finds them. */
#include "catalog/state.h"

#include "base/hash.h"
#include "base/suggest.h"
#include "catalog/materialized.h"
#include "catalog/syntax.h"

enum { FIRST_INDEX_CAPACITY = 32 };

/* Counts through the entries that have this hash. *probes starts at 0. */
static relation_entry *index_next(const entry_index *index, uint64_t hash, size_t *probes) {
    while (index->capacity) {
        const entry_slot *slot = &index->slots[(hash + (*probes)++) & (index->capacity - 1)];
        if (!slot->entry || slot->hash == hash)
            return slot->entry;
    }
    return NULL;
}

static void index_add(entry_index *index, uint64_t hash, relation_entry *entry) {
    if (2 * index->count >= index->capacity) {
        entry_index larger = {.capacity = MAX(2 * index->capacity, (size_t)FIRST_INDEX_CAPACITY)};
        larger.slots = memory_new(larger.capacity * sizeof *larger.slots);
        for (size_t i = 0; i < index->capacity; i++) {
            if (index->slots[i].entry)
                index_add(&larger, index->slots[i].hash, index->slots[i].entry);
        }
        free(index->slots);
        *index = larger;
    }
    size_t probes = 0;
    for (const relation_entry *found; (found = index_next(index, hash, &probes));) {
        if (found == entry)
            return;
    }
    index->slots[(hash + probes - 1) & (index->capacity - 1)] = (entry_slot){hash, entry};
    index->count++;
}

static uint64_t entry_hash(const catalog_schema *schema, const char *name) {
    return hash_word(name_hash(name), (uintptr_t)schema);
}

static name_list schema_names(const silt_catalog *catalog) {
    return NAMES_OF(catalog->schemas.items, catalog->schemas.count, name);
}

catalog_schema *catalog_new_schema(silt_catalog *catalog, const char *name) {
    catalog_schema *schema = ARENA_NEW(&catalog->arena, catalog_schema);
    schema->name = arena_strdup(&catalog->arena, name);
    return schema;
}

silt_catalog *catalog_new(catalog_text_keeper keep_text, void *context) {
    silt_catalog *catalog = memory_new(sizeof *catalog);
    catalog->keep_text = keep_text;
    catalog->keep_context = context;
    catalog_swap(catalog, (catalog_change){CHANGE_SCHEMA, NULL, catalog_new_schema(catalog, CATALOG_DEFAULT_SCHEMA)});
    catalog->system_schema = catalog_new_schema(catalog, SYSTEM_SCHEMA);
    system_define_tables(catalog);
    return catalog;
}

void catalog_free(silt_catalog *catalog) {
    if (!catalog)
        return;
    if (catalog->owner)
        temporary_reclaim(catalog->store, catalog->owner);
    free(catalog->by_name.slots);
    free(catalog->by_table_id.slots);
    free(catalog->changes.items);
    arena_free(&catalog->txn_arena);
    arena_free(&catalog->arena);
    free(catalog);
}

silt_arena *catalog_arena(silt_catalog *catalog) {
    return &catalog->arena;
}

catalog_functions *catalog_functions_of(silt_catalog *catalog) {
    return &catalog->functions;
}

uint64_t catalog_version(const silt_catalog *catalog) {
    return catalog->version;
}

relation_entry *catalog_entry_named(const silt_catalog *catalog, const catalog_schema *schema, const char *name) {
    uint64_t hash = entry_hash(schema, name);
    size_t probes = 0;
    for (relation_entry *entry; (entry = index_next(&catalog->by_name, hash, &probes));) {
        if (entry->schema == schema && strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

const char *relation_kind_name(relation_kind kind) {
    static const char *const names[] = {[RELATION_CONNECTOR_TABLE] = "table",
                                        [RELATION_STORED_TABLE] = "table",
                                        [RELATION_VIEW] = "view",
                                        [RELATION_MATERIALIZED_VIEW] = "materialized view",
                                        [RELATION_METRIC] = "metric"};
    return names[kind];
}

const char *relation_keyword(relation_kind kind) {
    static const char *const keywords[] = {[RELATION_CONNECTOR_TABLE] = "TABLE",
                                           [RELATION_STORED_TABLE] = "TABLE",
                                           [RELATION_VIEW] = "VIEW",
                                           [RELATION_MATERIALIZED_VIEW] = "MATERIALIZED VIEW",
                                           [RELATION_METRIC] = "METRIC"};
    return keywords[kind];
}

relation_kind relation_kind_of(const ast_statement *create) {
    switch (create->kind) {
    case AST_CREATE_VIEW:
        return RELATION_VIEW;
    case AST_CREATE_MATERIALIZED:
        return RELATION_MATERIALIZED_VIEW;
    case AST_CREATE_METRIC:
        return RELATION_METRIC;
    default:
        return RELATION_CONNECTOR_TABLE;
    }
}

static void unlist(catalog_relations *list, const catalog_relation *relation) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i] == relation)
            list->items[i] = list->items[--list->count];
    }
}

static void remove_relation(silt_catalog *catalog, const catalog_relation *relation) {
    catalog_schema *schema = relation->schema;
    relation_entry *entry = catalog_entry_named(catalog, schema, relation->name);
    *(relation->is_temporary ? &entry->temporary : &entry->permanent) = NULL;
    if (relation->query)
        unlist(&catalog->views, relation);
    if (relation->upkeep)
        unlist(&catalog->materialized, relation);
    if (entry_visible(entry))
        return;
    relation_entry *last = schema->entries.items[--schema->entries.count];
    last->position = entry->position;
    schema->entries.items[last->position] = last;
}

static void add_relation(silt_catalog *catalog, const catalog_relation *relation) {
    catalog_schema *schema = relation->schema;
    relation_entry *entry = catalog_entry_named(catalog, schema, relation->name);
    if (!entry) {
        entry = arena_copy(&catalog->arena, &(relation_entry){relation->name, schema}, sizeof *entry);
        index_add(&catalog->by_name, entry_hash(schema, entry->name), entry);
    }
    if (!entry_visible(entry)) {
        entry->position = schema->entries.count;
        ARENA_PUSH(&catalog->arena, &schema->entries, entry);
    }
    *(relation->is_temporary ? &entry->temporary : &entry->permanent) = relation;
    if (relation->query)
        ARENA_PUSH(&catalog->arena, &catalog->views, relation);
    if (relation->upkeep)
        ARENA_PUSH(&catalog->arena, &catalog->materialized, relation);
    if (relation->stored)
        index_add(&catalog->by_table_id, hash_word(HASH_SEED, relation->stored->id), entry);
}

static void swap_schema(silt_catalog *catalog, const catalog_schema *before, catalog_schema *after) {
    if (before) {
        int position = name_find_exact(schema_names(catalog), before->name);
        catalog->schemas.items[position] = catalog->schemas.items[--catalog->schemas.count];
    }
    if (after)
        ARENA_PUSH(&catalog->arena, &catalog->schemas, (schema_entry){after->name, after});
}

void catalog_swap(silt_catalog *catalog, catalog_change change) {
    if (change.kind == CHANGE_SCHEMA) {
        swap_schema(catalog, change.before, (catalog_schema *)change.after);
    } else if (change.kind == CHANGE_FUNCTION) {
        catalog_swap_function(catalog, change.before, change.after);
    } else if (change.kind == CHANGE_RELATION) {
        if (change.before)
            remove_relation(catalog, change.before);
        if (change.after)
            add_relation(catalog, change.after);
    } else {
        return;
    }
    catalog->version++;
}

const catalog_relation *catalog_find_stored(const silt_catalog *catalog, store_table_id id) {
    size_t probes = 0;
    for (const relation_entry *entry; (entry = index_next(&catalog->by_table_id, hash_word(HASH_SEED, id), &probes));) {
        const catalog_relation *both[] = {entry->permanent, entry->temporary};
        for (size_t i = 0; i < COUNT_OF(both); i++) {
            if (both[i] && both[i]->stored && both[i]->stored->id == id)
                return both[i];
        }
    }
    return NULL;
}

const char *catalog_schema_name(const catalog_schema *schema) {
    return schema->name;
}

catalog_schema *catalog_schema_at(const silt_catalog *catalog, size_t index) {
    return index < catalog->schemas.count ? catalog->schemas.items[index].schema : NULL;
}

const catalog_relation *catalog_relation_at(const catalog_schema *schema, size_t index) {
    return index < schema->entries.count ? entry_visible(schema->entries.items[index]) : NULL;
}

catalog_relations catalog_views(const silt_catalog *catalog, silt_arena *arena) {
    catalog_relations views = catalog->views;
    COPY_VECTOR(arena, &views);
    return views;
}

catalog_relations catalog_stored_tables(const silt_catalog *catalog, silt_arena *arena) {
    catalog_relations found = {0};
    for (size_t i = 0; i < catalog->schemas.count; i++) {
        const catalog_schema *schema = catalog->schemas.items[i].schema;
        for (size_t position = 0; position < schema->entries.count; position++) {
            const relation_entry *entry = schema->entries.items[position];
            if (entry->permanent && entry->permanent->stored)
                ARENA_PUSH(arena, &found, entry->permanent);
            if (entry->temporary && entry->temporary->stored)
                ARENA_PUSH(arena, &found, entry->temporary);
        }
    }
    return found;
}

const catalog_relation *catalog_current(const silt_catalog *catalog, const catalog_relation *relation) {
    const relation_entry *entry = catalog_entry_named(catalog, relation->schema, relation->name);
    return relation->is_temporary ? entry->temporary : entry->permanent;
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

int catalog_schema_position(const silt_catalog *catalog, const char *name) {
    int found = name_find(schema_names(catalog), name);
    return found == NAME_MISSING && name_equal_in_any_case(name, "default_database") ? 0 : found;
}

catalog_schema *catalog_schema_named(const silt_catalog *catalog, const char *name) {
    int found = name_find_exact(schema_names(catalog), name);
    return found < 0 ? NULL : catalog->schemas.items[found].schema;
}

bool catalog_find_schema(const silt_catalog *catalog, ast_names path, catalog_schema **out, silt_error *err) {
    TRY(check_catalog(path, err));
    ast_name name = path.items[path.count - 1];
    int found = catalog_schema_position(catalog, name.text);
    if (found == NAME_AMBIGUOUS)
        return fail_ambiguous("schema", name, err);
    if (found == NAME_MISSING && !name_equal_in_any_case(name.text, SYSTEM_SCHEMA)) {
        error_set(err, SILT_UNDEFINED_OBJECT, name.at, "schema \"%s\" does not exist", name.text);
        name_suggest(schema_names(catalog), name.text, err);
        return false;
    }
    *out = found == NAME_MISSING ? catalog->system_schema : catalog->schemas.items[found].schema;
    return true;
}

bool catalog_check_open(const catalog_schema *schema, silt_span at, silt_error *err) {
    return strcmp(schema->name, SYSTEM_SCHEMA) != 0 ||
           silt_fail(err, "42501", at,
                     "schema \"silt\" is Silt's own, so nothing in it can be created, altered or dropped");
}

bool catalog_create_schema(silt_catalog *catalog, ast_names path, bool if_not_exists, silt_error *err) {
    TRY(check_catalog(path, err));
    ast_name name = path.items[path.count - 1];
    if (catalog_schema_named(catalog, name.text) || strcmp(name.text, "default_database") == 0 ||
        name_equal_in_any_case(name.text, SYSTEM_SCHEMA))
        return if_not_exists || silt_fail(err, "42P06", name.at, "schema \"%s\" already exists", name.text);
    catalog_audit_object(catalog, "CREATE SCHEMA", name.text, NULL, NULL);
    return catalog_apply(catalog, (catalog_change){CHANGE_SCHEMA, NULL, catalog_new_schema(catalog, name.text)}, err);
}

bool catalog_schema_of(const silt_catalog *catalog, const char *current, ast_names path, catalog_schema **out,
                       silt_error *err) {
    ast_name implied = {current ? current : CATALOG_DEFAULT_SCHEMA, path.items[0].at};
    ast_names schema_path = {.items = &implied, .count = 1};
    if (path.count > 1)
        schema_path = (ast_names){.items = path.items, .count = path.count - 1};
    return catalog_find_schema(catalog, schema_path, out, err);
}

static bool fail_missing(const catalog_schema *schema, const char *what, ast_name name, silt_error *err) {
    error_set(err, SILT_UNDEFINED_TABLE, name.at, "%s \"%s\" does not exist", what, name.text);
    suggestion search = {.typed = name.text};
    for (size_t i = 0; i < schema->entries.count; i++)
        suggest_offer(&search, schema->entries.items[i]->name);
    return suggest_hint(&search, err);
}

relation_entry *catalog_match_entry(const silt_catalog *catalog, const catalog_schema *schema, const char *name,
                                    size_t *match_count) {
    uint64_t hash = entry_hash(schema, name);
    relation_entry *match = NULL;
    size_t probes = 0;
    *match_count = 0;
    for (relation_entry *entry; (entry = index_next(&catalog->by_name, hash, &probes));) {
        if (entry->schema != schema || !entry_visible(entry))
            continue;
        if (strcmp(entry->name, name) == 0) {
            *match_count = 1;
            return entry;
        }
        if (name_equal_in_any_case(entry->name, name)) {
            match = entry;
            ++*match_count;
        }
    }
    return *match_count == 1 ? match : NULL;
}

bool catalog_fail_unmatched(const catalog_schema *schema, size_t match_count, const char *what, ast_name name,
                            silt_error *err) {
    return match_count ? fail_ambiguous(what, name, err) : fail_missing(schema, what, name, err);
}

bool catalog_check_fault(const silt_error *fault, silt_span at, silt_error *err) {
    if (!fault)
        return true;
    *err = *fault;
    err->at = at;
    return false;
}

static bool find_relation(const silt_catalog *catalog, const char *current, ast_names path, bool is_metric,
                          const catalog_relation **out, silt_error *err) {
    const char *what = is_metric ? "metric" : "table";
    catalog_schema *schema;
    TRY(catalog_schema_of(catalog, current, path, &schema, err));
    ast_name name = path.items[path.count - 1];
    size_t match_count = 0;
    const relation_entry *entry = catalog_match_entry(catalog, schema, name.text, &match_count);
    if (!entry) {
        catalog_fail_unmatched(schema, match_count, what, name, err);
        return false;
    }
    *out = catalog->hides_temporary ? entry->permanent : entry_visible(entry);
    if (!*out)
        return fail_missing(schema, what, name, err);
    if (is_metric != ((*out)->kind == RELATION_METRIC)) {
        error_set(err, "42809", name.at, "\"%s\" is a %s, not a %s", (*out)->name, relation_kind_name((*out)->kind),
                  what);
        return !is_metric && silt_hint(err, "Read it through CREATE VIEW v AS METRICS (...) BY (...).");
    }
    catalog_note_use(catalog, CHANGE_RELATION, *out, (*out)->name);
    return catalog_check_fault((*out)->fault, name.at, err);
}

bool catalog_find(const silt_catalog *catalog, const char *current, ast_names path, const catalog_relation **out,
                  silt_error *err) {
    return find_relation(catalog, current, path, false, out, err);
}

bool catalog_find_metric(const silt_catalog *catalog, const char *current, ast_names path, const catalog_relation **out,
                         silt_error *err) {
    return find_relation(catalog, current, path, true, out, err);
}

bool catalog_prepare(const silt_catalog *catalog, const char *current, const ast_statement *create,
                     catalog_relation *out, const catalog_relation **old, silt_error *err) {
    ast_name name = create->name.items[create->name.count - 1];
    *out = (catalog_relation){
        .kind = relation_kind_of(create),
        .name = name.text,
        .at = name.at,
        .is_temporary = create->is_temporary,
        .comment = create->comment,
    };
    TRY(catalog_schema_of(catalog, current, create->name, &out->schema, err));
    TRY(catalog_check_open(out->schema, ast_path_span(create->name), err));
    const relation_entry *entry = catalog_entry_named(catalog, out->schema, name.text);
    *old = NULL;
    if (entry)
        *old = create->is_temporary ? entry->temporary : entry->permanent;
    if (!*old)
        return !create->if_exists || fail_missing(out->schema, "table", name, err);
    relation_kind old_kind = (*old)->kind == RELATION_STORED_TABLE ? RELATION_CONNECTOR_TABLE : (*old)->kind;
    if (create->if_not_exists || (create->or_replace && out->kind == old_kind))
        return true;
    error_set(err, SILT_DUPLICATE_TABLE, name.at, "%s \"%s\" already exists", relation_kind_name((*old)->kind),
              name.text);
    return silt_hint(err, "Drop it first, or write IF NOT EXISTS to keep it.");
}

bool catalog_put(silt_catalog *catalog, const catalog_relation *old, const catalog_relation *relation,
                 silt_error *err) {
    catalog_relation *copy = arena_copy(&catalog->arena, relation, sizeof *relation);
    if (copy->kind == RELATION_STORED_TABLE)
        materialized_track_table(catalog, copy);
    return catalog_apply(catalog, (catalog_change){CHANGE_RELATION, old, copy}, err);
}
