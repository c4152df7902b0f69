#include "plan/passes.h"

#include "plan/node/stored_scan.h"

/* Pruning lets calcs merge, which can free a filter to move on, after which fewer columns may be needed. */
enum { REWRITE_ROUNDS = 2 };

bool plan_make_dataflow(const plan_context *context, plan_graph roots, silt_dataflow *out, silt_error *err) {
    for (int round = 0; round < REWRITE_ROUNDS; round++) {
        plan_push_filters(context, roots);
        plan_prune_columns(context, roots);
        plan_merge_calcs(context, roots);
    }
    plan_use_sizes(context, roots);
    plan_graph graph = plan_infer_changes(context, roots);
    TRY(plan_lower(context, graph, out, err));
    stored_scans_choose_order(context, graph, out);
    return true;
}
