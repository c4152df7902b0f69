/* plan/node/time_join.h: interval and window joins. */
#pragma once

#include "plan/node/join.h"

/* NULL unless both inputs only insert, and the conditions bound how far apart the times of matching rows are. */
plan_node *plan_time_join(const plan_context *context, plan_join join);
