/* function/aggregate/cell.h: one value of any type, or none, in 16 bytes of state. A zeroed cell is empty.
 *
 *   BOOL, I64, F64   the value's bits, then 1
 *   I128             the value with its sign bit flipped: no decimal or time is the least 128-bit number
 *   TEXT             the view, with CELL_TEXT_PRESENT in its length, and a ref for the pointer of long text
 *
 * `storage` is a constant in most callers, which leaves no branch on it. */
#pragma once

#include "column/column.h"
#include "state/heap.h"

#include <math.h>

typedef struct {
    uint64_t words[2];
} value_cell;

#define CELL_TEXT_PRESENT (UINT64_C(1) << 31)
#define CELL_SIGN (UINT64_C(1) << 63)

static_assert(TEXT_MAX_BYTES < CELL_TEXT_PRESENT, "a length leaves room for the flag");

ALWAYS_INLINE bool cell_is_empty(const value_cell *cell) {
    return (cell->words[0] | cell->words[1]) == 0;
}

ALWAYS_INLINE size_t cell_text_length(const value_cell *cell) {
    return cell->words[0] & (CELL_TEXT_PRESENT - 1);
}

ALWAYS_INLINE bool cell_has_long_text(const value_cell *cell, silt_storage storage) {
    return storage == STORAGE_TEXT && cell_text_length(cell) > TEXT_INLINE;
}

/* Right for all but long text. */
ALWAYS_INLINE value_cell cell_of(const silt_column *column, size_t row, silt_storage storage) {
    if (storage == STORAGE_BOOL)
        return (value_cell){{column->booleans[row], 1}};
    if (storage == STORAGE_I64 || storage == STORAGE_F64)
        return (value_cell){{(uint64_t)column->i64[row], 1}};
    const uint64_t *words = column->texts[row].words;
    if (storage == STORAGE_I128)
        return (value_cell){{words[0], words[1] ^ CELL_SIGN}};
    return (value_cell){{words[0] | CELL_TEXT_PRESENT, words[1]}};
}

/* A cell with its own copy of long text. Whoever drops it calls cell_release. */
ALWAYS_INLINE value_cell cell_keep(state_heap *heap, const silt_column *column, size_t row, silt_storage storage) {
    value_cell cell = cell_of(column, row, storage);
    if (cell_has_long_text(&cell, storage)) {
        size_t length = cell_text_length(&cell);
        cell.words[1] = heap_alloc(heap, length);
        memcpy(heap_write(heap, cell.words[1], length), column->texts[row].pointer, length);
    }
    return cell;
}

static inline value_cell cell_keep_nullable(state_heap *heap, const silt_column *column, size_t row) {
    return column_is_null(column, row) ? (value_cell){{0, 0}} : cell_keep(heap, column, row, column->type->storage);
}

ALWAYS_INLINE void cell_release(state_heap *heap, const value_cell *cell, silt_storage storage) {
    if (cell_has_long_text(cell, storage))
        heap_retire(heap, cell->words[1], cell_text_length(cell));
}

/* An empty cell gives NULL, with a value of zeros. */
ALWAYS_INLINE silt_value cell_value(state_heap *heap, const value_cell *cell, silt_storage storage) {
    silt_value value = {.text.words = {cell->words[0], cell->words[1]}, .is_null = cell_is_empty(cell)};
    if (storage == STORAGE_I128 && !value.is_null)
        value.text.words[1] ^= CELL_SIGN;
    if (storage == STORAGE_TEXT)
        value.text.words[0] &= ~CELL_TEXT_PRESENT;
    if (cell_has_long_text(cell, storage))
        value.text.pointer = heap_read(heap, cell->words[1], cell_text_length(cell));
    return value;
}

ALWAYS_INLINE void cell_write(state_heap *heap, const value_cell *cell, silt_storage storage, silt_column *out,
                              size_t row) {
    silt_value value = cell_value(heap, cell, storage);
    out->nulls[row] = value.is_null;
    if (storage == STORAGE_BOOL)
        out->booleans[row] = value.boolean;
    else if (storage == STORAGE_I64 || storage == STORAGE_F64)
        out->i64[row] = value.i64;
    else
        out->texts[row] = value.text;
}

/* A number that sorts as the value does, for all but long or nested text. NaN is greatest, and -0.0 is below 0.0. */
ALWAYS_INLINE uint128 cell_rank(const value_cell *cell, silt_storage storage) {
    uint64_t first = cell->words[0];
    uint64_t second = cell->words[1];
    if (storage == STORAGE_F64) {
        double number = 0;
        memcpy(&number, &first, sizeof number);
        return isnan(number) ? UINT64_MAX : first ^ ((uint64_t)((int64_t)first >> 63) | CELL_SIGN);
    }
    if (storage == STORAGE_I128)
        return (uint128)second << 64 | first;
    if (storage == STORAGE_TEXT)
        return (uint128)__builtin_bswap64(first >> 32 | second << 32) << 64 |
               (uint64_t)__builtin_bswap32((uint32_t)(second >> 32)) << 32 | (uint32_t)first;
    return first ^ CELL_SIGN;
}

/* Negative, zero or positive as the cell, which is not empty, is below, at or above the column's value. */
ALWAYS_INLINE int cell_compare(state_heap *heap, const value_cell *cell, const silt_column *column, size_t row,
                               silt_storage storage) {
    value_cell other = cell_of(column, row, storage);
    if (storage == STORAGE_TEXT &&
        (cell_has_long_text(cell, storage) || cell_has_long_text(&other, storage) || type_is_nested(column->type))) {
        silt_value left = cell_value(heap, cell, storage);
        silt_value right = {.text = column->texts[row]};
        return value_compare(column->type, &left, &right);
    }
    uint128 left = cell_rank(cell, storage);
    uint128 right = cell_rank(&other, storage);
    return (left > right) - (left < right);
}
