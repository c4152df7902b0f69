/* table/owed_rows.h: rows that are to be taken out of a numbered table, and are known only by their values.
 * The search goes back from the newest rows, so it suits corrections, which are few and mostly recent. */
#pragma once

#include "state/table.h"
#include "table/table.h"

/* Set the first two, and zero the rest. */
typedef struct {
    const stored_table *table;
    state_budget *budget;

    silt_arena arena;
    state_table counts; /* Has a heap while any row is owed. */
    uint64_t count;
    store_bound *bounds; /* For each column, what all of them are within. */
} owed_rows;

/* `rows` has the table's fields, without the number. */
MUST_USE bool owed_rows_add(owed_rows *self, const silt_batch *rows, silt_arena *scratch, silt_error *err);
/* Removes the newest copy of each, in a step of its own, and forgets them. */
MUST_USE bool owed_rows_remove(owed_rows *self, store_txn *txn, silt_error *err);
void owed_rows_free(owed_rows *self);
