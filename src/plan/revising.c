#include "plan/revising.h"

#include "plan/explain.h"

void lower_paced(const plan_context *context, const plan_node *node, pacer_spec spec, dataflow_node *out) {
    if (plan_is_maintained(context))
        return;
    spec.type = out->type;
    spec.spec = out->spec;
    spec.folds = node->demand.allows_folding && !context->settings->has_mini_batch;
    operator_type *type = arena_copy(context->arena, &pacer_operator, sizeof pacer_operator);
    type->name = out->type->name;
    if (!out->type->hold_back)
        type->hold_back = NULL;
    if (!out->type->waiting)
        type->waiting = NULL;
    out->type = type;
    out->spec = arena_copy(context->arena, &spec, sizeof spec);
}

void explain_horizon(plan_explainer *out, late_policy late) {
    if (policy_has_horizon(late))
        explain_duration(out, "horizon", late.horizon_us);
}

static bool role_tells(plan_window_role known, plan_window_role wanted) {
    TRY(known.shape && known.shape == wanted.shape);
    const bool knows_start = known.which == WINDOW_START;
    if (knows_start == (wanted.which == WINDOW_START))
        return true;
    return known.shape->kind != WINDOW_SESSION && !(knows_start && known.shape->kind == WINDOW_CUMULATE);
}

bool plan_columns_tell(const plan_node *node, silt_column_list columns, int column) {
    for (int i = 0; i < columns.count; i++) {
        if (columns.items[i] == column || role_tells(node->windows[columns.items[i]], node->windows[column]))
            return true;
    }
    return false;
}

bool plan_pass_key(const plan_context *context, const plan_node *input, const int *passed, silt_column_list *key) {
    int *columns = ARENA_ARRAY(context->arena, int, input->key.count);
    *key = (silt_column_list){columns, 0};
    for (int i = 0; i < input->key.count; i++) {
        const int wanted = input->key.items[i];
        int column = passed[wanted];
        for (int c = 0; column < 0 && c < input->width; c++) {
            if (role_tells(input->windows[c], input->windows[wanted]))
                column = passed[c];
        }
        TRY(column >= 0);
        if (!columns_contain(*key, column))
            columns[key->count++] = column;
    }
    return true;
}
