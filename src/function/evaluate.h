/* function/evaluate.h: computes expressions over a batch. An evaluator belongs to one thread at a time. */
#pragma once

#include "column/batch.h"
#include "function/expr.h"

typedef struct silt_evaluator silt_evaluator;

/* Lives as long as `arena`, which it goes on allocating from. Equal subexpressions are computed once. */
silt_evaluator *evaluator_new(silt_arena *arena, const silt_expr *const *exprs, int count);

/* Fills one column for each expression. They live in `scratch`, or are shared with the input or with constants that
 * never change. Only the input columns that the expressions read need be set. */
MUST_USE bool evaluator_run(silt_evaluator *evaluator, const silt_batch *input, silt_arena *scratch, silt_column *out,
                            silt_error *err);

/* For an evaluator of one condition: lists the rows where it is TRUE. `rows` has room for all. */
MUST_USE bool evaluator_select(silt_evaluator *evaluator, const silt_batch *input, silt_arena *scratch, uint32_t *rows,
                               size_t *count, silt_error *err);

/* The value of an expression that reads no column. */
MUST_USE bool evaluate_constant(const silt_expr *expr, silt_arena *arena, silt_value *out, silt_error *err);
