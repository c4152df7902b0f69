/* operator/range_join.h: a regular join for inputs that update, in which two rows match only if their spans meet.
 * A change finds its partners in logarithmic time, however many rows its key has. It emits at the end of a step. */
#pragma once

#include "operator/join.h"

/* A row's span is from one 64-bit column to another, both included. */
typedef struct {
    int start, end;                   /* -1 if every row is at time 0. */
    int64_t start_offset, end_offset; /* Added to those. */
} range_bounds;

static inline bool range_bounds_are_points(const range_bounds *bounds) {
    return bounds->start == bounds->end && bounds->start_offset == bounds->end_offset;
}

typedef struct {
    /* Its `condition` is what the spans leave to be tested. A step's changes to its `first_side` are joined first. If
     * the other side has points, and this one is shown only in pairs, they are netted by time. Its `range` may be
     * a second axis in that condition, whose `end` nothing else reads. */
    regular_join_spec join;
    range_bounds bounds[2];
    /* After each step, a row of the other side has one match at most. A change of that match is then an update. */
    bool matches_once;
    bool emits_update_before;
    bool keeps_order; /* The output may go by the first side's key, so its changes are not netted. */
    /* The other side only inserts, and its rows are not kept. So nothing is revised, and the join ends with that side.
     */
    bool looks_up;
} range_join_spec;

extern const operator_type range_join_operator;
