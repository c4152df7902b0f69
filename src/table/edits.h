/* table/edits.h: what one statement does to rows, once it is known which: numbering, NOT NULL, CHECK and RETURNING. */
#pragma once

#include "function/evaluate.h"
#include "table/row_copies.h"
#include "table/sink.h"
#include "table/writer.h"

typedef struct {
    const table_sink_spec *spec;
    sink_request request;
    table_writer *writer;
    silt_arena scratch; /* The caller resets it. */
    silt_evaluator *checks, *returning;
    row_copies returned; /* Held back, so that a statement that fails returns nothing, unless it is very large. */
    uint64_t row_count;
} table_edits;

table_edits *edits_open(const table_sink_spec *spec, const sink_request *request, silt_arena *arena);

/* `rows` and `old` have the table's fields, and `input` the sink's columns for the same rows. */

/* NOT NULL, the period and CHECK. An AUTO_INCREMENT column may be NULL if `is_unnumbered`. */
MUST_USE bool edits_check(table_edits *edits, const silt_batch *rows, bool is_unnumbered, silt_error *err);
/* Leaves the numbers that it gave in `rows`. Without `input` the rows are neither counted nor returned. */
MUST_USE bool edits_insert(table_edits *edits, silt_batch *rows, const silt_batch *input, silt_error *err);
/* `old` is NULL if the writer needs no -U. */
MUST_USE bool edits_update(table_edits *edits, const silt_batch *old, const silt_batch *rows, const silt_batch *input,
                           silt_error *err);
MUST_USE bool edits_delete(table_edits *edits, const silt_batch *old, const silt_batch *input, silt_error *err);
/* `changes` has its kinds. */
MUST_USE bool edits_upsert(table_edits *edits, const silt_batch *changes, const silt_batch *input, silt_error *err);
MUST_USE bool edits_finish(table_edits *edits, silt_error *err);

/* As in MariaDB, both NULL and 0 ask for the next number. */
static inline bool edits_wants_number(const silt_column *column, size_t row) {
    return column_is_null(column, row) || column->i64[row] == 0;
}

/* The columns of both, which have the same rows. */
silt_batch rows_beside(silt_arena *arena, const silt_batch *left, const silt_batch *right);
