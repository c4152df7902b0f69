/* Brings a catalog up to what a transaction sees of the stored definitions. */
#include "catalog/record.h"

typedef struct {
    silt_catalog *catalog;
    bool is_borrowed;
    silt_arena arena;
    catalog_schema *last_schema; /* Records mostly come by schema. */
    VECTOR(uintptr_t) present;   /* The definitions that still have a record. */
    bool has_temporary_tables;
} catalog_syncer;

store_stamp catalog_last_change(store_txn *txn) {
    store_table_facts facts;
    return store_describe(txn, DEFINITIONS_TABLE_ID, &facts) ? facts.last_change : (store_stamp){0};
}

static void swap(const catalog_syncer *self, catalog_change change) {
    if (self->is_borrowed)
        VECTOR_PUSH(&self->catalog->changes, change);
    catalog_swap(self->catalog, change);
}

static bool is_of(const definition_record *record, const char *kind) {
    return strcmp(record->key.kind, kind) == 0;
}

static catalog_schema *schema_of(catalog_syncer *self, const definition_record *record) {
    const char *name = record->key.schema;
    if (!self->last_schema || strcmp(self->last_schema->name, name) != 0)
        self->last_schema = catalog_schema_named(self->catalog, name);
    if (!self->last_schema) {
        self->last_schema = catalog_new_schema(self->catalog, name);
        swap(self, (catalog_change){CHANGE_SCHEMA, NULL, self->last_schema});
    }
    return self->last_schema;
}

static const catalog_relation *permanent_relation(const silt_catalog *catalog, const catalog_schema *schema,
                                                  const char *name) {
    const relation_entry *entry = catalog_entry_named(catalog, schema, name);
    return entry ? entry->permanent : NULL;
}

static bool load(void *context, const definition_record *record, silt_error *err) {
    catalog_syncer *self = context;
    silt_catalog *catalog = self->catalog;
    if (is_of(record, RECORD_OF_TEMPORARY)) {
        self->has_temporary_tables = true;
        return true;
    }
    catalog_schema *schema = schema_of(self, record);
    if (is_of(record, RECORD_OF_RELATION)) {
        const catalog_relation *relation = NULL;
        TRY(record_load_relation(catalog, schema, record, &relation, err));
        const catalog_relation *old = permanent_relation(catalog, schema, relation->name);
        swap(self, (catalog_change){CHANGE_RELATION, old, relation});
    } else if (is_of(record, RECORD_OF_FUNCTION)) {
        const catalog_function *function = NULL;
        TRY(record_load_function(catalog, schema, record, &function, err));
        const catalog_function *old = catalog_permanent_function(catalog, schema, function->name);
        swap(self, (catalog_change){CHANGE_FUNCTION, old, function});
    } else if (!is_of(record, RECORD_OF_SCHEMA)) {
        return silt_fail(err, SILT_DAMAGED, NO_SPAN, "the stored definition of \"%s.%s\" is of an unknown kind",
                         record->key.schema, record->key.name);
    }
    return true;
}

static bool note_present(void *context, const definition_record *record, silt_error *err) {
    (void)err;
    catalog_syncer *self = context;
    if (is_of(record, RECORD_OF_TEMPORARY))
        return true;
    const catalog_schema *schema = schema_of(self, record);
    const void *object = schema;
    if (is_of(record, RECORD_OF_RELATION))
        object = permanent_relation(self->catalog, schema, record->key.name);
    else if (is_of(record, RECORD_OF_FUNCTION))
        object = catalog_permanent_function(self->catalog, schema, record->key.name);
    ARENA_PUSH(&self->arena, &self->present, (uintptr_t)object);
    return true;
}

static int compare_addresses(const void *a, const void *b) {
    uintptr_t left = *(const uintptr_t *)a;
    uintptr_t right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

static void remove_if_absent(const catalog_syncer *self, change_kind kind, const void *object) {
    uintptr_t address = (uintptr_t)object;
    if (object && !bsearch(&address, self->present.items, self->present.count, sizeof address, compare_addresses))
        swap(self, (catalog_change){kind, object});
}

/* Backwards, since the last item of a list takes the place of one that is removed. */
static bool remove_dropped(catalog_syncer *self, silt_error *err) {
    silt_catalog *catalog = self->catalog;
    ARENA_PUSH(&self->arena, &self->present, (uintptr_t)catalog_schema_at(catalog, 0));
    TRY(records_visit(catalog->txn, 0, true, note_present, self, err));
    qsort(self->present.items, self->present.count, sizeof *self->present.items, compare_addresses);
    for (size_t i = catalog->functions.count; i--;) {
        if (!catalog->functions.items[i]->is_temporary)
            remove_if_absent(self, CHANGE_FUNCTION, catalog->functions.items[i]);
    }
    for (size_t i = catalog->schemas.count; i--;) {
        const catalog_schema *schema = catalog_schema_at(catalog, i);
        for (size_t position = schema->entries.count; position--;)
            remove_if_absent(self, CHANGE_RELATION, schema->entries.items[position]->permanent);
        remove_if_absent(self, CHANGE_SCHEMA, schema);
    }
    return true;
}

bool catalog_sync(silt_catalog *catalog, bool is_borrowed, silt_error *err) {
    store_stamp seen = catalog_last_change(catalog->txn);
    store_stamp synced = catalog->synced;
    const bool is_same = seen.txn == synced.txn && seen.time_us == synced.time_us;
    if (is_same && !is_borrowed)
        return true;
    /* A snapshot is older than the one before it if that held commits that were not yet durable. */
    int64_t unchanged_up_to = is_same || seen.txn > synced.txn ? synced.txn : 0;
    /* Only a session's catalog keeps text, and only that is sure to be outside the sequencer. */
    bool is_first = !synced.txn;
    catalog_syncer self = {catalog, is_borrowed};
    bool is_done = records_visit(catalog->txn, unchanged_up_to, false, load, &self, err) && remove_dropped(&self, err);
    arena_free(&self.arena);
    if (!is_done || is_borrowed)
        return is_done;
    catalog->synced = seen;
    if (is_first && catalog->keep_text && self.has_temporary_tables)
        temporary_reclaim(catalog->store, 0);
    return true;
}
