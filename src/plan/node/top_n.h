/* plan/node/top_n.h: the rows of each partition whose rank lies in a range. */
#pragma once

#include "operator/top_n.h"
#include "plan/node.h"

/* Takes the partition, order, function and range from `spec`, and appends the rank if `emits_number` is set.
 * In batch mode it gives only the rows that are left when the input ends, in order. */
plan_node *plan_top_n(const plan_context *context, plan_node *input, top_n_spec spec);

/* Whether a ranking with this partition is made once for each window, when that closes. */
bool top_n_is_windowed(const plan_context *context, const plan_node *input, silt_column_list partition);
