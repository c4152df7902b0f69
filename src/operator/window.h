/* operator/window.h: the operators that put rows in windows of time, and aggregate them there. */
#pragma once

#include "function/aggregate.h"
#include "operator/horizon.h"
#include "operator/window_shape.h"

/* Whether every row is in exactly one window. */
static inline bool window_is_single(const window_shape *shape) {
    return shape->size_us == shape->step_us;
}

/* Stateless, with a window_shape for its spec. Gives a row once for each of its windows, with window_start, window_end
 * and window_time appended. No row is late here. Not for sessions. */
extern const operator_type window_assign_operator;

typedef struct {
    window_shape window;
    /* Rows come with their window: its end is in the place of their time. A session's start is the key's last column.
     */
    bool is_attached;
    bool is_batch;        /* Watermarks mean nothing, and windows close when the input ends. */
    silt_column_list key; /* Without the window. It is also what sessions are partitioned by. */
    const aggregate_call *calls;
    int call_count;
    bool input_retracts;
    late_policy late;
    bool emits_update_before;
    int64_t delay_us;  /* Every watermark counts as this much earlier. Only for the operators that form sessions. */
    const char *table; /* Named when rows are late. */
} window_spec;

/* These three give +I for each group that has rows when its window closes: the key's columns, the aggregates, then
 * window_start, window_end and window_time. They read watermarks. A row counts in those of its windows that are open,
 * and is late if none is. If late rows correct, it also revises those that have closed, back to the horizon. */

/* Aggregates a row once for each window. Takes sessions only if they are attached. */
extern const operator_type window_aggregate_operator;
/* For HOP and CUMULATE: aggregates a row once. Needs insert-only input, and calls that can merge. */
extern const operator_type sliced_aggregate_operator;
/* For SESSION. Needs insert-only input in order, and calls that can merge. */
extern const operator_type session_aggregate_operator;

/* For SESSION, without calls. When a session closes, gives +I for the rows that it has then, as they arrived, with the
 * window's three columns appended. Needs input in order. */
extern const operator_type session_assign_operator;
/* The same, if late rows correct. Rows may come and go at any time, and sessions then merge and split: a row whose
 * session has other bounds than it was given with is updated, once that session has closed. */
extern const operator_type revising_session_operator;
