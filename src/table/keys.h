/* table/keys.h: a table's primary key and its indexes, seen alike. Keys are equal as SQL has it. */
#pragma once

#include "table/table.h"

enum { TABLE_PRIMARY_KEY = -1 };

typedef struct {
    const stored_table *table;
    const stored_index *index; /* NULL for the primary key. */
    store_table_id id;         /* Where the store has its entries. */
    bool is_unique, is_without_overlaps;
    silt_column_list fields; /* The table's fields that make the key, without the period. */
    silt_column_list held;   /* The table's field in each column of an entry. */
    /* The columns of an entry that hold `fields`, and then for WITHOUT OVERLAPS the period's start and end. */
    silt_column_list compared;
} stored_key;

/* `position` is that of an index, or TABLE_PRIMARY_KEY. */
stored_key table_key_at(silt_arena *arena, const stored_table *table, int position);
stored_key table_key_of_index(silt_arena *arena, const stored_table *table, const stored_index *index);
/* The columns of an entry that hold these fields of the table. */
silt_column_list table_key_columns(silt_arena *arena, const stored_key *key, silt_column_list fields);
/* Whether an update of the marked fields can change an entry, or for the primary key, what it compares. */
bool table_key_is_touched(const stored_key *key, const bool *changed);

/* The current rows or entries whose key starts with each row of `probes`. See store_lookup. */
MUST_USE bool table_look_up(store_txn *txn, store_table_id id, const silt_batch *probes, silt_column_list columns,
                            silt_arena *arena, silt_batch *out, const uint32_t **found_by, silt_error *err);
/* Calls `visit` for each piece of a scan, which lasts for that call. */
typedef bool (*table_visitor)(void *context, const silt_batch *rows, silt_arena *arena, silt_error *err);
MUST_USE bool table_visit(store_txn *txn, const store_query *query, bool in_key_order, silt_column_list columns,
                          table_visitor visit, void *context, silt_error *err);

/* 0, 1, 2 and so on. */
silt_column_list first_columns(silt_arena *arena, int count);
/* These columns of `rows`, with its kinds. */
silt_batch rows_pick(silt_arena *arena, const silt_batch *rows, silt_column_list columns);
/* The changes whose kinds are among these CHANGES_*. Has no columns if there are none. */
silt_batch rows_of_kinds(silt_arena *arena, const silt_batch *changes, unsigned kinds);

/* In these three, all columns of `rows` make the key. */
/* The columns, with values that are equal made the same bit for bit. */
const silt_column *keys_canonical(silt_arena *arena, const silt_batch *rows);
uint64_t *keys_hash(silt_arena *arena, const silt_batch *rows);
/* Lists the last row of each key, in ascending order. */
const uint32_t *keys_last_rows(silt_arena *arena, const silt_batch *rows, size_t *count);
bool keys_have_null(const silt_column *columns, int count, size_t row);
/* As in `(id, name)=(1, tea)`. `columns` has one for each of `fields`. */
const char *keys_describe(silt_arena *arena, const stored_table *table, silt_column_list fields,
                          const silt_column *columns, size_t row);
