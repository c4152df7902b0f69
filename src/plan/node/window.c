#include "plan/node/window.h"

#include "base/clock.h"
#include "operator/window_gate.h"
#include "plan/explain.h"
#include "plan/node/calc.h"
#include "plan/node/sink.h"
#include "plan/revising.h"

typedef struct {
    window_shape shape;
    silt_column_list partition;
    late_policy late; /* Of sessions. */
} window_detail;

const char *window_kind_name(window_kind kind) {
    static const char *const names[] = {"TUMBLE", "HOP", "CUMULATE", "SESSION"};
    return names[kind];
}

void window_fields(silt_arena *arena, const window_shape *shape, silt_field fields[WINDOW_COLUMN_COUNT]) {
    const silt_type *bound = type_sized(arena, TYPE_TIMESTAMP, 3);
    fields[WINDOW_START] = (silt_field){"window_start", bound};
    fields[WINDOW_END] = (silt_field){"window_end", bound};
    fields[WINDOW_TIME] = (silt_field){"window_time", shape->zone ? type_sized(arena, TYPE_TIMESTAMP_LTZ, 3) : bound};
}

void window_explain(const window_shape *shape, const silt_field *input_fields, plan_explainer *out) {
    static const char *const labels[] = {"tumble", "hop", "cumulate", "session"};
    buffer_puts(explain_attribute(out, labels[shape->kind]), input_fields[shape->time_column].name);
    if (shape->kind == WINDOW_HOP || shape->kind == WINDOW_CUMULATE)
        explain_duration(out, shape->kind == WINDOW_HOP ? "slide" : "step", shape->step_us);
    explain_duration(out, shape->kind == WINDOW_SESSION ? "gap" : "size", shape->size_us);
    if (shape->offset_us)
        explain_duration(out, "offset", shape->offset_us);
    if (shape->zone)
        buffer_puts(explain_attribute(out, "zone"), zone_name(shape->zone));
}

void window_derive(const plan_context *context, plan_node *node, const window_shape *shape) {
    const int first = node->width - WINDOW_COLUMN_COUNT;
    for (int which = 0; which < WINDOW_COLUMN_COUNT; which++)
        node->windows[first + which] = (plan_window_role){shape, (window_column)which};
    if (!context->settings->is_batch && !shape->has_no_clock)
        node->times[first + WINDOW_TIME] = shape->is_processing_time ? TIME_PROCESSING : TIME_EVENT;
}

late_policy window_late_policy(const plan_context *context, const window_shape *shape, bool is_attached) {
    late_policy late = plan_late_policy(context);
    late.corrects &= !shape->is_processing_time;
    if (shape->has_no_clock)
        late.horizon_us = HORIZON_UNLIMITED;
    /* A row within the horizon may take back a session that closed before it. */
    if (is_attached && shape->kind == WINDOW_SESSION &&
        __builtin_add_overflow(late.horizon_us, session_reach_us(shape), &late.horizon_us))
        late.horizon_us = HORIZON_UNLIMITED;
    return late;
}

/* Whether rows may have waited for a watermark on their way out of `node`. `seen` is by id. */
static bool follows_watermarks(const dataflow_node *node, bool *seen) {
    if (seen[node->id])
        return false;
    seen[node->id] = true;
    for (int i = 0; i < node->input_count; i++) {
        if (node->reads_watermarks || follows_watermarks(node->inputs[i].node, seen))
            return true;
    }
    return false;
}

