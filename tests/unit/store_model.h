/* What the store must hold, kept in the plainest way. A key is a number, and so is each of a row's cells. */
#pragma once

#include "base/buffer.h"
#include "store/version.h"

#include <stdio.h>

enum { KEY_WIDTH = 2, KEYS_PER_GROUP = 5, SLOT_COUNT = 6, NULL_CELL = 0 };

typedef struct {
    int32_t cells[SLOT_COUNT];
} model_row;

typedef struct {
    int32_t key;
    model_row row;
    store_stamp start, end;
    int64_t start_op, end_op; /* An op or stamp that is NULL is -1. */
} model_version;

typedef VECTOR(model_version) version_list;

#define OPEN_END ((store_stamp){STORE_OPEN_TXN, STORE_OPEN_END_US})

typedef struct {
    bool keeps_history;
    silt_storage group_storage;     /* Of the key's first column. */
    store_column slots[SLOT_COUNT]; /* Those with an id are the columns after the key. */
    version_list versions;
} model_table;

/* What a transaction has done to one key. */
typedef struct {
    bool had_row, has_row, is_changed;
    bool is_touched; /* Also by a change that came to nothing. */
    model_row row;
} model_key;

/* Keeps the order of numbers, but for booleans. Texts are of both short and long kinds. */
static inline silt_value model_value(silt_arena *arena, silt_storage storage, int32_t number) {
    if (number == NULL_CELL)
        return NULL_VALUE;
    silt_value value = {.i128 = 0};
    if (storage == STORAGE_I64) {
        value.i64 = (number - 50) * INT64_C(1000003);
    } else if (storage == STORAGE_F64) {
        value.f64 = number / 8.0 - 3;
    } else if (storage == STORAGE_I128) {
        value.i128 = ((int128)number - 50) * ((int128)1 << 70) + number;
    } else if (storage == STORAGE_TEXT) {
        const char *text = arena_printf(arena, "%07d%.*s", number, number % 31, "abcdefghijklmnopqrstuvwxyz01234");
        value.text = text_view(text, strlen(text));
    } else {
        value.boolean = number % 2;
    }
    return value;
}

static inline store_layout model_layout(silt_arena *arena, const model_table *table) {
    static const int key[KEY_WIDTH] = {0, 1};
    store_column *columns = ARENA_ARRAY(arena, store_column, KEY_WIDTH + SLOT_COUNT);
    columns[0] = (store_column){1, table->group_storage, NULL_VALUE};
    columns[1] = (store_column){2, STORAGE_I64, NULL_VALUE};
    int count = KEY_WIDTH;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (table->slots[slot].id)
            columns[count++] = table->slots[slot];
    return (store_layout){columns, count, {key, KEY_WIDTH}, table->keeps_history};
}

/* The number in one of the layout's columns. */
static inline int32_t model_cell(const model_table *table, const model_version *version, int column) {
    if (column < KEY_WIDTH)
        return column == 0 ? version->key / KEYS_PER_GROUP : version->key % KEYS_PER_GROUP + 1;
    for (int slot = 0, position = KEY_WIDTH;; slot++)
        if (table->slots[slot].id && position++ == column)
            return version->row.cells[slot];
}

static inline silt_value model_hidden(const model_version *version, int column) {
    const int64_t numbers[] = {
        [-STORE_START_TXN] = version->start.txn,
        [-STORE_START_US] = version->start.time_us,
        [-STORE_END_TXN] = version->end.txn == STORE_OPEN_TXN ? -1 : version->end.txn,
        [-STORE_END_US] = version->end.time_us,
        [-STORE_START_OP] = version->start_op,
        [-STORE_END_OP] = version->end_op,
    };
    return numbers[-column] < 0 ? NULL_VALUE : (silt_value){.i128 = numbers[-column]};
}

static inline silt_column model_column(silt_arena *arena, const model_table *table, const version_list *versions,
                                       int column) {
    silt_storage storage = column < 0 ? STORAGE_I64 : model_layout(arena, table).columns[column].storage;
    silt_column out = column_new(arena, store_type_of(storage), versions->count);
    memset(out.values, 0, versions->count * type_width(out.type));
    for (size_t i = 0; i < versions->count; i++) {
        const model_version *version = &versions->items[i];
        column_set(arena, &out, versions->count, i,
                   column < 0 ? model_hidden(version, column)
                              : model_value(arena, storage, model_cell(table, version, column)));
    }
    return out;
}

static inline silt_batch model_batch(silt_arena *arena, const model_table *table, const version_list *versions,
                                     int width) {
    silt_batch batch = batch_new(arena, width, versions->count);
    for (int column = 0; column < width; column++)
        batch.columns[column] = model_column(arena, table, versions, column);
    return batch;
}

static inline bool range_has(store_range range, int64_t number) {
    return number >= range.least && number <= range.most;
}

static inline bool window_has(const store_window *window, const model_version *version) {
    return range_has(window->start_txn, version->start.txn) && range_has(window->start_us, version->start.time_us) &&
           range_has(window->end_txn, version->end.txn) && range_has(window->end_us, version->end.time_us);
}

static inline int model_order(const void *left, const void *right) {
    const model_version *a = left;
    const model_version *b = right;
    return a->key != b->key ? a->key - b->key : (a->start.txn > b->start.txn) - (a->start.txn < b->start.txn);
}

static inline void model_sort(version_list *versions) {
    if (versions->count)
        qsort(versions->items, versions->count, sizeof(model_version), model_order);
}

static inline model_version model_new_version(int32_t key, const model_key *change, store_stamp start) {
    return (model_version){key, change->row, start, OPEN_END, change->had_row ? ROW_UPDATE_AFTER : ROW_INSERT, -1};
}

static inline void model_commit(model_table *table, const model_key *keys, int32_t key_count, store_stamp stamp) {
    size_t kept = 0;
    for (size_t i = 0; i < table->versions.count; i++) {
        model_version version = table->versions.items[i];
        if (version.end.txn == STORE_OPEN_TXN && keys[version.key].is_changed) {
            version.end = stamp;
            version.end_op = keys[version.key].has_row ? ROW_UPDATE_BEFORE : ROW_DELETE;
        }
        if (table->keeps_history || version.end.txn == STORE_OPEN_TXN)
            table->versions.items[kept++] = version;
    }
    table->versions.count = kept;
    for (int32_t key = 0; key < key_count; key++)
        if (keys[key].is_changed && keys[key].has_row)
            VECTOR_PUSH(&table->versions, model_new_version(key, &keys[key], stamp));
}
