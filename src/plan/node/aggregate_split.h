/* plan/node/aggregate_split.h: shares the work of a few busy groups among all threads.
 *
 * Partial aggregates get the rows by their DISTINCT value, or in any way if there is none, and a final one adds up
 * their results. That needs folding, since only the results at the end of a step are those of the whole. */
#pragma once

#include "plan/node/grouping.h"

/* If a split is possible and likely to pay, returns the partial results, and rewrites `grouping` to finish them.
 * Otherwise NULL. */
plan_node *grouping_split(const plan_context *context, plan_node *input, plan_grouping *grouping);
