/* catalog/rows.h: plain reads and writes of a stored table, for the catalog's own tables and for ALTER TABLE. */
#pragma once

#include "table/table.h"

/* `rows` and `arena` last for the call. */
typedef bool (*rows_visitor)(void *context, const silt_batch *rows, silt_arena *arena, silt_error *err);

/* Hands over the listed columns of the versions in `window`, by key, in their SQL types, and under the transaction's
 * writes. */
MUST_USE bool rows_visit(store_txn *txn, const stored_table *table, store_window window, silt_column_list columns,
                         rows_visitor visit, void *context, silt_error *err);
MUST_USE bool rows_exist(store_txn *txn, const stored_table *table, store_window window, bool *out, silt_error *err);

/* `cells` has row after row, with `width` of the table's first fields in each. */
silt_batch rows_batch(silt_arena *arena, const stored_table *table, int width, const silt_value *cells,
                      size_t row_count);
/* Adds, replaces or deletes rows of a table that has no index, as a step of their own. */
MUST_USE bool rows_write(store_txn *txn, const stored_table *table, silt_row_kind kind, const silt_value *cells,
                         size_t row_count, silt_error *err);

/* Borrows `text`, which may be NULL. */
static inline silt_value cell_of_text(const char *text) {
    return text ? (silt_value){.text = text_view(text, strlen(text))} : NULL_VALUE;
}
