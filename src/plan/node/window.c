#include "plan/node/window.h"

#include "plan/explain.h"
#include "plan/node/calc.h"

void window_fields(silt_arena *arena, const silt_type *time_type, silt_field fields[WINDOW_COLUMN_COUNT]) {
    const silt_type *bound = type_sized(arena, TYPE_TIMESTAMP, 3);
    fields[WINDOW_START] = (silt_field){"window_start", bound};
    fields[WINDOW_END] = (silt_field){"window_end", bound};
    fields[WINDOW_TIME] = (silt_field){"window_time", type_sized(arena, time_type->id, 3)};
}

void window_explain(const window_shape *shape, const silt_field *input_fields, plan_explainer *out) {
    buffer_puts(explain_attribute(out, "tumble"), input_fields[shape->time_column].name);
    explain_duration(out, "size", shape->size_us);
    if (shape->offset_us)
        explain_duration(out, "offset", shape->offset_us);
    if (shape->zone)
        buffer_puts(explain_attribute(out, "zone"), zone_name(shape->zone));
}

void window_derive(plan_node *node, const window_shape *shape) {
    for (int which = 0; which < WINDOW_COLUMN_COUNT; which++)
        node->windows[node->width - WINDOW_COLUMN_COUNT + which] = (plan_window_role){shape, (window_column)which};
}

static int find_role(const plan_node *node, silt_column_list columns, const window_shape *shape, window_column which) {
    for (int i = 0; i < columns.count; i++) {
        plan_window_role role = node->windows[columns.items[i]];
        if (role.shape == shape && role.which == which)
            return columns.items[i];
    }
    return -1;
}

const window_shape *plan_window_among(const plan_node *node, silt_column_list columns, int found[WINDOW_COLUMN_COUNT]) {
    for (int i = 0; i < columns.count; i++) {
        plan_window_role role = node->windows[columns.items[i]];
        if (!role.shape || role.which != WINDOW_START || find_role(node, columns, role.shape, WINDOW_END) < 0)
            continue;
        for (int which = 0; found && which < WINDOW_COLUMN_COUNT; which++)
            found[which] = find_role(node, columns, role.shape, (window_column)which);
        return role.shape;
    }
    return NULL;
}

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    const plan_node *input = node->inputs[0];
    plan_derive_as_input(node);
    window_derive(node, node->detail);
    node->times[input->width + WINDOW_TIME] = input->times[plan_window_shape(node).time_column];
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    TRY(expr_reads_within(condition, 0, node->inputs[0]->width));
    plan_filter_input(context, node, 0, condition);
    return true;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    (void)context;
    if (prune_if_unread(pruner, node, kept))
        return;
    window_shape *shape = node->detail;
    memset(kept + node->inputs[0]->width, true, WINDOW_COLUMN_COUNT);
    kept[shape->time_column] = true;
    shape->time_column = prune_input(pruner, node, 0, kept)[shape->time_column];
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)context;
    (void)inputs;
    (void)err;
    out->type = &window_assign_operator;
    out->spec = node->detail;
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    window_explain(node->detail, node->inputs[0]->fields, out);
}

static const plan_node_type window_node = {
    .name = "Window",
    .derive = derive,
    .push_filter = push_filter,
    .takes_fallible_filters = true,
    .prune = prune,
    .demand = plan_pass_demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_window(const plan_context *context, plan_node *input, window_shape shape) {
    silt_field fields[WINDOW_COLUMN_COUNT];
    window_fields(context->arena, input->fields[shape.time_column].type, fields);
    return plan_node_over(context, &window_node, input, &shape, sizeof shape, fields, WINDOW_COLUMN_COUNT);
}

plan_node *plan_trace_window(plan_node *node, int column, window_column *which) {
    plan_node *origin = plan_trace(node, &column);
    if (origin->type != &window_node || column < origin->inputs[0]->width)
        return NULL;
    *which = (window_column)(column - origin->inputs[0]->width);
    return origin;
}

window_shape plan_window_shape(const plan_node *window) {
    return *(const window_shape *)window->detail;
}
