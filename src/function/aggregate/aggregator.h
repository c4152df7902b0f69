/* function/aggregate/aggregator.h: runs a list of aggregate calls over groups, a batch at a time.
 *
 * The operator decides where groups live. Each is a record of aggregator_record_size bytes in the heap, zeroed at
 * first: a word with the number of its rows, and then the accumulators. Taking back a group's last row empties all of
 * them. A retraction for an empty group is left out, and counted. */
#pragma once

#include "base/report.h"
#include "function/aggregate.h"
#include "state/heap.h"

typedef struct aggregator aggregator;

typedef struct {
    const aggregate_call *calls;
    int call_count;
    const silt_field *input;
    bool retracts;
    bool releases_groups; /* aggregator_release will be called. */
} aggregator_spec;

/* Lives as long as `arena`. */
aggregator *aggregator_open(const aggregator_spec *spec, silt_arena *arena, state_heap *heap, silt_reporter *reporter);
size_t aggregator_record_size(const aggregator *agg);

/* A bit of a record's first word that is the operator's to use. */
#define GROUP_MARK (UINT64_C(1) << 63)

static inline int64_t group_rows(const char *record) {
    return (int64_t)(*(const uint64_t *)record & ~GROUP_MARK);
}

/* Sets the mark, and tells whether it was clear. */
static inline bool group_mark(char *record) {
    uint64_t *word = (uint64_t *)record;
    bool was_clear = !(*word & GROUP_MARK);
    *word |= GROUP_MARK;
    return was_clear;
}

static inline void group_unmark(char *record) {
    *(uint64_t *)record &= ~GROUP_MARK;
}

/* Groups that are open for writing, until the operator's present call returns. One may be there many times. */
typedef struct {
    size_t count;
    const state_ref *refs;
    char **records;
    bool is_one_group;
} group_batch;

group_batch aggregator_groups(const aggregator *agg, const state_ref *refs, size_t count, silt_arena *scratch);

/* Applies row i of `input` to group i. */
MUST_USE bool aggregator_update(aggregator *agg, const group_batch *groups, const silt_batch *input,
                                silt_arena *scratch, silt_error *err);

/* The results of some groups: a column for each call, whose long text points into the heap or `scratch`. */
typedef struct {
    silt_column *columns;
    uint8_t *has_rows;
} group_results;

/* As aggregator_update, and gives the results of each row's group just before and just after that row. */
MUST_USE bool aggregator_trace(aggregator *agg, const group_batch *groups, const silt_batch *input, silt_arena *scratch,
                               group_results *before, group_results *after, silt_error *err);
/* For frames that slide. As aggregator_update, but a row that is `idle` changes nothing. Gives a result for each row
 * that is marked in `reads`: that of its group just after it. */
MUST_USE bool aggregator_slide(aggregator *agg, const group_batch *groups, const silt_batch *input, const uint8_t *idle,
                               const uint8_t *reads, silt_arena *scratch, group_results *out, silt_error *err);
MUST_USE bool aggregator_results(aggregator *agg, char *const *records, size_t count, silt_arena *scratch,
                                 group_results *out, silt_error *err);

/* Adds the rows of group from[i] to group into[i]. The former stays as it is, and no group is in both lists.
 * For insert-only input, groups that are released, and calls of which aggregate_can_merge holds. */
MUST_USE bool aggregator_merge(aggregator *agg, const state_ref *into, const state_ref *from, size_t count,
                               silt_arena *scratch, silt_error *err);

/* Whether every row is sure to change its group's results. */
bool aggregator_always_changes(const aggregator *agg);
/* Whether a result may be as large as its group, so that a whole batch of them may be too much. */
bool aggregator_results_grow(const aggregator *agg);

/* Frees what these groups own, before their records are freed. A group without rows owns nothing. */
void aggregator_release(aggregator *agg, char *const *records, size_t count);
