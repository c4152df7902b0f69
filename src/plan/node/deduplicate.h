/* plan/node/deduplicate.h: the first or the last row of each key of an insert-only input. */
#pragma once

#include "plan/node.h"

/* `time_column` is a time attribute. */
plan_node *plan_deduplicate(const plan_context *context, plan_node *input, silt_column_list key, int time_column,
                            bool keeps_last);
