/* state/row.h: rows of fixed size, for keys and for the items of containers. A row can be moved with memcpy.
 *
 * A row is a header and a cell of 8 or 16 bytes for each column. Long text is outside it: a row that was just encoded
 * borrows it from the batch, and row_keep moves it to the heap. Whoever drops a kept row calls row_release once. */
#pragma once

#include "column/batch.h"
#include "state/heap.h"

typedef struct {
    size_t size; /* A multiple of 8. */
    int column_count;
    const silt_type **types;
    uint32_t *offsets;
    uint32_t *text_offsets;
    int text_count;
} row_layout;

/* The first four bytes of a row are its owner's to use, and are zero at first. Flags follow, and then a bit for each
 * NULL. */
enum { ROW_FLAGS_BYTE = 4, ROW_HAS_LONG_TEXT = 1, ROW_FIRST_NULL_BIT = 33 };

row_layout row_layout_of(silt_arena *arena, const silt_type *const *types, int column_count);
/* The layout of some of these fields. */
row_layout row_layout_pick(silt_arena *arena, const silt_field *fields, silt_column_list columns);
row_layout row_layout_all(silt_arena *arena, const silt_field *fields, int field_count);

/* Writes row i at rows + i * stride. Returns whether any has long text. */
bool rows_encode(const row_layout *layout, const silt_column *columns, size_t count, char *rows, size_t stride);
/* Fills the layout's columns from kept or borrowing rows. Long text is not copied. */
void rows_decode(state_heap *heap, const row_layout *layout, const char *const *rows, size_t count, silt_arena *arena,
                 silt_column *out);
/* A row of NULLs, such as pads an outer join. */
const char *row_of_nulls(silt_arena *arena, const row_layout *layout);

static inline bool row_has_long_text(const char *row) {
    return row[ROW_FLAGS_BYTE] & ROW_HAS_LONG_TEXT;
}

static inline bool row_is_null(const char *row, int column) {
    unsigned bit = ROW_FIRST_NULL_BIT + (unsigned)column;
    return ((uint8_t)row[bit / 8] >> (bit % 8)) & 1;
}

static inline int64_t row_i64(const row_layout *layout, const char *row, int column) {
    return *(const int64_t *)(row + layout->offsets[column]);
}

/* memcpy for the few words of a row or an item. */
static inline void copy_words(void *restrict target, const void *restrict source, size_t size) {
    size_t done = size & 8;
    memcpy(target, source, 8);
    for (; done < size; done += 16) {
        memcpy((char *)target + done, (const char *)source + done, 16);
        __asm__("" : "+r"(done)); /* Keeps the compiler from turning the loop into a call. */
    }
}

void row_keep_text(state_heap *heap, const row_layout *layout, char *row);
void row_release_text(state_heap *heap, const row_layout *layout, const char *row);
/* For an owner that frees many rows' long text at once: copies it to a block of that size. Never release such a row. */
size_t row_long_text_size(const row_layout *layout, const char *row);
void row_move_text(state_heap *heap, const row_layout *layout, char *row, state_ref block, size_t total);

/* Gives the row a copy of its long text of its own, in the heap. */
static inline void row_keep(state_heap *heap, const row_layout *layout, char *row) {
    if (row_has_long_text(row))
        row_keep_text(heap, layout, row);
}

/* The text stays readable, also through copies of the row, until the operator's output has been consumed. */
static inline void row_release(state_heap *heap, const row_layout *layout, const char *row) {
    if (row_has_long_text(row))
        row_release_text(heap, layout, row);
}

silt_value row_get(state_heap *heap, const row_layout *layout, const char *row, int column);
/* Bit for bit, with NULL equal to NULL. The owner's bytes do not count. */
bool row_equal(state_heap *heap, const row_layout *layout, const char *a, const char *b);
