#include "plan/node/view_rows.h"

#include "plan/bind/subscribe.h"
#include "plan/explain.h"
#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"
#include "plan/node/known_rows.h"
#include "plan/node/sink.h"
#include "table/view_rows.h"

typedef struct {
    const operator_type *type;
    const stored_table *table;
} keying_detail;

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    const keying_detail *detail = node->detail;
    node->changes = detail->type == &unique_key_operator ? CHANGES_INSERT | CHANGES_DELETE : node->inputs[0]->changes;
    node->has_key = true;
    node->key = detail->table->layout.key;
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)node;
    (void)input;
    asked->allows_folding = true;
}

/* Floating-point values that are equal may differ in their bits, and so do not choose the group. */
static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)err;
    const keying_detail *detail = node->detail;
    bool *routes = ARENA_ARRAY(context->arena, bool, node->key.count);
    for (int i = 0; i < node->key.count; i++) {
        const int column = node->key.items[i];
        routes[i] = column < node->inputs[0]->width && node->fields[column].type->storage != STORAGE_F64;
    }
    out->type = detail->type;
    out->spec = detail->table;
    out->ttl_us = 0;
    lower_by_key(&inputs[0], columns_keep(context->arena, node->key, routes), false);
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    explain_columns(out, "key", node->key, node->fields);
}

static const plan_node_type number_copies_node = {
    .name = "NumberCopies", .derive = derive, .prune = prune_nothing, .demand = demand, .lower = lower};
static const plan_node_type unique_key_node = {.name = "UniqueKey",
                                               .derive = derive,
                                               .prune = prune_nothing,
                                               .demand = demand,
                                               .lower = lower,
                                               .explain = explain};

static plan_node *with_zero(const plan_context *context, plan_node *rows, silt_span at) {
    plan_exprs columns = {0};
    for (int i = 0; i < rows->width; i++)
        ARENA_PUSH(context->arena, &columns, plan_column(context, rows, i));
    ARENA_PUSH(context->arena, &columns, expr_constant(context->arena, &type_bigint, (silt_value){0}, at));
    return plan_project(context, rows, columns, NULL);
}

static bool is_unique_by(silt_arena *arena, const plan_node *rows, silt_column_list key) {
    const silt_column_list *unique = plan_unique_key(arena, rows);
    TRY(unique);
    for (int i = 0; i < unique->count; i++)
        TRY(columns_contain(key, unique->items[i]));
    return true;
}

static plan_node *keyed_rows(const plan_context *context, plan_node *rows, const view_sink_spec *spec, silt_span at) {
    const stored_table *table = spec->table;
    if (spec->keying == VIEW_BY_NUMBER)
        return rows;
    if (spec->keying == VIEW_BY_COPY) {
        keying_detail detail = {&number_copies_operator, table};
        return plan_node_over(context, &number_copies_node, rows, &detail, sizeof detail,
                              &(silt_field){"copy", &type_bigint}, 1);
    }
    if (table->has_row_number)
        rows = with_zero(context, rows, at);
    if (is_unique_by(context->arena, rows, table->layout.key))
        return rows;
    keying_detail detail = {&unique_key_operator, table};
    return plan_node_over(context, &unique_key_node, rows, &detail, sizeof detail, NULL, 0);
}

/* A join, say, may take a key's row back in one key group, and give its next in another. */
static bool has_one_maker_for_each_key(const plan_node *rows) {
    while (plan_as_calc(rows))
        rows = rows->inputs[0];
    return !plan_updates(rows) || plan_is_group_aggregate(rows) || rows->type == &number_copies_node ||
           rows->type == &unique_key_node || (rows->input_count == 1 && !plan_updates(rows->inputs[0]));
}

plan_node *plan_view_sink(const plan_context *context, plan_node *rows, view_sink_spec spec, silt_span at) {
    const stored_table *table = spec.table;
    rows = keyed_rows(context, plan_known_rows(context, rows), &spec, at);
    io_column *columns = ARENA_ARRAY(context->arena, io_column, rows->width);
    for (int i = 0; i < rows->width; i++)
        columns[i] = (io_column){rows->fields[i].name, rows->fields[i].type};
    spec.io = (io_table){.name = table->name, .at = at, .columns = columns, .column_count = rows->width};
    io_traits traits = {.sink_changes = CHANGES_ALL};
    spec.ignores_order = spec.keying == VIEW_BY_NUMBER || has_one_maker_for_each_key(rows);
    if (spec.keying != VIEW_BY_NUMBER) {
        traits.sink_keeps_latest = true;
        spec.io.primary_key = table->layout.key.items;
        spec.io.primary_key_count = table->layout.key.count - (spec.keying == VIEW_BY_KEY && table->has_row_number);
    }
    const view_sink_spec *kept = arena_copy(context->arena, &spec, sizeof spec);
    return plan_sink(context, rows, &view_sink_connector, &kept->io, &traits, at);
}
