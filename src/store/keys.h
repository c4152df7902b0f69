/* store/keys.h: the order of keys. It is value_compare's for store_type_of, column by column, and goes by storage
 * alone. NULL is least, NaN is greatest, and -0.0 equals 0.0. */
#pragma once

#include "store/version.h"

#define KEY_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int key_compare_values(silt_storage storage, const silt_value *a, const silt_value *b) {
    if (storage == STORAGE_I64 && !a->is_null && !b->is_null)
        return KEY_ORDER(a->i64, b->i64);
    return value_compare(store_type_of(storage), a, b);
}

/* Row `i` of `a` against row `j` of `b`. */
static inline int key_compare_cells(const silt_column *a, size_t i, const silt_column *b, size_t j) {
    bool a_is_null = column_is_null(a, i), b_is_null = column_is_null(b, j);
    if (a_is_null || b_is_null)
        return b_is_null - a_is_null;
    silt_storage storage = a->type->storage;
    if (storage == STORAGE_I64)
        return KEY_ORDER(a->i64[i], b->i64[j]);
    if (storage == STORAGE_TEXT)
        return text_compare(&a->texts[i], &b->texts[j]);
    silt_value left = column_get(a, i), right = column_get(b, j);
    return value_compare(store_type_of(storage), &left, &right);
}

/* `a` and `b` are the first `width` columns of a key, in its order, as from batch_pick. */
static inline int key_compare(const silt_column *a, size_t i, const silt_column *b, size_t j, int width) {
    for (int c = 0; c < width; c++) {
        int order = key_compare_cells(&a[c], i, &b[c], j);
        if (order)
            return order;
    }
    return 0;
}

/* The same, against a key that is held as values, as from segment_first_key. */
static inline int key_compare_to_values(const silt_column *a, size_t i, const silt_value *key, int width) {
    for (int c = 0; c < width; c++) {
        silt_value value = column_get(&a[c], i);
        int order = key_compare_values(a[c].type->storage, &value, &key[c]);
        if (order)
            return order;
    }
    return 0;
}

/* `a` and `b` have all of a layout's columns, and `key` is the layout's. */
static inline int key_compare_rows(silt_column_list key, const silt_column *a, size_t i, const silt_column *b,
                                   size_t j) {
    for (int c = 0; c < key.count; c++) {
        int order = key_compare_cells(&a[key.items[c]], i, &b[key.items[c]], j);
        if (order)
            return order;
    }
    return 0;
}
