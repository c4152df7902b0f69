/* plan/node/window.h: a window table function, which appends each row's window to it. */
#pragma once

#include "operator/window.h"
#include "plan/node.h"

typedef enum { WINDOW_START, WINDOW_END, WINDOW_TIME, WINDOW_COLUMN_COUNT } window_column;

plan_node *plan_window(const plan_context *context, plan_node *input, window_shape shape);
/* The window node that makes this column of `node`, and which of its columns it is. NULL if none does. */
plan_node *plan_trace_window(plan_node *node, int column, window_column *which);
window_shape plan_window_shape(const plan_node *window);

/* For the nodes that emit the columns of a window. */
void window_fields(silt_arena *arena, const silt_type *time_type, silt_field fields[WINDOW_COLUMN_COUNT]);
void window_explain(const window_shape *shape, const silt_field *input_fields, plan_explainer *out);
