/* operator/join_range.h: finds the rows of a large bag that can pass a range condition, without walking it all.
 * The bag must be complete. Its rows are sorted by their start when it is first searched, and each notes the greatest
 * end so far, so periods that do not overlap are found in logarithmic time. With a second range they are put in a tree
 * of boxes instead: see join_boxes.h. */
#pragma once

#include "operator/join_store.h"

/* A stored row can match only if its `start` is at most the probe's `latest`, and its `end` at least the probe's
 * `earliest`. They are 64-bit columns of their own inputs. A point is its own start and end. */
typedef struct {
    bool is_set;
    int start, end;
    int latest, earliest;
    struct {
        bool is_set;
        int start, end;
        int latest, earliest;
    } second; /* Another such condition, which must also hold. */
} join_range;

typedef struct {
    const join_store *store;
    join_range range; /* With `start` and `end` as places in the store's layout. */
} range_search;

/* Belongs to one bag, and is zeros until that is first searched. */
typedef struct {
    state_ref starts; /* Of the rows in order. Their other facts follow, apart, so that a search reads little. */
} range_index;

typedef struct {
    state_ref next, end;            /* Among those facts. */
    int64_t latest[2], earliest[2]; /* The probe's, if there are two ranges. */
} range_walk;

/* A shorter bag is as quickly walked. */
static inline bool range_is_worth_searching(const join_bag *bag) {
    return bag->count > 8;
}

/* `index` is the ref of the bag's range_index. */
range_walk range_walk_start(const range_search *search, const join_bag *bag, state_ref index, const silt_batch *probes,
                            size_t row);
/* Lists the refs of up to `capacity` more rows, and returns how many. */
size_t range_walk_next(const range_search *search, range_walk *walk, state_ref *rows, size_t capacity);

static inline bool range_walk_is_done(const range_walk *walk) {
    return walk->next >= walk->end;
}
