/* operator/time_changes.h: joins a batch of changes in an interval or window join that corrects.
 * Rows that can be shown by themselves count their matches. Such a row is shown once it is due, and from then on comes
 * and goes with its first and last match. */
#pragma once

#include "operator/time_pairs.h"

typedef struct {
    side_rows rows;
    const state_ref *refs; /* Where each was stored, unless it retracts. */
    int64_t released_ms;   /* The rows that are due by then have had their turn. */
    size_t settled;        /* How many are finished, */
    uint64_t matches;      /* and those of the next so far. */
} time_changes;

/* When a row of that time is due. In a window join that is its time. */
static inline int64_t time_change_due(const time_join_spec *spec, int side, int64_t time_us) {
    return spec->window ? time_us : side_expiry(&spec->sides[side], time_us) + 1;
}

static inline bool time_changes_are_done(const time_changes *changes) {
    return changes->settled == changes->rows.batch.row_count;
}

/* The next part of their output, once the search has been started. It has the labels of its causes. */
MUST_USE bool time_changes_next(const time_pairs *join, time_changes *changes, silt_batch *out, silt_error *err);
/* The output for those of the side's due rows that are shown by themselves. */
silt_batch time_changes_show_due(const time_pairs *join, int side, due_rows *due);
