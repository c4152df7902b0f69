/* The catalog's part in a transaction: a list of its changes, which a rollback undoes and the commit finishes. */
#include "catalog/record.h"

bool catalog_begin(silt_catalog *catalog, store_txn *txn, silt_error *err) {
    catalog->store = store_of(txn);
    catalog->txn = txn;
    catalog->stamp = catalog->synced_after = (store_stamp){0};
    return catalog_sync(catalog, false, err);
}

bool catalog_borrow(silt_catalog *catalog, store_txn *txn, silt_error *err) {
    catalog->txn = txn;
    return catalog_sync(catalog, true, err);
}

store_txn *catalog_txn(const silt_catalog *catalog) {
    return catalog->txn;
}

bool catalog_apply(silt_catalog *catalog, catalog_change change, silt_error *err) {
    if (change.kind != CHANGE_DISCARD)
        TRY(record_save(catalog, change, err));
    VECTOR_PUSH(&catalog->changes, change);
    catalog_swap(catalog, change);
    return true;
}

size_t catalog_savepoint(const silt_catalog *catalog) {
    return catalog->changes.count;
}

void catalog_rollback_to(silt_catalog *catalog, size_t savepoint) {
    while (catalog->changes.count > savepoint) {
        catalog_change change = catalog->changes.items[--catalog->changes.count];
        catalog_swap(catalog, (catalog_change){change.kind, change.after, change.before});
    }
}

void catalog_audit_object(silt_catalog *catalog, const char *action, const char *schema, const char *name,
                          const char *detail) {
    silt_arena *arena = &catalog->txn_arena;
    audit_entry *entry = ARENA_NEW(arena, audit_entry);
    entry->action = arena_strdup(arena, action);
    if (schema)
        entry->relation = name ? arena_printf(arena, "%s.%s", schema, name) : arena_strdup(arena, schema);
    entry->detail = detail ? arena_strdup(arena, detail) : NULL;
    VECTOR_PUSH(&catalog->changes, (catalog_change){CHANGE_AUDIT, NULL, entry});
}

void catalog_audit(silt_catalog *catalog, const char *action, const catalog_relation *relation, const char *detail) {
    catalog_audit_object(catalog, action, relation ? relation->schema->name : NULL, relation ? relation->name : NULL,
                         detail);
}

/* The schema that a change drops, or puts something permanent in. NULL if it does neither. */
static const catalog_schema *schema_touched(catalog_change change) {
    const catalog_relation *relation = change.kind == CHANGE_RELATION ? change.after : NULL;
    const catalog_function *function = change.kind == CHANGE_FUNCTION ? change.after : NULL;
    if (relation && !relation->is_temporary)
        return relation->schema;
    if (function && !function->is_temporary)
        return function->schema;
    return change.kind == CHANGE_SCHEMA ? change.before : NULL;
}

/* Dropping a schema and creating something in it write different rows, so the store sees no conflict between them. */
static bool check_schema(const silt_catalog *catalog, const catalog_schema *schema, silt_error *err) {
    if (!schema || schema == catalog_schema_at(catalog, 0))
        return true;
    bool is_kept = catalog_schema_named(catalog, schema->name) != NULL;
    bool has_rows = false;
    record_key key = {schema->name, RECORD_OF_SCHEMA, ""};
    TRY(record_exists(catalog->txn, key, is_kept ? RECORD_KEY_WIDTH : 1, &has_rows, err));
    if (has_rows == is_kept)
        return true;
    error_set(err, SILT_CONFLICT, NO_SPAN, "another transaction has %s schema \"%s\"",
              is_kept ? "dropped" : "created something in", schema->name);
    return silt_hint(err, "Run the transaction again.");
}

static bool has_written_definitions(const store_txn *txn) {
    size_t count = 0;
    const store_table_id *written = store_written_tables(txn, &count);
    for (size_t i = 0; i < count; i++) {
        if (written[i] == DEFINITIONS_TABLE_ID)
            return true;
    }
    return false;
}

bool catalog_enter(silt_catalog *catalog, store_stamp stamp, const char *user, silt_error *err) {
    if (!catalog->changes.count)
        return true;
    catalog->stamp = stamp;
    bool is_current = catalog_last_change(catalog->txn).txn == catalog->synced.txn;
    if (is_current && has_written_definitions(catalog->txn))
        catalog->synced_after = stamp;
    for (size_t i = 0; i < catalog->changes.count; i++) {
        catalog_change change = catalog->changes.items[i];
        if (change.kind == CHANGE_DISCARD)
            TRY(catalog_drop_rows(catalog->txn, change.before, err));
        else if (!is_current)
            TRY(check_schema(catalog, schema_touched(change), err));
    }
    TRY(is_current || catalog_check_uses(catalog, err));
    return system_write_audit(catalog, stamp, user, err);
}

void catalog_end(silt_catalog *catalog, bool has_committed) {
    if (!has_committed)
        catalog_rollback_to(catalog, 0);
    else if (catalog->synced_after.txn)
        catalog->synced = catalog->synced_after;
    for (size_t i = 0; i < catalog->changes.count; i++) {
        catalog_change change = catalog->changes.items[i];
        catalog_relation *relation = change.kind == CHANGE_RELATION ? (catalog_relation *)change.after : NULL;
        if (relation && !relation->created.txn)
            relation->created = catalog->stamp;
    }
    catalog->changes.count = 0;
    catalog->txn = NULL;
    arena_free(&catalog->txn_arena);
}
