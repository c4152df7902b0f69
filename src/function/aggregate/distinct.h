/* function/aggregate/distinct.h: the values that each group has seen, for DISTINCT aggregates.
 *
 * One hash table holds (group, value) for all groups, so a batch is probed with prefetching whether it has one group
 * with millions of values or millions of groups. Calls on the same arguments share it, with a lane for each filter:
 * a bit, or a count if the input retracts. Where groups can end, each chains its values so that it can free them. */
#pragma once

#include "function/aggregate/accumulator.h"
#include "state/table.h"

enum { DISTINCT_MAX_LANES = 64 };

typedef struct {
    /* Set before distinct_open. */
    silt_column_list args;
    int filters[DISTINCT_MAX_LANES]; /* Each lane's BOOLEAN column, or -1. */
    int lane_count;
    bool retracts, keeps_nulls;
    bool is_chained;     /* Always, if the input retracts. */
    size_t chain_offset; /* Of the state_ref in a group's record that starts its chain. */

    state_table table;
    size_t lanes_offset;
    uint64_t unmatched; /* Retractions of values that are not there. */
} distinct_set;

void distinct_open(distinct_set *set, silt_arena *arena, state_heap *heap, const silt_field *input);

/* weights[lane] comes with what each row would do without DISTINCT. It is left with WEIGHT_SKIP wherever the row is not
 * a value's first arrival or its last departure. */
void distinct_filter(distinct_set *set, const state_ref *groups, char *const *records, const silt_batch *input,
                     int8_t *const *weights, silt_arena *scratch);

void distinct_release(distinct_set *set, char *record);
