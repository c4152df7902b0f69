/* plan/passes.h: what is done to a bound plan, in this order. `roots` are its sinks. Only plan_use_sizes knows other
 * kinds of node than the calc, and each visits a shared node once. */
#pragma once

#include "plan/node.h"

void plan_push_filters(const plan_context *context, plan_graph roots);
/* Leaves calcs behind for plan_merge_calcs to remove. */
void plan_prune_columns(const plan_context *context, plan_graph roots);
void plan_merge_calcs(const plan_context *context, plan_graph roots);
void plan_use_sizes(const plan_context *context, plan_graph roots);
/* Settles what each node is asked for, and so what it emits. Returns the final graph. */
plan_graph plan_infer_changes(const plan_context *context, plan_graph roots);
/* All of the above, and then plan_lower. */
MUST_USE bool plan_make_dataflow(const plan_context *context, plan_graph roots, silt_dataflow *out, silt_error *err);
MUST_USE bool plan_lower(const plan_context *context, plan_graph graph, silt_dataflow *out, silt_error *err);
const char *plan_explain(const plan_context *context, plan_graph roots, bool shows_changes, const char *const *notes);

/* planner.c. plan_make_dataflow, and what a session needs to know of the result. */
MUST_USE bool plan_build(const plan_context *context, plan_graph sinks, silt_plan *out, silt_error *err);
