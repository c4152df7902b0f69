/* plan/node/correlate.h: joins each row to what a table function makes of it. */
#pragma once

#include "function/table_function.h"
#include "plan/node.h"

/* `fields` are the input's, the function's and perhaps its ordinality. `condition` is on all of those. */
plan_node *plan_correlate(const plan_context *context, plan_node *input, const table_binding *function,
                          const silt_field *fields, int width, plan_exprs condition, bool is_left_join);
