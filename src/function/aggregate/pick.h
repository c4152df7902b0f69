/* function/aggregate/pick.h: MIN, MAX, FIRST_VALUE and LAST_VALUE, which each pick one of a group's values. */
#pragma once

#include "function/aggregate/accumulator.h"

typedef enum { PICK_LEAST, PICK_GREATEST, PICK_FIRST, PICK_LAST } pick_rule;

/* For an input that retracts. These keep every value, as any of them may become the answer. */
const accumulator_kernels *revocable_pick_kernels(pick_rule rule);
