/* store/policy.h: which of a table's segments are worth merging. */
#pragma once

#include "store/shape.h"

typedef struct {
    run_list sources; /* Empty if there is nothing to do. */
    bool splits;      /* Current versions go to one segment, and ended ones to another. */
} merge_choice;

/* Leaves out the segments that are being merged. `floor` is from pins_floor. */
merge_choice policy_choose(const table_shape *shape, int64_t floor);
merge_choice policy_choose_all(const table_shape *shape, int64_t floor);
uint64_t policy_cost(const merge_choice *choice);
