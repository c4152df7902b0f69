/* plan/bind/window.h: what the window table functions, the group windows and GROUP BY ask of one another. */
#pragma once

#include "plan/bind/calls.h"
#include "plan/node/window.h"

/* window.c */

/* In any case. False if the name is no window's. */
bool window_kind_named(const char *name, window_kind *kind);

typedef struct {
    const ast_expr *step, *size, *offset; /* Only `size` is always there. */
} window_arguments;

/* The shape of windows over `time`, which is an expression on the columns of `input`. Leaves out `time_column`. */
MUST_USE bool bind_window_shape(silt_binder *binder, window_kind kind, const plan_node *input, const silt_expr *time,
                                window_arguments args, window_shape *out, silt_error *err);

/* grouped_window.c */

typedef struct grouped_window {
    window_shape shape;
    const silt_expr *time;  /* A row's time, or its window's end if the window is attached, */
    const silt_expr *start; /* which it is unless this is NULL. */
} grouped_window;

/* The window that a GROUP BY is by, or NULL. Says for each key which window_column it is, or -1. May replace *input
 * with a node that has the same columns, and more. */
const grouped_window *bind_grouped_window(const plan_context *context, const select_calls *calls,
                                          const grouping_sets *sets, plan_node **input, int *window_columns);
