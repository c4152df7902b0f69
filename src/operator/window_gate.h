/* operator/window_gate.h: what the operators that close windows share: how far time has got, which rows that still lets
 * in, and how the rows of a closed window are labelled. */
#pragma once

#include "base/clock.h"
#include "function/aggregate/aggregator.h"
#include "operator/window_time.h"

typedef struct {
    const window_spec *spec;
    const operator_context *context;
    state_ref closed_through; /* An int64_t: windows that close at or before this time have been emitted. */

    bool is_closing; /* Set by an advance. The operator clears it when nothing more is due. */
    int64_t watermark;
} window_gate;

window_gate gate_open(const window_spec *spec, const operator_context *context);
aggregator_spec gate_calls(const window_gate *gate);
/* The `advance` of an operator whose first member is its gate. */
bool gate_advance(void *self, const operator_progress *progress, silt_error *err);
/* And its `hold_back`. */
int64_t gate_hold_back(const void *self, int64_t watermark);

static inline int64_t gate_closed_through(const window_gate *gate) {
    return *HEAP_READ(gate->context->heap, int64_t, gate->closed_through);
}

/* Windows that closed at or before this time need not be kept. When the input has ended, freeing them is not worth it.
 */
static inline int64_t gate_expired_through(const window_gate *gate) {
    const int64_t closed_through = gate_closed_through(gate);
    return closed_through == WATERMARK_END ? WATERMARK_NONE : policy_final_through(gate->spec->late, closed_through);
}

/* The rows of a batch that have a time. If late rows correct, a window counts as closed here once it is beyond the
 * horizon. */
typedef struct {
    silt_batch rows;
    const int64_t *times;
    const int64_t *watermarks; /* NULL where they close no window. */
    int64_t closed_through;
} timed_rows;

timed_rows gate_time(const window_gate *gate, const silt_batch *changes);

/* For this row, windows that close at or before this time are closed. */
static inline int64_t row_closed_through(const timed_rows *rows, size_t row) {
    return rows->watermarks ? MAX(rows->watermarks[row], rows->closed_through) : rows->closed_through;
}

/* Counts `count` rows as late, of which `example` is the first. */
MUST_USE bool gate_count_late(const window_gate *gate, const timed_rows *rows, size_t example, size_t count,
                              silt_error *err);
/* operator_note_late, for each of them. */
void gate_note_late(const window_gate *gate, const timed_rows *rows, size_t row);

/* Sessions are measured on the wall clock, in milliseconds. */
const int64_t *gate_session_times(const window_gate *gate, const timed_rows *timed);
/* If late rows correct: leaves out and counts those whose own window, of one gap, is beyond the horizon. */
MUST_USE bool gate_admit_to_sessions(const window_gate *gate, const silt_batch *changes, timed_rows *out,
                                     silt_error *err);

/* How long after a session has closed a row within the horizon may still touch it, besides the horizon itself. */
static inline int64_t session_reach_us(const window_shape *shape) {
    return shape->size_us + US_PER_MS + (shape->zone && !zone_is_fixed(shape->zone) ? US_PER_DAY : 0);
}

/* The rows of a batch that have an open window. */
typedef struct {
    silt_batch rows;
    window_list firsts; /* Each row's first window that is open, */
    int64_t *closes_at; /* and when each of that list closes. */
    int64_t *lasts;     /* The end of each row's last window. NULL if rows have only one. */
} windowed_rows;

/* Leaves out and counts the late rows. Not for sessions, unless they are attached. */
MUST_USE bool gate_admit(const window_gate *gate, const silt_batch *changes, windowed_rows *out, silt_error *err);
/* If late rows correct: leaves each row of `batch` the windows that are yet to be emitted, and gives the pairs of its
 * rows and the others, of which the first closed at *earliest_us. For rows that have several windows. */
window_fanout gate_split_emitted(const window_gate *gate, windowed_rows *batch, int64_t *earliest_us);
int64_t *gate_closing_times(const window_gate *gate, const window_list *windows);

/* The window of each row of an output. */
typedef struct {
    size_t count;
    int64_t *starts; /* Only for sessions. */
    int64_t *ends, *due_us;
    uint64_t *arrivals;
} closed_windows;

/* With room for `capacity`. */
closed_windows closed_windows_new(silt_arena *arena, size_t capacity);
/* Fills in the last three columns of `out`, and its labels. */
void gate_label(const window_gate *gate, const closed_windows *closed, silt_batch *out);
/* One row for each window: its key, the results of its record, and its own columns. */
MUST_USE bool gate_emit(const window_gate *gate, const closed_windows *closed, const silt_column *keys, aggregator *agg,
                        char *const *records, silt_batch *out, silt_error *err);
