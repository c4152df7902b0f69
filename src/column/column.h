/* column/column.h: the values of one column for a run of rows. Its length is kept by whoever holds it.
 * Columns are dense, and are never changed once handed on, so they are shared by copying this struct.
 * A NULL row holds some value that is safe to read, but that means nothing. */
#pragma once

#include "column/value.h"

typedef struct {
    const silt_type *type;
    union {
        void *values;
        uint8_t *booleans;
        int64_t *i64;
        double *f64;
        int128 *i128;
        silt_text *texts;
    };
    uint8_t *nulls; /* 1 for each NULL row, otherwise 0. May be absent when no row is NULL. */
} silt_column;

/* Values are not initialised, and there is no `nulls`. */
silt_column column_new(silt_arena *arena, const silt_type *type, size_t count);
silt_column column_repeat(silt_arena *arena, const silt_type *type, silt_value value, size_t count);

static inline bool column_is_null(const silt_column *column, size_t row) {
    return column->nulls && column->nulls[row];
}

static inline silt_value column_get(const silt_column *column, size_t row) {
    size_t width = type_width(column->type);
    int128 bits = width == 16 ? column->i128[row] : width == 8 ? (uint64_t)column->i64[row] : column->booleans[row];
    return (silt_value){.i128 = bits, .is_null = column_is_null(column, row)};
}

/* These two add `nulls`, for a column of `count` rows, when it is first needed. */
void column_set_null(silt_arena *arena, silt_column *column, size_t count, size_t row);

static inline void column_set(silt_arena *arena, silt_column *column, size_t count, size_t row, silt_value value) {
    size_t width = type_width(column->type);
    if (value.is_null)
        column_set_null(arena, column, count, row);
    else if (width == 8)
        column->i64[row] = value.i64;
    else if (width == 16)
        column->texts[row] = value.text;
    else
        column->booleans[row] = value.boolean;
}

/* A view of the rows from `first` on. */
silt_column column_slice(const silt_column *column, size_t first);
/* The listed rows, in that order. Long text is still borrowed. */
silt_column column_gather(silt_arena *arena, const silt_column *column, const uint32_t *rows, size_t count);
/* target[rows[i]] = source[i], in a target of `target_count` rows. */
void column_scatter(silt_arena *arena, silt_column *target, size_t target_count, const silt_column *source,
                    const uint32_t *rows, size_t count);
/* Points the long text of a column that the caller made at copies in `arena`. */
void column_own_text(silt_arena *arena, silt_column *column, size_t count);
/* A copy that borrows nothing. */
silt_column column_clone(silt_arena *arena, const silt_column *column, size_t count);
/* Lists the rows of a BOOLEAN column that are TRUE, and returns how many. `rows` has room for `count`. */
size_t column_select_true(const silt_column *column, size_t count, uint32_t *rows);
/* One hash for each row of these columns together. Values that are equal bit for bit hash alike, as do NULLs. */
void columns_hash(const silt_column *columns, int column_count, size_t count, uint64_t *hashes);

/* target[i] = source[rows[i]], for items of 1, 8 or 16 bytes. */
void items_gather(void *target, const void *source, size_t width, const uint32_t *rows, size_t count);
