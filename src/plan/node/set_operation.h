/* plan/node/set_operation.h: UNION ALL, INTERSECT and EXCEPT, over inputs whose columns have the same types.
 * The result's columns are named as the first input's. */
#pragma once

#include "operator/set_operation.h"
#include "plan/node.h"

plan_node *plan_union_all(const plan_context *context, plan_node **inputs, int input_count);
plan_node *plan_set_operation(const plan_context *context, plan_node *left, plan_node *right, set_operation_spec spec);
