#include "plan/node/join_side.h"

#include "plan/explain.h"

void prune_join_input(const plan_context *context, plan_pruner *pruner, plan_node *node, int input, const bool *kept,
                      silt_column_list *carried, silt_column_list *key, int *time) {
    bool *needed = ARENA_ZEROS(context->arena, bool, node->inputs[input]->width);
    *carried = columns_keep(context->arena, *carried, kept);
    columns_mark(*carried, needed);
    columns_mark(*key, needed);
    if (*time >= 0)
        needed[*time] = true;
    const int *map = prune_input(pruner, node, input, needed);
    *carried = columns_renumber(context->arena, *carried, map);
    *key = columns_renumber(context->arena, *key, map);
    if (*time >= 0)
        *time = map[*time];
}

/* A condition on the other side stays here: an older version must not stand in for one that fails it. */
bool probe_join_push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    const silt_column_list kept = ((const plan_probe_join *)node->detail)->sides[0].kept;
    TRY(expr_reads_within(condition, 0, kept.count));
    plan_filter_input(context, node, 0, expr_renumber(context->arena, condition, kept.items));
    return true;
}

void probe_join_prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    plan_probe_join *join = node->detail;
    exprs_mark_columns(join->condition, kept);
    join->condition =
        exprs_renumber(context->arena, join->condition, columns_compaction(context->arena, kept, node->width));
    for (int input = 1; input >= 0; input--) {
        prune_join_input(context, pruner, node, input, input ? kept + join->sides[0].kept.count : kept,
                         &join->sides[input].kept, &join->sides[input].key, &join->sides[input].time_column);
    }
}

void probe_join_explain(const plan_node *node, const char *key_label, const char *kept_label, plan_explainer *out) {
    const plan_probe_join *join = node->detail;
    const silt_field *probe = node->inputs[0]->fields;
    explain_flag(out, join->is_left_join ? "left" : "inner", true);
    explain_columns(out, "key", join->sides[0].key, probe);
    if (join->sides[0].time_column >= 0)
        buffer_puts(explain_attribute(out, "as of"), probe[join->sides[0].time_column].name);
    explain_columns(out, "keep", join->sides[0].kept, probe);
    explain_columns(out, key_label, join->sides[1].key, node->inputs[1]->fields);
    explain_columns(out, kept_label, join->sides[1].kept, node->inputs[1]->fields);
    explain_filter(out, "on", join->condition, node->fields);
}
