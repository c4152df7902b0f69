/* plan/revising.h: what the nodes share whose results late rows revise. */
#pragma once

#include "operator/horizon.h"
#include "operator/pacer.h"
#include "plan/node.h"

static inline bool plan_is_maintained(const plan_context *context) {
    return context->settings->stored_mode == STORED_MAINTAINED && !context->settings->is_batch;
}

/* Whether a total has its row while there is no input, though the plan is not a batch. */
static inline bool plan_keeps_totals(const plan_context *context) {
    return plan_is_maintained(context) || (context->settings->is_materialized && !context->settings->is_batch);
}

static inline late_policy plan_late_policy(const plan_context *context) {
    return (late_policy){plan_corrects(context), plan_horizon_us(context)};
}

/* For `lower`, once the operator and its spec are set. `spec` has its rule. A commit's changes are not paced: they are
 * one.
 */
void lower_paced(const plan_context *context, const plan_node *node, pacer_spec spec, dataflow_node *out);

/* The key of the node's input, by which ties are broken in a maintained plan, as a stored table is read in that order.
 * Otherwise no columns. */
static inline silt_column_list plan_tie_key(const plan_context *context, const plan_node *node) {
    const plan_node *input = node->inputs[0];
    return plan_is_maintained(context) && input->has_key ? input->key : (silt_column_list){0};
}

/* The horizon decides how state is laid out, so it must be in the node's line, of which fingerprints are made. */
void explain_horizon(plan_explainer *out, late_policy late);

/* Whether `column` of the node is among `columns`, or is part of a window that one of them tells. */
bool plan_columns_tell(const plan_node *node, silt_column_list columns, int column);
/* For a node that passes on columns of its one input: passed[c] is where column c goes, or -1. Gives the input's key in
 * the node's columns, in which one part of a window may stand for another. False if the key is lost. */
bool plan_pass_key(const plan_context *context, const plan_node *input, const int *passed, silt_column_list *key);
