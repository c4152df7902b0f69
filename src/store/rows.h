/* store/rows.h: rows that are gathered in columns, and their order by key. One thread at a time. */
#pragma once

#include "store/version.h"

/* `batch` has the rows so far. Its columns move as it grows. */
typedef struct {
    silt_arena *arena;
    silt_batch batch;
    size_t capacity;
} row_buffer;

row_buffer rows_new(silt_arena *arena, int column_count, size_t capacity);
/* Adds the listed rows, or the first `count` if `rows` is NULL. Long text is borrowed. */
void rows_append(row_buffer *buffer, const silt_column *columns, const uint32_t *rows, size_t count);
/* Copies the long text of the rows from `first` on, and gives its size. */
size_t rows_own_text(row_buffer *buffer, size_t first);

/* The rows in order of these columns. Rows that tie keep their order. */
uint32_t *rows_sort(silt_arena *arena, const silt_column *keys, int width, size_t count);

/* About what a row costs in memory and in the log, without its long text. */
static inline size_t rows_weight(const store_layout *layout) {
    return 64 + 17 * (size_t)layout->column_count;
}

static inline silt_column rows_numbers(int64_t *values) {
    return (silt_column){.type = &type_bigint, .i64 = values};
}

/* A copy that borrows nothing. */
store_layout layout_copy(silt_arena *arena, const store_layout *layout);
/* The storage of a column of the layout, or of a hidden one. */
static inline const silt_type *layout_type(const store_layout *layout, int column) {
    return column < 0 ? &type_bigint : store_type_of(layout->columns[column].storage);
}
/* The position of a column, which is likely to be `guess`, or -1. */
int layout_find(const store_layout *layout, uint32_t id, int guess);
/* Every position, in order. */
silt_column_list layout_all(silt_arena *arena, const store_layout *layout);
/* The key columns of rows that have the layout's. */
silt_batch layout_keys(silt_arena *arena, const store_layout *layout, const silt_batch *rows);
