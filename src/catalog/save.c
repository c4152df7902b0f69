/* From a definition to its record. */
#include "catalog/record.h"

#include "catalog/mapped.h"
#include "catalog/text.h"
#include "sql/parser.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

/* A later process may run in another folder. */
static bool add_folder(silt_buffer *facts, silt_arena *arena, const char *folder, silt_error *err) {
    if (!folder || folder[0] != '/') {
        char *working = arena_alloc(arena, PATH_MAX);
        if (!getcwd(working, PATH_MAX))
            return silt_fail(err, SILT_IO, NO_SPAN, "cannot find the working folder: %s", strerror(errno));
        folder = folder && folder[0] ? arena_printf(arena, "%s/%s", working, folder) : working;
    }
    facts_add(facts, "folder", folder);
    return true;
}

static void add_surroundings(silt_buffer *facts, const silt_zone *zone, const char *lookup_schema) {
    facts_add(facts, "zone", zone ? zone_name(zone) : NULL);
    facts_add(facts, "lookup-schema", lookup_schema);
}

/* A query can give a column a name or a type that SQL cannot spell, and the folder must still open. */
static bool check_readable(const catalog_relation *relation, const char *sql, silt_arena *arena, silt_error *err) {
    ast_statement *parsed = NULL;
    if (sql_parse_next(&(sql_script){sql, strlen(sql)}, arena, &parsed, err))
        return true;
    err->at = relation->at;
    error_add_prefix(err, "the definition of \"%s\" cannot be written as SQL: ", relation->name);
    return silt_hint(err, "Give each column a name and a type that CREATE TABLE takes, with AS and CAST.");
}

static bool save_relation(store_txn *txn, const catalog_relation *relation, definition_record *record,
                          silt_arena *arena, silt_error *err) {
    SCOPED(buffer_free) silt_buffer facts = {0};
    add_surroundings(&facts, relation->zone, relation->lookup_schema);
    if (relation->kind == RELATION_CONNECTOR_TABLE)
        TRY(add_folder(&facts, arena, relation->base_folder, err));
    if (relation->stored) {
        facts_add_storage(&facts, relation->stored);
        facts_add_number(&facts, "next-column", relation->next_column_id);
    }
    mapping_add_facts(&facts, relation);
    upkeep_add_facts(&facts, relation, arena);
    for (size_t i = 0; i < relation->uses.count; i++)
        facts_add(&facts, "uses", relation->uses.items[i]);
    if (relation->kind == RELATION_MATERIALIZED_VIEW)
        TRY(check_readable(relation, view_shape_text(arena, relation), arena, err));
    record->sql = definition_text(arena, relation, SECRETS_KEPT);
    record->facts = (record_facts){facts.data, facts.length};
    record->created = relation->created;
    return check_readable(relation, record->sql, arena, err) && record_write(txn, record, err);
}

static bool save_function(store_txn *txn, const catalog_function *function, definition_record *record,
                          silt_arena *arena, silt_error *err) {
    SCOPED(buffer_free) silt_buffer facts = {0};
    if (function->body)
        add_surroundings(&facts, function->zone, function->lookup_schema);
    else
        TRY(add_folder(&facts, arena, function->base_folder, err));
    record->sql = function->create->text;
    record->facts = (record_facts){facts.data, facts.length};
    return record_write(txn, record, err);
}

bool record_find_key(change_kind kind, const void *object, silt_arena *arena, record_key *out) {
    if (kind == CHANGE_SCHEMA) {
        *out = (record_key){catalog_schema_name(object), RECORD_OF_SCHEMA, ""};
        return true;
    }
    if (kind == CHANGE_RELATION) {
        const catalog_relation *relation = object;
        *out = (record_key){relation->schema->name, RECORD_OF_RELATION, relation->name};
        return !relation->is_temporary;
    }
    const catalog_function *function = object;
    TRY(!function->is_temporary);
    *out = (record_key){function->schema->name, RECORD_OF_FUNCTION, name_in_lower_case(arena, function->name)};
    return true;
}

static bool mark_temporary(silt_catalog *catalog, const catalog_relation *relation, bool is_gone, silt_error *err) {
    return !relation || !relation->is_temporary || !relation->stored ||
           temporary_mark(catalog, relation->stored, is_gone, err);
}

bool record_save(silt_catalog *catalog, catalog_change change, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    definition_record record = {0};
    if (change.kind == CHANGE_RELATION) {
        TRY(mark_temporary(catalog, change.before, true, err));
        TRY(mark_temporary(catalog, change.after, false, err));
    }
    if (change.before && record_find_key(change.kind, change.before, &arena, &record.key))
        TRY(record_delete(catalog->txn, record.key, err));
    if (!change.after || !record_find_key(change.kind, change.after, &arena, &record.key))
        return true;
    if (change.kind == CHANGE_RELATION)
        return save_relation(catalog->txn, change.after, &record, &arena, err);
    if (change.kind == CHANGE_FUNCTION)
        return save_function(catalog->txn, change.after, &record, &arena, err);
    return record_write(catalog->txn, &record, err);
}
