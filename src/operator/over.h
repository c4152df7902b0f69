/* operator/over.h: calls with OVER that share a PARTITION BY and an ORDER BY. A column for each follows the input's. */
#pragma once

#include "function/aggregate.h"
#include "function/analytic.h"
#include "operator/horizon.h"
#include "operator/timeline.h"

typedef enum {
    BOUND_NONE,  /* That end of the partition. */
    BOUND_ROWS,  /* `offset` rows after the current one, or before it if that is negative. */
    BOUND_PEERS, /* That end of the current row's peers. */
    BOUND_VALUE, /* Where `value_column`, which sorts as the ORDER BY does, passes the current row's `limit_column`. */
} over_bound_kind;

typedef struct {
    over_bound_kind kind;
    int64_t offset;
    int value_column, limit_column;
} over_bound;

typedef struct {
    over_bound start, end; /* Both inclusive. */
} over_frame;

typedef struct {
    const analytic_function *analytic; /* NULL for an aggregate. */
    /* Every call has a type and arguments here. Those of LAG and LEAD are the value and any default. */
    aggregate_call call;
    over_frame frame; /* Of an aggregate. */
    int64_t number;   /* The offset of LAG or LEAD, which is not negative, or the buckets of NTILE. */
} over_call;

typedef struct {
    timeline_spec timeline; /* revising_over_operator reads only its partitions. */
    const over_call *calls;
    int call_count;

    /* For revising_over_operator. */
    bool emits_update_before;
    bool folds;       /* Changes that lie close together may be answered as one, up to the end of the step. */
    late_policy late; /* With a horizon, the order starts with event time, and no row may come that is beyond it. */
} over_spec;

/* Gives +I for each row, once its place is final. Unless that is at the end of the input, no call may look ahead. */
extern const operator_type over_operator;
/* Answers each change at once: +I or -D for its row, and an update for each other row whose results it changes. */
extern const operator_type revising_over_operator;
