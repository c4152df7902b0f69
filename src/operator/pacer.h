/* operator/pacer.h: gives an operator that revises its late rows one at a time, where the order of its output matters.
 *
 * Left to itself, such an operator emits what is due at the end of a step, so whether a late row revises a result or is
 * part of its first version depends on where steps end. The pacer advances it to the row's own watermark first, and
 * again after the row, so the changelog is that of reading one row at a time. Elsewhere it only passes calls on. */
#pragma once

#include "operator/operator.h"
#include "operator/window_shape.h"

/* Which rows may revise what has been emitted. */
typedef enum {
    PACE_ALL_ROWS,
    PACE_BY_TIME,       /* Those whose time the watermark has reached. */
    PACE_BY_WINDOW,     /* Those whose time is in a window that has closed, or touches a session that may have. */
    PACE_BY_WINDOW_END, /* The same, where the column is the end of the row's window. */
} pace_rule;

typedef struct {
    pace_rule rule;
    int time_column;
    const window_shape *window;

    const operator_type *type; /* Has one input, and an `advance`. */
    const void *spec;
    bool folds; /* Consumers keep only the latest state, so the order need only be that in which changes were made. */
} pacer_spec;

extern const operator_type pacer_operator;
