/* plan/explain.h: what a node's `explain` writes its attributes with. A list that is empty is left out. */
#pragma once

#include "plan/node.h"

/* Starts `label=`, and gives the buffer to write the value to. */
silt_buffer *explain_attribute(plan_explainer *out, const char *label);
void explain_flag(plan_explainer *out, const char *label, bool is_set);
void explain_columns(plan_explainer *out, const char *label, silt_column_list columns, const silt_field *fields);
void explain_filter(plan_explainer *out, const char *label, plan_exprs conjuncts, const silt_field *fields);
/* Expressions over `fields`, each with its name in `results` where that says something. */
void explain_outputs(plan_explainer *out, const char *label, plan_exprs exprs, const silt_field *fields,
                     const silt_field *results);
void explain_duration(plan_explainer *out, const char *label, int64_t duration_us);

/* Appends the node's own line, with its changes, to `text`. */
void explain_line(const plan_node *node, silt_buffer *text);
