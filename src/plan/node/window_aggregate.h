/* plan/node/window_aggregate.h: GROUP BY a window and a key. The window's three columns end the output. */
#pragma once

#include "plan/node/grouping.h"
#include "plan/node/window.h"

/* Finds each row's windows from its time. Sessions are those of the key. */
plan_node *plan_window_aggregate(const plan_context *context, plan_node *input, window_shape shape,
                                 plan_grouping grouping);
/* The same, for rows that come with their window, whose bounds are in these columns. */
plan_node *plan_attached_aggregate(const plan_context *context, plan_node *input, window_shape shape, int start_column,
                                   int end_column, plan_grouping grouping);
bool plan_is_window_aggregate(const plan_node *node);
