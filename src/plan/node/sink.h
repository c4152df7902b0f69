/* plan/node/sink.h: the root of a plan. It reads every column of its input. */
#pragma once

#include "plan/node.h"

/* Hands a query's changes to the caller, under the names that the input's columns have now. */
plan_node *plan_result(const plan_context *context, plan_node *input);
/* The input has the table's io columns. */
plan_node *plan_sink(const plan_context *context, plan_node *input, const silt_connector *connector,
                     const io_table *table, const io_traits *traits, silt_span at);
/* The rows that are left when an updating input ends. */
plan_node *plan_final_rows(const plan_context *context, plan_node *input);
