#include "plan/node/deduplicate.h"

#include "operator/deduplicate.h"
#include "plan/explain.h"
#include "plan/node/hold.h"

/* As in Flink, the first row by event time is held until it is final, unless mini-batch is on. In batch mode that would
 * make rows late, and where late rows correct it is never final. */
static bool waits_for_watermark(const plan_context *context, const deduplicate_spec *spec) {
    const plan_settings *settings = context->settings;
    return !spec->keeps_last && spec->time_column >= 0 && !settings->has_mini_batch && !settings->is_batch &&
           !settings->corrects_late;
}

static void derive(const plan_context *context, plan_node *node) {
    deduplicate_spec *spec = node->detail;
    plan_derive_as_input(node);
    if ((spec->keeps_last || spec->time_column >= 0) && !waits_for_watermark(context, spec))
        node->changes |= plan_update_changes(node);
    node->has_key = true;
    node->key = spec->key;
    spec->table = node->table;
    spec->emits_update_before = node->changes & CHANGES_UPDATE_BEFORE;
    spec->folds = plan_updates(node) && node->demand.allows_folding;
}

/* Every row of the input is a version, also one that comes after a newer one and would be dropped here. */
static bool versions(const plan_context *context, plan_node *node, plan_versions *out, silt_error *err) {
    (void)context;
    const deduplicate_spec *spec = node->detail;
    if (!spec->keeps_last || spec->time_column < 0) {
        error_set(err, SILT_BAD_DEFINITION, out->at,
                  "\"%s\" is not versioned, as it does not keep the last row by event time", out->name);
        return silt_hint(err, "Order its ROW_NUMBER() by the WATERMARK column, with DESC.");
    }
    out->node = node->inputs[0];
    out->key = spec->key;
    out->time_column = spec->time_column;
    out->visible_column = -1;
    return true;
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    return plan_filter_by_key(context, node, ((const deduplicate_spec *)node->detail)->key, condition);
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    deduplicate_spec *spec = node->detail;
    columns_mark(spec->key, kept);
    if (spec->time_column >= 0)
        kept[spec->time_column] = true;
    const int *map = prune_input(pruner, node, 0, kept);
    spec->key = columns_renumber(context->arena, spec->key, map);
    if (spec->time_column >= 0)
        spec->time_column = map[spec->time_column];
}

static bool refine(const plan_context *context, plan_node *node) {
    const deduplicate_spec *spec = node->detail;
    TRY(!spec->keeps_last && spec->time_column >= 0);
    const sort_key *time =
        arena_copy(context->arena, &(sort_key){spec->time_column, .nulls_first = true}, sizeof *time);
    return plan_hold_input(context, node, spec->key, (sort_keys){time, 1});
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)err;
    out->reads_watermarks = waits_for_watermark(context, node->detail);
    out->type = out->reads_watermarks ? &earliest_operator : &deduplicate_operator;
    out->spec = node->detail;
    lower_by_key(&inputs[0], node->key, true);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const deduplicate_spec *spec = node->detail;
    buffer_puts(explain_attribute(out, "keep"), spec->keeps_last ? "last" : "first");
    explain_columns(out, "key", spec->key, node->fields);
    buffer_puts(explain_attribute(out, "order"),
                spec->time_column < 0 ? "arrival" : node->fields[spec->time_column].name);
    explain_flag(out, "folded", spec->folds);
}

static const plan_node_type deduplicate_node = {
    .name = "Deduplicate",
    .derive = derive,
    .versions = versions,
    .push_filter = push_filter,
    .prune = prune,
    .refine = refine,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_deduplicate(const plan_context *context, plan_node *input, silt_column_list key, int time_column,
                            bool keeps_last) {
    deduplicate_spec spec = {
        .key = key,
        .time_column = input->times[time_column] == TIME_EVENT ? time_column : -1,
        .keeps_last = keeps_last,
    };
    return plan_node_over(context, &deduplicate_node, input, &spec, sizeof spec, NULL, 0);
}
