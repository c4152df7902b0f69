/* operator/pacer.h: gives an operator that revises its late rows one at a time, where the order of its output matters.
 *
 * Left to itself, such an operator emits what is due at the end of a step, so whether a late row revises a result or is
 * part of its first version depends on where steps end. The pacer advances it to the row's own watermark first, and
 * again after the row, so the changelog is that of reading one row at a time. Elsewhere it only passes calls on. */
#pragma once

#include "operator/operator.h"
#include "operator/window_shape.h"

typedef struct {
    const operator_type *type; /* Has one input, and an `advance`. */
    const void *spec;
    int time_column;              /* A row that is ahead of its watermark revises nothing. -1 if any row may. */
    const window_shape *window;   /* If not NULL, that column is the end of such a window. */
    const window_shape *assigned; /* If not NULL, the operator puts rows in such windows by that column. */
} pacer_spec;

extern const operator_type pacer_operator;
