#include "table/erase.h"

#include "base/clock.h"

typedef struct {
    silt_sink sink;
    const table_erase_spec *spec;
    store_txn *txn;
    uint64_t count, *changed_rows;
} erase_sink;

silt_column_list table_erase_fields(silt_arena *arena, const stored_table *table) {
    VECTOR(int) fields = {0};
    for (int i = -1; i < table->index_count; i++) {
        silt_column_list more = i < 0 ? table->layout.key : table_index_columns(arena, table, &table->indexes[i]);
        for (int j = 0; j < more.count; j++)
            ARENA_PUSH(arena, &fields, more.items[j]);
    }
    return (silt_column_list){fields.items, (int)fields.count};
}

/* What store_erase takes of a table: the columns of its key, and STORE_START_TXN. */
static bool identity_of(store_txn *txn, store_table_id table, silt_arena *arena, silt_column_list *out,
                        silt_error *err) {
    store_table_facts facts;
    if (!store_describe(txn, table, &facts))
        return silt_fail(err, SILT_DAMAGED, NO_SPAN, "an index is missing from the data folder");
    silt_column_list key = facts.layout->key;
    int *columns = ARENA_ARRAY(arena, int, key.count + 1);
    memcpy(columns, key.items, sizeof(int) * (size_t)key.count);
    columns[key.count] = STORE_START_TXN;
    *out = (silt_column_list){columns, key.count + 1};
    return true;
}

/* `entries` starts with the key of the index. An entry may be older than its row's version, so it is looked up. */
static bool erase_entries(store_txn *txn, const stored_index *index, silt_batch entries, silt_arena *arena,
                          silt_error *err) {
    silt_column_list identity;
    TRY(identity_of(txn, index->id, arena, &identity, err));
    entries.column_count = identity.count - 1;
    store_query query = {.table = index->id, .sight = STORE_SEES_OWN, .window = STORE_PRESENT};
    silt_batch found;
    const uint32_t *probes;
    TRY(store_lookup(txn, &query, &entries, identity, arena, &found, &probes, err));
    return store_erase(txn, index->id, &found, err);
}

static bool erase_batch(const erase_sink *self, const silt_batch *versions, silt_error *err) {
    const stored_table *table = self->spec->table;
    SCOPED(arena_free) silt_arena arena = {0};
    const silt_column *start = &versions->columns[versions->column_count - 2];
    const silt_column *end = start + 1;
    uint32_t *current = ARENA_ARRAY(&arena, uint32_t, versions->row_count);
    size_t current_count = 0;
    for (uint32_t row = 0; row < versions->row_count; row++) {
        if (column_is_null(start, row)) {
            error_set(err, SILT_UNSUPPORTED, self->spec->io.at,
                      "ERASE meets a row of table \"%s\" that is not yet committed", table->name);
            return silt_hint(err, "Run it in a transaction of its own.");
        }
        if (column_is_null(end, row))
            current[current_count++] = row;
    }
    int key_count = table->layout.key.count;
    silt_batch entries = batch_gather(&arena, versions, current, current_count);
    entries.columns += key_count;
    for (int i = 0; i < table->index_count; i++) {
        TRY(erase_entries(self->txn, &table->indexes[i], entries, &arena, err));
        entries.columns += table_index_columns(&arena, table, &table->indexes[i]).count;
    }
    silt_batch identities = batch_new(&arena, key_count + 1, versions->row_count);
    memcpy(identities.columns, versions->columns, sizeof(silt_column) * (size_t)key_count);
    identities.columns[key_count] = *start;
    return store_erase(self->txn, table->id, &identities, err);
}

static bool write_versions(silt_sink *sink, const silt_batch *versions, silt_error *err) {
    erase_sink *self = (erase_sink *)sink;
    self->count += versions->row_count;
    return erase_batch(self, versions, err);
}

/* Values also lie in versions that no query sees: replaced ones of a table without history, and expired ones. */
static bool erase_unseen(const erase_sink *self, silt_error *err) {
    const io_table *io = &self->spec->io;
    const stored_table *table = self->spec->table;
    SCOPED(arena_free) silt_arena arena = {0};
    silt_batch none = batch_new(&arena, io->column_count, 0);
    for (int i = 0; i < io->column_count; i++)
        none.columns[i] = column_new(&arena, io->columns[i].type, 0);
    TRY(erase_batch(self, &none, err));
    return !table->retention_us ||
           store_delete_history(self->txn, table->id, clock_wall_us() - table->retention_us, err);
}

static bool prepare(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err) {
    (void)watermark;
    (void)pending;
    erase_sink *self = (erase_sink *)sink;
    if (!is_last)
        return true;
    TRY(erase_unseen(self, err));
    self->spec->record(self->spec->context, self->count);
    if (self->changed_rows)
        *self->changed_rows += self->count;
    return true;
}

/* The session commits. */
static bool commit(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    (void)sink;
    (void)pending;
    (void)length;
    (void)err;
    return true;
}

static bool open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err) {
    (void)err;
    erase_sink *self = ARENA_NEW(arena, erase_sink);
    *self = (erase_sink){.sink = {.write = write_versions, .prepare = prepare, .commit = commit, .recover = commit},
                         .spec = (const table_erase_spec *)table,
                         .txn = request->txn,
                         .changed_rows = request->changed_rows};
    *out = &self->sink;
    return true;
}

const silt_connector table_erase_connector = {.name = "erase", .open_sink = open_sink};
