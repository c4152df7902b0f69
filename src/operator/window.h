/* operator/window.h: windows of time, and the two operators that apply them. */
#pragma once

#include "function/aggregate.h"
#include "operator/operator.h"
#include "operator/window_shape.h"

/* Stateless, with a window_shape for its spec. Appends window_start, window_end and window_time, and drops nothing. */
extern const operator_type window_assign_operator;

typedef struct {
    window_shape window;
    silt_column_list key; /* Without the window. */
    const aggregate_call *calls;
    int call_count;
    bool input_retracts;
    const char *table; /* Named when rows are late. */
} window_aggregate_spec;

/* Gives +I for each group that has rows when its window closes: the key's columns, the aggregates, then window_start,
 * window_end and window_time. Reads watermarks. A row for a closed window is late, and is left out. */
extern const operator_type window_aggregate_operator;
