/* plan/node/window.h: a window table function, which appends each row's window to it. */
#pragma once

#include "operator/window.h"
#include "plan/node.h"

/* Only sessions have a `partition`. */
plan_node *plan_window(const plan_context *context, plan_node *input, window_shape shape, silt_column_list partition);
/* The window node that makes this column of `node`, and which of its columns it is. NULL if none does. */
plan_node *plan_trace_window(plan_node *node, int column, window_column *which);
window_shape plan_window_shape(const plan_node *window);
silt_column_list plan_window_partition(const plan_node *window);

const char *window_kind_name(window_kind kind);

/* The window whose start and end are both among these columns of `node`, or NULL. Unless `found` is NULL, it gets the
 * places of that window's columns in `node`, by window_column: -1 for a window_time that is not among them. */
const window_shape *plan_window_among(const plan_node *node, silt_column_list columns, int found[WINDOW_COLUMN_COUNT]);

/* For the nodes that emit the columns of a window. `window_derive` takes the last three columns for those. */
void window_derive(const plan_context *context, plan_node *node, const window_shape *shape);
void window_fields(silt_arena *arena, const window_shape *shape, silt_field fields[WINDOW_COLUMN_COUNT]);
void window_explain(const window_shape *shape, const silt_field *input_fields, plan_explainer *out);
/* `is_attached` is for a node whose rows come with their window. */
late_policy window_late_policy(const plan_context *context, const window_shape *shape, bool is_attached);
/* Completes the spec of an operator that closes windows, which is set, and routes its input by the spec's key. */
void window_lower(const plan_context *context, const plan_node *node, window_spec spec, bool needs_order,
                  dataflow_node *out, dataflow_input *input);
