/* operator/window.h: windows of time, and the two operators that apply them. */
#pragma once

#include "column/zone.h"
#include "function/aggregate.h"
#include "operator/operator.h"

typedef struct {
    int time_column;
    const silt_zone *zone; /* For a TIMESTAMP_LTZ column, windows follow this zone's wall clock. Otherwise NULL. */
    bool is_processing_time;
    int64_t size_us, offset_us;
} window_shape;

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
