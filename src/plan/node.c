#include "plan/node.h"

static void add_with_inputs(silt_arena *arena, plan_graph *graph, plan_node *node, const void *mark) {
    if (node->graph_mark == mark)
        return;
    node->graph_mark = mark;
    node->consumer_count = 0;
    for (int i = 0; i < node->input_count; i++) {
        add_with_inputs(arena, graph, node->inputs[i], mark);
        node->inputs[i]->consumer_count++;
    }
    node->position = (int)graph->count;
    ARENA_PUSH(arena, graph, node);
}

plan_graph plan_graph_of(const plan_context *context, plan_graph roots) {
    const void *mark = arena_alloc(context->arena, 1);
    plan_graph graph = {0};
    for (size_t i = 0; i < roots.count; i++)
        add_with_inputs(context->arena, &graph, roots.items[i], mark);
    return graph;
}

static void *copy_of(silt_arena *arena, const void *memory, size_t size) {
    return size ? arena_copy(arena, memory, size) : arena_alloc(arena, 0);
}

plan_node *plan_node_new(const plan_context *context, plan_node model, size_t detail_size) {
    silt_arena *arena = context->arena;
    plan_node *node = arena_copy(arena, &model, sizeof model);
    node->detail = copy_of(arena, model.detail, detail_size);
    node->inputs = copy_of(arena, model.inputs, sizeof(plan_node *) * (size_t)model.input_count);
    node->fields = copy_of(arena, model.fields, sizeof(silt_field) * (size_t)model.width);
    node->times = ARENA_ARRAY(arena, plan_time, model.width);
    node->windows = ARENA_ARRAY(arena, plan_window_role, model.width);
    node->demand = (plan_demand){.needs_update_before = true};
    node->ttl_us = context->ttl_us;
    if (!node->at.length && node->input_count)
        node->at = node->inputs[0]->at;
    plan_derive(context, node);
    return node;
}

plan_node *plan_node_over(const plan_context *context, const plan_node_type *type, plan_node *input, void *detail,
                          size_t detail_size, const silt_field *extra, int extra_count) {
    plan_node model = {.type = type, .detail = detail, .inputs = &input, .input_count = 1};
    model.width = input->width + extra_count;
    model.fields = ARENA_ARRAY(context->arena, silt_field, model.width);
    for (int i = 0; i < model.width; i++)
        model.fields[i] = i < input->width ? input->fields[i] : extra[i - input->width];
    return plan_node_new(context, model, detail_size);
}

void plan_derive(const plan_context *context, plan_node *node) {
    memset(node->times, 0, sizeof(plan_time) * (size_t)node->width);
    memset(node->windows, 0, sizeof(plan_window_role) * (size_t)node->width);
    node->changes = CHANGES_INSERT;
    node->has_key = false;
    node->key = (silt_column_list){0};
    node->is_unbounded = false;
    node->table = node->input_count ? node->inputs[0]->table : NULL;
    node->height = 1;
    for (int i = 0; i < node->input_count; i++) {
        node->is_unbounded |= node->inputs[i]->is_unbounded;
        node->height = MAX(node->height, node->inputs[i]->height + 1);
    }
    node->type->derive(context, node);
}

void plan_derive_as_input(plan_node *node) {
    const plan_node *input = node->inputs[0];
    memcpy(node->times, input->times, sizeof(plan_time) * (size_t)input->width);
    node->changes = input->changes;
    node->has_key = input->has_key;
    node->key = input->key;
}

unsigned plan_update_changes(const plan_node *node) {
    return CHANGES_UPDATE_AFTER | (node->demand.needs_update_before ? CHANGES_UPDATE_BEFORE : 0);
}

void plan_pass_demand(const plan_node *node, int input, plan_demand *demand) {
    (void)input;
    *demand = node->demand;
}

const silt_expr *plan_column(const plan_context *context, const plan_node *node, int column) {
    return expr_column(context->arena, column, node->fields[column].type, node->at);
}

bool plan_versions_of(const plan_context *context, plan_node *node, plan_versions *out, silt_error *err) {
    if (node->type->versions)
        return node->type->versions(context, node, out, err);
    error_set(err, SILT_BAD_DEFINITION, out->at, "\"%s\" is not a versioned table or view", out->name);
    return silt_hint(err, "A versioned table has a PRIMARY KEY and a WATERMARK. A versioned view keeps the rows where "
                          "ROW_NUMBER() OVER (PARTITION BY key ORDER BY event_time DESC) = 1.");
}
