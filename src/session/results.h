/* session/results.h: the sink that hands a result to the program's callbacks. */
#pragma once

#include "io/sink.h"
#include "operator/operator.h"
#include "silt.h"

typedef struct {
    silt_schema schema;
    const silt_zone *zone;
    bool is_updating, is_unbounded, is_prose;
    bool guards_formulas; /* In the CSV form. */
} result_shape;

/* Borrows the names. */
silt_result result_describe(silt_arena *arena, const result_shape *shape);

/* Writing fails with SILT_CANCELED once a callback wants no more. */
silt_sink *result_sink_new(silt_arena *arena, const silt_config *config, const result_shape *shape);
const silt_result *result_of(const silt_sink *sink);
MUST_USE bool result_begin(silt_sink *sink, silt_error *err);
/* For rows that no dataflow writes, and so encodes. */
MUST_USE bool result_write(silt_arena *arena, silt_sink *sink, const silt_batch *batch, silt_error *err);
/* What silt_rows_transaction gives for the rows that follow. */
void result_set_commit(silt_sink *sink, int64_t txn);
/* Must follow result_begin. `has_failed` says that `err` is already filled in. False if it is afterwards. */
MUST_USE bool result_end(silt_sink *sink, bool has_failed, silt_error *err);

/* A whole result of STRING and BOOLEAN columns. The cells go row by row, as text, and may be NULL. */
MUST_USE bool result_send_strings(silt_arena *arena, const silt_config *config, const result_shape *shape,
                                  const char *const *cells, size_t row_count, silt_error *err);
