/* operator/window_shape.h: how time is cut into windows. */
#pragma once

#include "column/zone.h"

typedef enum { WINDOW_TUMBLE, WINDOW_HOP, WINDOW_CUMULATE, WINDOW_SESSION } window_kind;

/* The columns that tell a row's window, in the order in which they are appended. */
typedef enum { WINDOW_START, WINDOW_END, WINDOW_TIME, WINDOW_COLUMN_COUNT } window_column;

typedef struct {
    window_kind kind;
    int time_column;       /* In the input of the node that assigns the windows. It means nothing elsewhere. */
    const silt_zone *zone; /* For a TIMESTAMP_LTZ column, windows follow this zone's wall clock. Otherwise NULL. */
    bool is_processing_time;
    bool has_no_clock; /* No watermark closes them: each is emitted at once, and revised. Never so in batch mode. */
    int64_t size_us;   /* CUMULATE's greatest size, or SESSION's gap. */
    int64_t step_us;   /* From one window's end to the next: TUMBLE's size, HOP's slide or CUMULATE's step. */
    int64_t offset_us;
} window_shape;

/* The watermark that closes the window whose window_end is `end`: its last millisecond, as an instant. No row of that
 * window is on time afterwards. In processing time it is the clock that has to pass this. */
int64_t window_closes_at(const window_shape *shape, int64_t end);

/* Whether the two cut time alike, so that their windows can be matched. */
bool window_shapes_match(const window_shape *a, const window_shape *b);
