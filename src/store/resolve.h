/* store/resolve.h: makes a draft follow the net changes of a step, given in order and once for each key. */
#pragma once

#include "store/engine.h"

/* What a step does to a key. Changes have the layout's columns, and then a column of these. */
enum {
    CHANGE_HAS_ROW = 1,
    CHANGE_REMOVES = 2, /* The row from before the step. */
    CHANGE_REMOVES_BY_UPDATE = 4,
    CHANGE_INSERTS = 8,  /* There was a +I among them. */
    CHANGE_REPEATS = 16, /* More than one row wants the key. */
};

/* Whether a row is likely to begin by an update. Only the rows that the key had before can say for sure. */
static inline uint8_t change_likely_ops(int64_t change) {
    return change & CHANGE_REMOVES || !(change & CHANGE_INSERTS) ? VERSION_BEGAN_BY_UPDATE : 0;
}

typedef struct {
    store_txn *txn;
    store_write_mode mode;
    table_draft *draft;
    segment_view before; /* Of the draft's own runs. */
    bool is_large;       /* Rows go to segments, not to the draft's deltas. */
    run_writer made, removed;
    mark_vector marks;
    silt_arena *duplicate_arena;
    const silt_value *duplicate; /* Once it is set, changes are ignored. */
} step_resolver;

/* `draft` is a copy, at the step's number, of the one that the transaction still has. */
step_resolver resolver_new(store_txn *txn, table_draft *draft, store_write_mode mode, bool is_large,
                           silt_arena *duplicate_arena);
void resolver_free(step_resolver *resolver);
MUST_USE bool resolver_add(step_resolver *resolver, const silt_batch *changes, silt_arena *scratch, silt_error *err);
/* Tries to take a segment of changes, all with rows, as it is. That works if change_likely_ops was right for each.
 * Otherwise nothing has changed. `layout` is the segment's. */
MUST_USE bool resolver_adopt(step_resolver *resolver, const run_list *segment, const store_layout *layout,
                             bool *is_adopted, silt_error *err);
MUST_USE bool resolver_finish(step_resolver *resolver, silt_error *err);
