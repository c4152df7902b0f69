/* table/writer.h: writes batches to a stored table, keeps its indexes, and holds its keys unique.
 * A writer serves one step of one transaction, on one thread at a time. Its memory does not grow with the step. */
#pragma once

#include "table/table.h"

typedef struct table_writer table_writer;

typedef enum {
    /* -U and -D take back rows from before the step, and hold their keys and indexed columns. +I and +U need their keys
     * to be free once all of those are gone, so the order of the changes does not matter. */
    TABLE_WRITE_CHANGES,
    /* The same, where no +I can find its primary key taken. -U may be left out if no key or index is changed. */
    TABLE_WRITE_FREE_KEYS,
    /* +I and +U replace the row of their primary key, unless they equal it. -U and -D remove it, if there is one. */
    TABLE_WRITE_UPSERTS,
} table_write_mode;

/* Unless `changed` is NULL, -U and +U come in pairs that differ only in the fields that it marks.
 * The writer lasts as long as `arena`. */
table_writer *table_writer_open(store_txn *txn, const stored_table *table, table_write_mode mode, const bool *changed,
                                silt_arena *arena);
/* `changes` has the table's fields. A new row whose number is NULL is given one. */
MUST_USE bool table_writer_write(table_writer *writer, const silt_batch *changes, silt_error *err);
/* Lets the transaction read what was written so far. The primary key must be unique by now; other keys need not. */
MUST_USE bool table_writer_settle(table_writer *writer, silt_error *err);
/* Settles, and checks every key. */
MUST_USE bool table_writer_finish(table_writer *writer, silt_error *err);

/* Gives a number to each of these new rows that has none, by putting another column in its place in `rows`. */
void table_number_rows(store_txn *txn, const stored_table *table, silt_arena *arena, silt_batch *rows);
