/* plan/node/hold.h: where late rows correct, puts the rows that are on time in order, so that only late ones revise.
 * It also leaves out and counts those beyond the horizon. */
#pragma once

#include "operator/sort_order.h"
#include "plan/node.h"

/* Whether late rows correct, and this order starts with an event time, ascending. */
bool hold_can_order(const plan_context *context, const plan_node *input, sort_keys order);
/* The order holds within each `key`. */
plan_node *plan_hold(const plan_context *context, plan_node *input, silt_column_list key, sort_keys order);
/* For the `refine` of a node that revises at once: holds its input, unless its consumers fold and no row is too late.
 */
bool plan_hold_input(const plan_context *context, plan_node *node, silt_column_list key, sort_keys order);
