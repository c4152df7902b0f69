/* column/batch.h: a run of changes, in columns. Like its columns, a batch is dense and read-only once handed on. */
#pragma once

#include "column/column.h"

enum { BATCH_DEFAULT_ROWS = 2048 };

/* The low bit says that the row is taken back. */
typedef enum { ROW_INSERT = 0, ROW_UPDATE_BEFORE = 1, ROW_UPDATE_AFTER = 2, ROW_DELETE = 3 } silt_row_kind;

/* Sets of row kinds: the changelog mode of a source, an operator or a sink. */
enum {
    CHANGES_INSERT = 1 << ROW_INSERT,
    CHANGES_UPDATE_BEFORE = 1 << ROW_UPDATE_BEFORE,
    CHANGES_UPDATE_AFTER = 1 << ROW_UPDATE_AFTER,
    CHANGES_DELETE = 1 << ROW_DELETE,
    CHANGES_ALL = 15,
};

#define WATERMARK_NONE INT64_MIN
#define WATERMARK_END INT64_MAX

/* Rows are in order by watermark, then by these. See "Order" in docs/architecture.md. */
typedef struct {
    uint64_t origin;  /* The source row that caused this one, or ORIGIN_TIMER. */
    uint64_t arrival; /* Counts the rows that entered the last keyed operator, over all its key groups. */
} silt_place;

#define ORIGIN_TIMER UINT64_MAX

typedef struct {
    size_t row_count;
    int column_count;
    silt_column *columns;
    uint8_t *kinds;      /* silt_row_kind. May be absent when every row is an insert. */
    int64_t *watermarks; /* The watermark just before each row. Present if an operator downstream reads it. */
    silt_place *places;  /* Present, with `watermarks`, if order matters downstream. */
} silt_batch;

/* Some of a batch's columns, by position. */
typedef struct {
    const int *items;
    int count;
} silt_column_list;

static inline bool row_kind_retracts(uint8_t kind) {
    return kind & 1;
}

static inline uint8_t batch_kind(const silt_batch *batch, size_t row) {
    return batch->kinds ? batch->kinds[row] : ROW_INSERT;
}

/* "+I", "-U", "+U" or "-D". */
const char *row_kind_name(uint8_t kind);

/* A batch whose columns are yet to be set. */
silt_batch batch_new(silt_arena *arena, int column_count, size_t row_count);
silt_batch batch_slice(silt_arena *arena, const silt_batch *batch, size_t first, size_t count);
silt_batch batch_gather(silt_arena *arena, const silt_batch *batch, const uint32_t *rows, size_t count);
/* batch_gather for ascending rows, which copies nothing if all are listed. Sets the `wanted` columns; NULL is all. */
silt_batch batch_filter(silt_arena *arena, const silt_batch *batch, const bool *wanted, const uint32_t *rows,
                        size_t count);
/* A copy that borrows nothing. */
silt_batch batch_clone(silt_arena *arena, const silt_batch *batch);
silt_column *batch_pick(silt_arena *arena, const silt_batch *batch, silt_column_list columns);
/* Gives row i of `out` the watermark and place of the row that caused it, causes[i] of `in`. NULL means row i. */
void batch_follow(silt_arena *arena, silt_batch *out, const silt_batch *in, const uint32_t *causes);
