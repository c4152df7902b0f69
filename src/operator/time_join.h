/* operator/time_join.h: the joins of two insert-only inputs whose rows can match only while their times are close.
 * They emit only inserts, and forget each row once it can match no more. Where late rows correct, a third operator
 * takes the place of both. */
#pragma once

#include "function/expr.h"
#include "operator/join_kind.h"
#include "operator/operator.h"
#include "operator/window_shape.h"

typedef struct {
    silt_column_list key;  /* Of the same types on both sides. */
    silt_column_list kept; /* The columns that are carried into the joined row. */
    int time_column;       /* A timestamp in 64 bits. In a window join, window_end. */
    int64_t reach_us;      /* A partner's time is at most the row's own plus this, which may be negative. */
    bool never_expires;    /* Its partners may come at any time. */
    bool retracts;         /* Only if the join `corrects`. */
    const char *table;     /* Named in notices. */
} time_join_side;

typedef enum {
    JOIN_IN_EVENT_TIME,      /* Reads watermarks, and a row behind its own is late. */
    JOIN_IN_PROCESSING_TIME, /* Needs the clock. */
    JOIN_WITHOUT_LATENESS,   /* The watermark frees state, but no row is judged by it. */
} time_join_clock;

/* The joined row is the left's kept columns, then the right's. A semi or anti join emits just the first of those. */
typedef struct {
    join_kind kind;
    time_join_side sides[2];
    const bool *matches_nulls;  /* For each key column. */
    const silt_expr *condition; /* On the joined row. May be NULL. */
    time_join_clock clock;
    int64_t hold_us;            /* How far the times in an interval join's output may be behind its input's. */
    const window_shape *window; /* Of a window join. */
    bool corrects;
    int64_t horizon_us; /* How far behind the watermark a row is then still joined. INT64_MAX for no limit. */
} time_join_spec;

/* Inner and outer. Emits a pair when its second row comes, and pads a row when its interval has passed. */
extern const operator_type interval_join_operator;
/* Inner, outer, semi and anti, in event time. Emits a window's rows when it closes. */
extern const operator_type window_join_operator;
/* Either of those, if it `corrects`. Emits a pair when its second row comes, and a row by itself when its interval has
 * passed or its window closes. Takes back what a late change makes untrue. */
extern const operator_type revising_time_join_operator;
