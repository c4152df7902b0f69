/* operator/window_time.h: which window a time falls in, and when that window closes.
 * A window is known by its end, on the wall clock of the shape's zone. So a repeated hour is one window. */
#pragma once

#include "operator/window.h"

/* A timestamp column of either width, in microseconds. NULL rows get the time of some other row. */
const int64_t *times_in_us(silt_arena *arena, const silt_column *column, size_t count);

/* The windows of a batch. Rows that are close in time share an entry, so work for each window is done once. */
typedef struct {
    uint32_t *of_row;
    int64_t *ends;
    size_t count; /* Some may have no rows, and one may be there twice. */
} window_list;

/* The first window of each time, which is the only one for TUMBLE. */
window_list windows_find(silt_arena *arena, const window_shape *shape, const int64_t *times_us, size_t count);
/* The windows that have these ends. */
window_list windows_ending(silt_arena *arena, const window_shape *shape, const int64_t *ends, size_t count);
/* Each row's item of `by_window`. */
int64_t *windows_spread(silt_arena *arena, const window_list *windows, const int64_t *by_window, size_t count);

/* The end of each time's last window. Where HOP leaves gaps, that is before the first for a time that is in none. */
int64_t *windows_find_last(silt_arena *arena, const window_shape *shape, const int64_t *times_us, size_t count);

/* Goes through each row's windows, from its first to its last. */
typedef struct {
    window_list firsts;
    const int64_t *lasts;
    size_t row_count;
    size_t row;    /* The next pair is this row's, */
    int64_t given; /* after so many of them. */
} window_fanout;

typedef struct {
    size_t count;
    uint32_t *rows;
    int64_t *ends;
} window_pairs;

/* A batch of pairs of a row and a window. Asks for another pull if there are more. */
window_pairs window_fanout_next(window_fanout *fanout, const window_shape *shape, const operator_context *context,
                                operator_flow *flow);

/* Makes window_start, window_end and window_time, of the types in `fields`. Only sessions need `starts`. */
void window_columns(silt_arena *arena, const window_shape *shape, const int64_t *starts, const int64_t *ends,
                    size_t count, const silt_field *fields, silt_column *out);
