/* state/table.h: a record of fixed size for each key. The one hash table behind every keyed operator.
 * It works on a batch of keys at a time: hash all, prefetch, then probe. NULL is a key like any other.
 * An entry is the ref of its record, and stays the same until it is removed. */
#pragma once

#include "state/row.h"

typedef struct {
    state_heap *heap;
    state_ref root;
    row_layout key;     /* An entry's key is a row that follows its record. */
    size_t record_size; /* A multiple of 8. */
    bool is_stamped;    /* Set while it is empty: each entry then ends with the time at which it was last upserted. */
} state_table;

state_table table_open(state_heap *heap, row_layout key, size_t record_size);

/* Gives each row's entry, or 0 where there is none. */
void table_find(const state_table *table, const silt_column *keys, size_t count, silt_arena *scratch,
                state_ref *entries);
/* Gives each row's entry. A new one has a record of zeros. */
void table_upsert(const state_table *table, const silt_column *keys, size_t count, silt_arena *scratch,
                  state_ref *entries);
/* The caller has released what the record owns. Later rows of a batch may hold the same entry, so remove after it. */
void table_remove(const state_table *table, state_ref entry);
void table_remove_all(const state_table *table, const state_ref *entries, size_t count); /* With prefetching. */

static inline const char *table_key(const state_table *table, state_ref entry) {
    return heap_read(table->heap, entry + table->record_size, table->key.size);
}

static inline int64_t table_stamp(const state_table *table, state_ref entry) {
    return *HEAP_READ(table->heap, int64_t, entry + table->record_size + table->key.size);
}

void table_decode_keys(const state_table *table, const state_ref *entries, size_t count, silt_arena *arena,
                       silt_column *out);
uint64_t table_count(const state_table *table);
/* Lists up to `capacity` more entries, in no useful order, and returns how many. *cursor starts at 0.
 * If the table changes between calls, entries may be missed. */
size_t table_scan(const state_table *table, uint64_t *cursor, state_ref *entries, size_t capacity);
