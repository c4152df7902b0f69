/* table/change_set.h: what one scan reads in one run of a maintained plan, or of one commit in a job. */
#pragma once

#include "table/changes.h"
#include "table/source.h"

/* Read-only once it is open, so its pieces are read on any threads at once. */
typedef struct {
    const stored_read *read;
    const bool *wanted;
    stored_feed feed;
    store_window window; /* The versions that the scan gives. */
    const int *places;   /* Where the plan's columns are in the table. NULL unless that has been altered since. */
    store_scan *scans[2];
    silt_batch held;           /* From a backlog, if there is no scan. */
    struct mapped_set *mapped; /* Takes the place of those, for a mapped history. */
    size_t piece_count;
} change_set;

/* It lasts as long as `arena`, and if it has no scan, no longer than what the feed's backlog holds. */
MUST_USE bool change_set_open(const stored_read *read, const bool *wanted, store_txn *txn, const stored_feed *feed,
                              silt_arena *arena, change_set *out, silt_error *err);
/* Has one that is `held` borrow nothing but `arena`. */
void change_set_own(change_set *set, silt_arena *arena);
/* A piece beyond the last is empty. */
MUST_USE bool change_set_read(const change_set *set, size_t piece, silt_arena *arena, silt_reader **out,
                              silt_error *err);
