/* plan/node/join_range.h: the comparisons of a join that keep one side within a range that the other gives.
 * A `condition` is over the columns of the left input and then of the right. */
#pragma once

#include "operator/join_range.h"
#include "plan/node.h"

/* If it has such comparisons, appends their operands to the inputs as columns, and has it read those. */
void join_range_prepare(const plan_context *context, plan_node *inputs[2], plan_exprs *condition);
/* The range by which the rows of `stored_side` can be searched. The left input has `split` columns. */
join_range join_range_find(plan_exprs condition, int split, int stored_side);
