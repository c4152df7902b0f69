/* operator/time_pairs.h: what interval and window joins share: keeping both sides' rows, and pairing them. */
#pragma once

#include "function/evaluate.h"
#include "operator/padding.h"
#include "operator/time_join.h"
#include "operator/time_slabs.h"
#include "state/timers.h"

typedef struct {
    silt_column_list columns; /* Of the input, as they are stored: the kept ones, then any others of the key. */
    silt_column_list key;     /* Among those. */
    time_slabs slabs;
    size_t watermark_offset; /* In an item. 0 if it has none. */
    size_t matches_offset;   /* Likewise: where it counts its matches, if the join corrects. */
    state_timers waiting;    /* Of waiting_item. */
    const char *padding;
} stored_side;

typedef struct {
    const time_join_spec *spec;
    operator_context *context;
    stored_side sides[2];
    silt_evaluator *condition;
} time_pairs;

/* With `judges_lateness`, two rows pair only if neither had expired at the other's watermark. */
time_pairs time_pairs_open(const time_join_spec *spec, operator_context *context, bool judges_lateness);

/* Rows of one side, in its stored columns. */
typedef struct {
    int side;
    silt_batch batch;
    const int64_t *times;
    uint64_t *hashes;
    bool *is_hopeless; /* A NULL keeps it from matching anything. May be absent. */
    bool *is_matched;
    slab_search search;
} side_rows;

/* `time_nulls` may be absent. */
side_rows side_rows_of(const time_pairs *join, int side, silt_batch stored, const int64_t *times,
                       const uint8_t *time_nulls);
/* For a window join: when the windows with these ends close. */
int64_t *time_pairs_closing_times(const time_pairs *join, const int64_t *ends, size_t count);
/* The batch's rows in the side's stored columns. */
silt_batch side_columns(const time_pairs *join, int side, const silt_batch *input);
/* Returns the refs of their items. */
state_ref *time_pairs_store(const time_pairs *join, const side_rows *rows);

/* A row is kept for as long as the watermark is at most this. */
static inline int64_t side_expiry(const time_join_side *side, int64_t time_us) {
    return time_us + MAX(side->reach_us, 0);
}

/* Rows of a join, each with the stored item that is its partner. */
typedef struct {
    join_pairs pairs;
    const slab_item **items; /* By pairs.partners. */
    const state_ref *refs;   /* Likewise. */
    silt_batch joined;       /* Without labels. */
} found_pairs;

void time_pairs_search(const time_pairs *join, side_rows *rows);
/* The next pairs that the search finds and the conditions pass. Marks both rows of each as matched, unless the join
 * corrects. */
MUST_USE bool time_pairs_next(const time_pairs *join, side_rows *rows, found_pairs *out, silt_error *err);
/* The joined rows for pairs of which some may have NO_PARTNER. */
silt_batch time_pairs_assemble(const time_pairs *join, const side_rows *rows, const found_pairs *found);

/* Makes row i, stored at refs[i], wait until the watermark reaches due_us[i], unless it has been matched. */
void time_pairs_wait(const time_pairs *join, const side_rows *rows, const state_ref *refs, const int64_t *due_us);

typedef struct {
    size_t taken; /* With those that were passed over. */
    size_t count;
    const slab_item **items;
    int64_t *due_us;
    uint64_t *arrivals;
} due_rows;

/* Takes a batch of the side's rows that are due by that millisecond, and passes over those that are matched. */
due_rows time_pairs_take(const time_pairs *join, int side, int64_t millisecond);
silt_batch time_pairs_decode(const time_pairs *join, int side, const slab_item *const *items, size_t count);
/* The rows with NULL for the other side, labelled as released. */
silt_batch time_pairs_pad(const time_pairs *join, int side, const due_rows *due);

static inline int64_t stored_watermark(const stored_side *side, const slab_item *item) {
    return *(const int64_t *)((const char *)item + side->watermark_offset);
}
