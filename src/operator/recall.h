/* operator/recall.h: remembers what was attached to each row, so that its retraction takes back the very same. It is
 * for values that cannot be found again: a version that a late one has since replaced, the clock, a random number. */
#pragma once

#include "base/report.h"
#include "state/list.h"
#include "state/table.h"

typedef struct {
    state_table rows;
    list_shape shape;
    row_layout attached;
    silt_reporter *reporter;
} recall_store;

recall_store recall_open(state_heap *heap, row_layout row, row_layout attached, silt_reporter *reporter);

/* For an insertion, remembers attached[i], which may be NULL. For a retraction, sets attached[i] to what an equal row
 * was given. One that has no such row is counted and reported, and gets is_left_out[i]. Rows that already have that are
 * passed over. */
void recall_apply(const recall_store *store, const silt_column *columns, const uint8_t *kinds, size_t count,
                  silt_arena *scratch, const char **attached, bool *is_left_out);

/* Counts and reports retractions that were left out because their row is not there. */
void recall_count_unknown(silt_reporter *reporter, uint64_t count);
