/* table/table.h: a stored table as SQL knows it: names, types, keys, periods and indexes, over the store's rows.
 * Read-only once built. Defaults, checks and computed columns are expressions, and so the planner's. */
#pragma once

#include "store/store.h"

#define SILT_UNIQUE "23505"
#define SILT_CHECK "23514"
#define SILT_EXCLUSION "23P01"

/* An index is a table of its own in the store, without history, and so serves reads of the present. Its columns are
 * the indexed ones, then for WITHOUT OVERLAPS the period's start, then those of the row's key that it still lacks. All
 * of those are its key. For WITHOUT OVERLAPS the period's end follows. */
typedef struct {
    const char *name;
    store_table_id id;
    silt_column_list columns;
    bool is_unique, is_without_overlaps; /* A row with a NULL in `columns` clashes with none. */
} stored_index;

typedef struct {
    const char *name; /* NULL if the table has no valid time. */
    int start, end;
} stored_period;

typedef struct stored_table {
    const char *name;
    store_table_id id;
    /* The physical columns as declared, but for ROW START and ROW END; then the row's number, which has no name, if
     * there is no primary key. `layout` has the same columns. */
    const silt_field *fields;
    int width;
    /* Its key is the primary key, with the period's start last for WITHOUT OVERLAPS; or else the row's number. */
    store_layout layout;
    bool has_row_number, is_key_without_overlaps;
    stored_period period;
    const stored_index *indexes;
    int index_count;
    int auto_increment;   /* A column, or -1. */
    int64_t retention_us; /* 0 for no limit. */
} stored_table;

/* index.c. Creates the index's table in the store, and fills it. Fails if the rows break its constraint. */
MUST_USE bool table_build_index(store_txn *txn, const stored_table *table, const stored_index *index, silt_error *err);
/* For each of an index's own columns, the table's column that it holds. */
silt_column_list table_index_columns(silt_arena *arena, const stored_table *table, const stored_index *index);

/* constraints.c. After store_enter: checks the transaction's rows against the commits that it did not see. */
MUST_USE bool table_recheck(store_txn *txn, const stored_table *table, silt_error *err);
