#include "plan/node/upserts.h"

#include "operator/upserts.h"
#include "plan/explain.h"

static void derive_keyed(plan_node *node, unsigned changes) {
    plan_derive_as_input(node);
    node->changes = changes;
    node->has_key = true;
    node->key = ((const upserts_spec *)node->detail)->key;
}

static bool versions(const plan_context *context, plan_node *node, plan_versions *out, silt_error *err) {
    return plan_versions_of(context, node->inputs[0], out, err);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    upserts_spec *spec = node->detail;
    columns_mark(spec->key, kept);
    spec->key = columns_renumber(context->arena, spec->key, prune_input(pruner, node, 0, kept));
}

static void explain(const plan_node *node, plan_explainer *out) {
    explain_columns(out, "key", node->key, node->fields);
}

static void derive_upserts(const plan_context *context, plan_node *node) {
    (void)context;
    derive_keyed(node, CHANGES_ALL & ~CHANGES_UPDATE_BEFORE);
}

static bool upserts_versions(const plan_context *context, plan_node *node, plan_versions *out, silt_error *err) {
    TRY(versions(context, node, out, err));
    out->node = node;
    return true;
}

static bool lower_upserts(const plan_context *context, const plan_node *node, dataflow_node *out,
                          dataflow_input *inputs, silt_error *err) {
    (void)context;
    (void)inputs;
    (void)err;
    out->type = &upserts_operator;
    out->spec = node->detail;
    return true;
}

/* It takes no filter, not even on the key: one would part the halves of an update that changes the key. */
static const plan_node_type upserts_node = {
    .name = "Upserts",
    .derive = derive_upserts,
    .versions = upserts_versions,
    .prune = prune,
    .lower = lower_upserts,
    .explain = explain,
};

static void derive_normalize(const plan_context *context, plan_node *node) {
    (void)context;
    derive_keyed(node, CHANGES_ALL);
}

static bool push_key_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    return plan_filter_by_key(context, node, ((const upserts_spec *)node->detail)->key, condition);
}

static void demand_keys_only(const plan_node *node, int input, plan_demand *demand) {
    (void)node;
    (void)input;
    *demand = (plan_demand){.needs_update_before = false};
}

static bool lower_normalize(const plan_context *context, const plan_node *node, dataflow_node *out,
                            dataflow_input *inputs, silt_error *err) {
    (void)context;
    (void)err;
    out->type = &normalize_operator;
    out->spec = node->detail;
    lower_by_key(&inputs[0], node->key, true);
    return true;
}

static const plan_node_type normalize_node = {
    .name = "Normalize",
    .derive = derive_normalize,
    .versions = versions,
    .push_filter = push_key_filter,
    .prune = prune,
    .demand = demand_keys_only,
    .lower = lower_normalize,
    .explain = explain,
};

plan_node *plan_upserts(const plan_context *context, plan_node *scan, silt_column_list key) {
    return plan_node_over(context, &upserts_node, scan, &(upserts_spec){key}, sizeof(upserts_spec), NULL, 0);
}

plan_node *plan_normalize(const plan_context *context, plan_node *upserts, silt_column_list key) {
    return plan_node_over(context, &normalize_node, upserts, &(upserts_spec){key}, sizeof(upserts_spec), NULL, 0);
}

bool plan_is_normalize(const plan_node *node) {
    return node->type == &normalize_node;
}