void window_lower(const plan_context *context, const plan_node *node, window_spec spec, bool needs_order,
                  dataflow_node *out, dataflow_input *input) {
    spec.is_batch = context->settings->is_batch;
    spec.input_retracts = plan_updates(node->inputs[0]);
    spec.table = node->table;
    spec.emits_update_before = node->changes & CHANGES_UPDATE_BEFORE;
    out->reads_watermarks = !spec.is_batch && !spec.window.is_processing_time && !spec.window.has_no_clock;
    out->needs_clock = !spec.is_batch && spec.window.is_processing_time;
    /* Whether a row is late for a session depends on the rows before it. */
    bool forms_sessions = spec.window.kind == WINDOW_SESSION && !spec.is_attached;
    bool can_be_late = forms_sessions && out->reads_watermarks;
    /* A row that a watermark released comes with a watermark just short of its own time. That would close the session
     * that ends at this time, a moment before the row extends it. */
    if (can_be_late && follows_watermarks(input->node, ARENA_ZEROS(context->arena, bool, out->id)))
        spec.delay_us = US_PER_MS;
    const window_spec *kept = arena_copy(context->arena, &spec, sizeof spec);
    out->spec = kept;
    if (spec.late.corrects) {
        const pace_rule rule = spec.is_attached ? PACE_BY_WINDOW_END : PACE_BY_WINDOW;
        const pacer_spec pacing = {spec.window.has_no_clock ? PACE_ALL_ROWS : rule, spec.window.time_column,
                                   &kept->window};
        lower_paced(context, node, pacing, out);
    }
    lower_by_key(input, spec.key, needs_order || (can_be_late && !spec.late.corrects));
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
    const window_detail *detail = node->detail;
    plan_derive_as_input(node);
    window_derive(context, node, &detail->shape);
    if (!window_is_single(&detail->shape)) {
        node->has_key = false;
        node->key = (silt_column_list){0};
    }
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    TRY(expr_reads_within(condition, 0, node->inputs[0]->width));
    plan_filter_input(context, node, 0, condition);
    return true;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    window_detail *detail = node->detail;
    if (detail->shape.kind == WINDOW_TUMBLE && prune_if_unread(pruner, node, kept))
        return;
    memset(kept + node->inputs[0]->width, true, WINDOW_COLUMN_COUNT);
    kept[detail->shape.time_column] = true;
    columns_mark(detail->partition, kept);
    const int *map = prune_input(pruner, node, 0, kept);
    detail->shape.time_column = map[detail->shape.time_column];
    detail->partition = columns_renumber(context->arena, detail->partition, map);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)context, (void)inputs, (void)err;
    out->type = &window_assign_operator;
    out->spec = &((const window_detail *)node->detail)->shape;
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const window_detail *detail = node->detail;
    window_explain(&detail->shape, node->inputs[0]->fields, out);
    explain_columns(out, "partition", detail->partition, node->inputs[0]->fields);
    explain_horizon(out, detail->late);
}

static const plan_node_type window_node = {
    .name = "Window",
    .trusts_retractions = true,
    .derive = derive,
    .push_filter = push_filter,
    .takes_fallible_filters = true,
    .prune = prune,
    .demand = plan_pass_demand,
    .lower = lower,
    .explain = explain,
};

/* Rows are held until their session closes, so their own times are no longer time attributes. */
static void derive_session(const plan_context *context, plan_node *node) {
    window_detail *detail = node->detail;
    window_derive(context, node, &detail->shape);
    detail->late = window_late_policy(context, &detail->shape, false);
    if (detail->late.corrects)
        node->changes |= plan_update_changes(node) | (plan_updates(node->inputs[0]) ? CHANGES_DELETE : 0);
}

static bool push_session_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    return plan_filter_by_key(context, node, plan_window_partition(node), condition);
}

static bool lower_session(const plan_context *context, const plan_node *node, dataflow_node *out,
                          dataflow_input *inputs, silt_error *err) {
    (void)err;
    const window_detail *detail = node->detail;
    out->type = plan_updates(node) ? &revising_session_operator : &session_assign_operator;
    window_lower(context, node, (window_spec){.window = detail->shape, .key = detail->partition, .late = detail->late},
                 true, out, inputs);
    return true;
}

static const plan_node_type session_node = {
    .name = "Window",
    .derive = derive_session,
    .push_filter = push_session_filter,
    .prune = prune,
    .lower = lower_session,
    .explain = explain,
};

plan_node *plan_window(const plan_context *context, plan_node *input, window_shape shape, silt_column_list partition) {
    const plan_node_type *type = shape.kind == WINDOW_SESSION ? &session_node : &window_node;
    /* A row that is taken back would still hold its session together. */
    if (type == &session_node && context->settings->is_batch && plan_updates(input))
        input = plan_final_rows(context, input);
    window_detail detail = {shape, partition};
    silt_field fields[WINDOW_COLUMN_COUNT];
    window_fields(context->arena, &shape, fields);
    return plan_node_over(context, type, input, &detail, sizeof detail, fields, WINDOW_COLUMN_COUNT);
}

plan_node *plan_trace_window(plan_node *node, int column, window_column *which) {
    plan_node *origin = plan_trace(node, &column);
    if ((origin->type != &window_node && origin->type != &session_node) || column < origin->inputs[0]->width)
        return NULL;
    *which = (window_column)(column - origin->inputs[0]->width);
    return origin;
}

window_shape plan_window_shape(const plan_node *window) {
    return ((const window_detail *)window->detail)->shape;
}

silt_column_list plan_window_partition(const plan_node *window) {
    return ((const window_detail *)window->detail)->partition;
}
