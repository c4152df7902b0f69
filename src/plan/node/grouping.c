#include "plan/node/grouping.h"

#include "plan/explain.h"

plan_node grouping_model(const plan_context *context, const plan_grouping *grouping, plan_node **input, int extra) {
    int key_count = grouping->key.count;
    plan_node model = {.inputs = input, .input_count = 1, .width = key_count + grouping->call_count + extra};
    model.fields = ARENA_ARRAY(context->arena, silt_field, model.width);
    for (int i = 0; i < key_count; i++)
        model.fields[i] = (*input)->fields[grouping->key.items[i]];
    for (int i = 0; i < grouping->call_count; i++)
        model.fields[key_count + i] = (silt_field){arena_printf(context->arena, "$a%d", i), grouping->calls[i].type};
    return model;
}

bool grouping_needs_order(const plan_grouping *grouping) {
    for (int i = 0; i < grouping->call_count; i++) {
        if (aggregate_needs_order(grouping->calls[i].function) && !grouping->calls[i].is_ranked)
            return true;
    }
    return false;
}

bool grouping_push_filter(const plan_context *context, plan_node *node, const plan_grouping *grouping,
                          const silt_expr *condition) {
    /* Without a key there may be a result even for no rows. */
    TRY(grouping->key.count && expr_reads_within(condition, 0, grouping->key.count));
    plan_filter_input(context, node, 0, expr_renumber(context->arena, condition, grouping->key.items));
    return true;
}

void grouping_prune(const plan_context *context, plan_pruner *pruner, plan_node *node, plan_grouping *grouping,
                    bool *kept, int *also_needed) {
    bool *needed = ARENA_ZEROS(context->arena, bool, node->inputs[0]->width);
    memset(kept, true, (size_t)grouping->key.count);
    columns_mark(grouping->key, needed);
    int count = 0;
    for (int i = 0; i < grouping->call_count; i++) {
        aggregate_call call = grouping->calls[i];
        if (!kept[grouping->key.count + i])
            continue;
        columns_mark(call.args, needed);
        if (call.filter >= 0)
            needed[call.filter] = true;
        grouping->calls[count++] = call;
    }
    grouping->call_count = count;
    if (also_needed)
        needed[*also_needed] = true;

    const int *map = prune_input(pruner, node, 0, needed);
    grouping->key = columns_renumber(context->arena, grouping->key, map);
    for (int i = 0; i < count; i++) {
        aggregate_call *call = &grouping->calls[i];
        call->args = columns_renumber(context->arena, call->args, map);
        if (call->filter >= 0)
            call->filter = map[call->filter];
    }
    if (also_needed)
        *also_needed = map[*also_needed];
}

static void explain_call(silt_buffer *text, const aggregate_call *call, const silt_field *fields) {
    buffer_printf(text, "%s(%s", aggregate_name(call->function), call->is_distinct ? "DISTINCT " : "");
    for (int i = 0; i < call->args.count; i++)
        buffer_printf(text, "%s%s", i ? ", " : "", fields[call->args.items[i]].name);
    buffer_puts(text, call->args.count ? ")" : "*)");
    if (call->filter >= 0)
        buffer_printf(text, " FILTER (WHERE %s)", fields[call->filter].name);
}

void grouping_explain(const plan_node *node, const plan_grouping *grouping, plan_explainer *out) {
    const silt_field *fields = node->inputs[0]->fields;
    explain_columns(out, "key", grouping->key, fields);
    if (!grouping->call_count)
        return;
    silt_buffer *text = explain_attribute(out, "compute");
    for (int i = 0; i < grouping->call_count; i++) {
        buffer_puts(text, i ? ", " : "[");
        explain_call(text, &grouping->calls[i], fields);
        buffer_printf(text, " AS %s", node->fields[grouping->key.count + i].name);
    }
    buffer_put(text, ']');
}
