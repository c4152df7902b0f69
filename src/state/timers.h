/* state/timers.h: fixed-size items that wait for a time, given in ticks (for event time, milliseconds).
 * A hierarchical wheel: adding takes constant time, and memory is freed by whole buckets.
 * There is no cancelling. An owner that may change its mind checks, when an item is due, whether it still holds. */
#pragma once

#include "state/heap.h"

typedef struct {
    state_heap *heap;
    state_ref root;
    size_t item_size; /* A multiple of 8, and at least 8: an item starts with its tick, as an int64_t. */
    bool in_order;    /* Items come due by tick, then as they were added. Otherwise in any order, which is quicker. */
} state_timers;

state_timers timers_open(state_heap *heap, size_t item_size, bool in_order);

/* Copies in `count` adjacent items. One whose tick has already passed is due at the last tick that was taken. */
void timers_add(const state_timers *timers, const void *items, size_t count);
/* Removes up to `capacity` items that are due at or before `tick`, and returns how many. `items` gets their addresses,
 * which stay readable until the operator's output has been consumed. */
size_t timers_take(const state_timers *timers, int64_t tick, const char **items, size_t capacity);
uint64_t timers_count(const state_timers *timers);
/* No item is due before this tick, though none need be due at it. INT64_MAX when there are no items. */
int64_t timers_next(const state_timers *timers);
/* For showing: when the first item is due, judged by the oldest thousand or so of those that may be it. */
int64_t timers_likely_next(const state_timers *timers);
