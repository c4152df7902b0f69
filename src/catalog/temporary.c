/* A temporary stored table is defined only in its catalog, but its rows are in the store. A record there says whose
 * they are, so that the next process can drop what a crash has left. */
#include "catalog/record.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

/* One process at a time has the folder, so the time at which each first asks tells them apart. */
static uint64_t this_process(void) {
    static _Atomic uint64_t first_asked;
    atomic_compare_exchange_strong(&first_asked, &(uint64_t){0}, (uint64_t)clock_wall_us());
    return first_asked;
}

bool temporary_mark(silt_catalog *catalog, const stored_table *table, bool is_gone, silt_error *err) {
    static _Atomic uint64_t owner_count;
    char name[sizeof "18446744073709551615"];
    snprintf(name, sizeof name, "%" PRIu64, table->id);
    definition_record record = {{SYSTEM_SCHEMA, RECORD_OF_TEMPORARY, name}};
    if (is_gone)
        return record_delete(catalog->txn, record.key, err);
    if (!catalog->owner)
        catalog->owner = ++owner_count;
    SCOPED(buffer_free) silt_buffer facts = {0};
    facts_add_number(&facts, "process", this_process());
    facts_add_number(&facts, "owner", catalog->owner);
    facts_add_storage(&facts, table);
    record.facts = (record_facts){facts.data, facts.length};
    return record_write(catalog->txn, &record, err);
}

typedef struct {
    store_txn *txn;
    uint64_t owner;
    bool has_dropped;
} table_reclaimer;

static bool reclaim(void *context, const definition_record *record, silt_error *err) {
    table_reclaimer *self = context;
    record_facts facts = record->facts;
    if (strcmp(record->key.kind, RECORD_OF_TEMPORARY) != 0)
        return true;
    if (facts_next_number(facts, "process", &(size_t){0}) == this_process() &&
        facts_next_number(facts, "owner", &(size_t){0}) != self->owner)
        return true;
    self->has_dropped = true;
    size_t offset = 0;
    for (store_table_id index; (index = facts_next_number(facts, "index", &offset));)
        TRY(store_drop_table(self->txn, index, err));
    TRY(store_drop_table(self->txn, facts_next_number(facts, "table", &(size_t){0}), err));
    return record_delete(self->txn, record->key, err);
}

/* If this fails, the next process tries again. */
void temporary_reclaim(silt_store *store, uint64_t owner) {
    table_reclaimer self = {store_begin(store, &(store_txn_options){.user = "silt"}), owner};
    silt_error ignored;
    store_stamp stamp;
    bool is_done = records_visit(self.txn, 0, false, reclaim, &self, &ignored) && self.has_dropped &&
                   store_enter(self.txn, INT64_MIN, &stamp, &ignored) && store_commit(self.txn, &ignored);
    (void)is_done;
    store_end(&self.txn);
}
