/* function/aggregate/distinct.h: the values that each group has seen, for DISTINCT aggregates.
 *
 * One hash table holds (group, value) for all groups, so a batch is probed with prefetching whether it has one group
 * with millions of values or millions of groups. Calls on the same arguments share it, with a lane for each filter:
 * a bit, or a count if the input retracts. Where groups can end, each chains its values so that it can free them. */
#pragma once

#include "function/aggregate/accumulator.h"
#include "function/aggregate/seen_numbers.h"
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

    seen_numbers numbers; /* Used instead of the table, if it has a heap. */
    state_table table;
    size_t lanes_offset;
    uint64_t unmatched; /* Retractions of values that are not there. */
} distinct_set;

void distinct_open(distinct_set *set, silt_arena *arena, state_heap *heap, const silt_field *input);

/* weights[lane] comes with what each row would do without DISTINCT. It is left with WEIGHT_SKIP wherever the row is not
 * a value's first arrival or its last departure. */
void distinct_filter(distinct_set *set, const state_ref *groups, char *const *records, const silt_batch *input,
                     int8_t *const *weights, silt_arena *scratch);

/* Adds the values of the groups from[i] to into[i], for input that does not retract. */
typedef struct {
    const state_ref *into, *from;
    size_t count;
    size_t started;  /* So many pairs, */
    state_ref entry; /* of which the last goes on here. */
} distinct_merge;

/* Values on their way into groups. weights[lane] says which are new there. */
typedef struct {
    size_t count;
    char **records;
    silt_column *args;
    int8_t **weights;
} distinct_values;

/* Merges a batch of values, and returns false if there were none left. */
bool distinct_merge_next(distinct_set *set, distinct_merge *merge, size_t record_size, silt_arena *scratch,
                         distinct_values *out);

void distinct_release(distinct_set *set, char *record);
