/* table/seen_keys.h: the keys of the rows that a statement has acted on. They spill like any state. */
#pragma once

#include "state/table.h"
#include "table/table.h"

typedef struct {
    const stored_table *table;
    state_budget *budget;
    silt_arena *arena; /* It lasts as long as this. */
    state_table keys;  /* Zeroed at first, and opened when there is a key to keep. */
} seen_keys;

/* Both take the table's fields, of which they read the key. They mark each row whose key has been added before. */
MUST_USE bool seen_keys_add(seen_keys *seen, const silt_batch *rows, silt_arena *scratch, const bool **repeats,
                            silt_error *err);
const bool *seen_keys_find(const seen_keys *seen, const silt_batch *rows, silt_arena *scratch);
