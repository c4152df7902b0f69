/* plan/node/group_aggregate.h: GROUP BY and DISTINCT. In batch mode it emits only its final rows. */
#pragma once

#include "plan/node/grouping.h"

plan_node *plan_group_aggregate(const plan_context *context, plan_node *input, plan_grouping grouping);
/* Aggregates each key group's share of the rows: see aggregate_split.h. Rows that agree in `route` are in one share. */
plan_node *plan_partial_aggregate(const plan_context *context, plan_node *input, plan_grouping grouping,
                                  silt_column_list route);
bool plan_is_group_aggregate(const plan_node *node);
