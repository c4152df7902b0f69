/* plan/node/join_range.h: the comparisons of a join that keep one side within a range that the other gives.
 * A `condition` is over the columns of the left input and then of the right. */
#pragma once

#include "operator/range_join.h"
#include "plan/node.h"

typedef struct {
    size_t conjunct;
    const silt_expr *operands[2]; /* By side. */
    int left_arg, lesser_side;
    bool is_strict;
} range_test;

typedef VECTOR(range_test) range_tests;

/* The comparisons of a 64-bit value of each side. The left input has `split` columns. */
range_tests range_tests_of(silt_arena *arena, plan_exprs condition, int split);

/* If it has such comparisons, appends their operands to the inputs as columns, and has it read those. */
void join_range_prepare(const plan_context *context, plan_node *inputs[2], plan_exprs *condition);
/* The range by which the rows of `stored_side` can be searched. The left input has `split` columns. */
join_range join_range_find(plan_exprs condition, int split, int stored_side);
/* For the range join: takes two such comparisons out of the condition, and appends their operands to the inputs as
 * `bounds`. False if there are none. It gives the left side points if it can, and otherwise the right. */
bool join_range_take(const plan_context *context, plan_node *inputs[2], plan_exprs *condition, range_bounds bounds[2]);
