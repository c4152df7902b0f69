/* plan/node/expand.h: one row for each projection, for grouping sets. */
#pragma once

#include "plan/node.h"

/* Takes over the array. Each projection has a column or a constant for each of the fields. */
plan_node *plan_expand(const plan_context *context, plan_node *input, plan_exprs *projections, int count,
                       silt_field *fields);
