/* plan/node/grouping.h: what the nodes that aggregate have in common. Their output starts with the key's columns, and
 * the aggregates follow. */
#pragma once

#include "function/aggregate.h"
#include "plan/node.h"

typedef struct {
    silt_column_list key;
    aggregate_call *calls;
    int call_count;
    bool is_final; /* Rows come only once the input has ended, as in batch mode. */
} plan_grouping;

/* The model of a node, with room for `extra` fields at the end, which are counted in its width. */
plan_node grouping_model(const plan_context *context, const plan_grouping *grouping, plan_node **input, int extra);
bool grouping_needs_order(const plan_grouping *grouping);
/* Pushes a condition that reads only the key. */
bool grouping_push_filter(const plan_context *context, plan_node *node, const plan_grouping *grouping,
                          const silt_expr *condition);
/* Drops the unread aggregates, and prunes the input to what the rest read and `also_needed`, if that is not NULL. */
void grouping_prune(const plan_context *context, plan_pruner *pruner, plan_node *node, plan_grouping *grouping,
                    bool *kept, int *also_needed);
void grouping_explain(const plan_node *node, const plan_grouping *grouping, plan_explainer *out);
