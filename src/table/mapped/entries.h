/* table/mapped/entries.h: runs of a history's entries, and how changes become them. One thread at a time. */
#pragma once

#include "store/rows.h"
#include "table/mapped/mapped.h"

/* Rows with the mapping's columns, and a number for each: its entry_kind, or the silt_row_kind of a change. */
typedef struct {
    const silt_column *columns;
    const int64_t *kinds;
    size_t count;
} marked_rows;

/* Such rows being gathered: the kind is their last column. They own their text. */
void marked_rows_append(const mapped_history *mapping, row_buffer *buffer, const silt_column *columns,
                        const int64_t *kinds, const uint32_t *rows, size_t count);
marked_rows marked_rows_of(const mapped_history *mapping, const row_buffer *buffer);
/* Bit for bit, in the mapping's columns. */
bool marked_rows_equal(const mapped_history *mapping, const silt_column *a, size_t i, const silt_column *b, size_t j);

/* Given the key columns of rows in key order: where each key's rows start, and then `count`. */
const uint32_t *entries_key_starts(silt_arena *arena, const silt_column *keys, int width, size_t count,
                                   size_t *key_count);

/* The entries that changes make, in key order. Row i is in the source record or commit units[i], and these ascend; NULL
 * is one for all. With `takes_all`, the rows that a unit takes back of a key are all that the input held of it. */
marked_rows entries_of_changes(const mapped_history *mapping, marked_rows changes, const uint32_t *units,
                               bool takes_all, silt_arena *arena);

/* Lists the versions, among one key's entries from `first` to `end`, that the input still holds. Gives their count. */
size_t entries_held(const mapped_history *mapping, marked_rows entries, size_t first, size_t end, uint32_t *out);

/* A NULL in a mapped column of a version is an error. */
MUST_USE bool entries_check(const mapped_history *mapping, marked_rows entries, silt_error *err);
/* Checks them, numbers them, and writes them in the transaction's step. */
MUST_USE bool entries_write(store_txn *txn, const mapped_history *mapping, marked_rows entries, silt_error *err);
MUST_USE bool entries_settle(store_txn *txn, const mapped_history *mapping, silt_error *err);

/* Calls `visit` with runs of whole keys, in key order. Their columns are those of the table, then STORE_START_TXN and
 * STORE_START_US. They last as long as `arena`, which is for that call. */
typedef bool (*entries_visitor)(void *context, marked_rows entries, silt_arena *arena, silt_error *err);
MUST_USE bool entries_visit(store_txn *txn, const mapped_history *mapping, entries_visitor visit, void *context,
                            silt_error *err);

/* As in: id = 7, venue = X. `columns` are a row's. */
const char *entries_key_text(const mapped_history *mapping, const silt_column *columns, size_t row, silt_arena *arena);
