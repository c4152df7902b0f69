/* function/aggregate/seen_numbers.h: DISTINCT of one 64-bit value, where nothing is ever forgotten.
 *
 * Such sets get large, and nearly every row misses the cache. So unlike the general table, this has no entries apart
 * from its slots: one holds a group, a few neighbouring values, and a bit for each of those in each lane. */
#pragma once

#include "base/arena.h"
#include "state/heap.h"

enum { SEEN_MAX_LANES = 28 };

typedef struct {
    state_heap *heap;
    state_ref root;
    unsigned lane_count;
    unsigned value_bits; /* A slot is for the values that differ only in this many low bits. */
} seen_numbers;

seen_numbers seen_open(state_heap *heap, int lane_count);

/* lanes[i] has a bit for each lane in which group i meets value i, and is left with those in which that is new. */
void seen_add(const seen_numbers *set, const state_ref *groups, const int64_t *values, uint32_t *lanes, size_t count,
              silt_arena *scratch);
