/* function/aggregate/kept_values.h: every value of a group, for the aggregates that cannot do with a summary.
 * Each change takes logarithmic time. NULL is an empty cell, and sorts first. */
#pragma once

#include "function/aggregate/accumulator.h"
#include "function/aggregate/cell.h"

/* An item of a list that is sorted by value. It owns its cell. */
typedef struct {
    value_cell cell;
    int64_t number; /* For MIN and MAX, how often the value is there. Otherwise the turn in which it came. */
} sorted_item;

/* The state is a state_list of the distinct values. */
void multiset_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight);
void multiset_release(accumulator *acc, void *state);

/* It shares the long text of its sorted_item. */
typedef struct {
    int64_t turn;
    value_cell cell;
} queued_item;

typedef struct {
    state_list sorted; /* By value, then by turn. */
    state_list queue;  /* By turn. */
} value_queue;

static_assert(sizeof(queued_item) == sizeof(sorted_item), "one shape serves both lists");

/* The state is a value_queue: the values in the order of their arrival. For a ranked call `sorted` has the ranks
 * instead, and `queue` their values, in the same places. */
void queue_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight);
void queue_release(accumulator *acc, void *state);
