/* plan/node/over.h: calls with OVER that share a PARTITION BY and an ORDER BY. */
#pragma once

#include "operator/over.h"
#include "plan/node.h"

typedef struct {
    silt_column_list partition;
    sort_keys order;
    over_call *calls; /* The `offset` of a BOUND_VALUE on a timestamp is its interval, negative for PRECEDING. */
    int call_count;
} plan_over_window;

/* Appends a column for each call. */
plan_node *plan_over(const plan_context *context, plan_node *input, plan_over_window window, silt_span at);

/* Whether the order follows a time attribute of insert-only rows, and no call looks ahead. Results then never change.
 */
bool over_follows_time(const plan_context *context, const plan_node *input, const plan_over_window *window);

/* The node's methods, for a ranking that no filter has limited. */
void over_derive(const plan_context *context, plan_node *node, const plan_over_window *window);
void over_prepare(const plan_context *context, plan_node *node, const plan_over_window *window);
bool over_refine(const plan_context *context, plan_node *node, const plan_over_window *window);
void over_lower(const plan_context *context, const plan_node *node, const plan_over_window *window, dataflow_node *out,
                dataflow_input *inputs);
void over_explain(const plan_node *node, const plan_over_window *window, plan_explainer *out);
