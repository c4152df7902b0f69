#include "plan/node/scan.h"

#include "connector/values/values.h"
#include "plan/explain.h"

typedef struct {
    dataflow_scan scan;
    io_traits traits;
    const silt_field *row; /* What the filter, the watermark and the outputs refer to. */
    plan_exprs filter;
} scan_detail;

static plan_exprs computed_columns(const dataflow_scan *scan) {
    return (plan_exprs){.items = (const silt_expr **)scan->computed, .count = (size_t)scan->computed_count};
}

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    const scan_detail *detail = node->detail;
    for (int i = 0; i < node->width; i++) {
        if (detail->scan.outputs.items[i] == detail->scan.time_column)
            node->times[i] = TIME_EVENT;
    }
    node->changes = detail->traits.source_changes;
    node->is_unbounded = detail->traits.is_unbounded;
    node->table = detail->scan.table->name;
}

static bool versions(const plan_context *context, plan_node *node, plan_versions *out, silt_error *err) {
    (void)context;
    const dataflow_scan *scan = &((const scan_detail *)node->detail)->scan;
    const io_table *table = scan->table;
    if (!table->primary_key_count || scan->time_column < 0) {
        error_set(err, SILT_BAD_DEFINITION, out->at, "table \"%s\" is not versioned, as it has no %s", table->name,
                  table->primary_key_count ? "watermark" : "primary key");
        return silt_hint(err, "A temporal join needs a PRIMARY KEY and a WATERMARK on the table, or a view that keeps "
                              "the last row of each key by event time.");
    }
    out->node = node;
    out->key = (silt_column_list){table->primary_key, table->primary_key_count};
    out->time_column = scan->time_column;
    out->visible_column = -1;
    return true;
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    scan_detail *detail = node->detail;
    ARENA_PUSH(context->arena, &detail->filter, expr_renumber(context->arena, condition, detail->scan.outputs.items));
    return true;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    (void)pruner;
    scan_detail *detail = node->detail;
    detail->scan.outputs = columns_keep(context->arena, detail->scan.outputs, kept);
}

static uint64_t estimate(const plan_context *context, const plan_node *node) {
    (void)context;
    const dataflow_scan *scan = &((const scan_detail *)node->detail)->scan;
    return scan->connector == &values_connector ? ((const values_table *)scan->table)->row_count : PLAN_MOST_ROWS;
}

/* With a primary key, a retraction is made from the row that was kept. Without one, its time is computed anew. */
static bool check_time_is_repeatable(const plan_context *context, const plan_node *node, silt_error *err) {
    const scan_detail *detail = node->detail;
    const dataflow_scan *scan = &detail->scan;
    if (!scan->computed_count || scan->table->primary_key_count || !node->demand.needs_update_before)
        return true;
    bool *is_read = ARENA_ZEROS(context->arena, bool, scan->table->column_count + scan->computed_count);
    columns_mark(scan->outputs, is_read);
    exprs_mark_columns(detail->filter, is_read);
    return !is_read[scan->time_column] || lower_check_repeatable(node, computed_columns(scan), err);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)inputs;
    scan_detail *detail = node->detail;
    if (context->settings->is_batch && node->is_unbounded) {
        error_set(err, SILT_BAD_PARAMETER, node->at, "table \"%s\" never ends, so it cannot be read in batch mode",
                  node->table);
        return silt_hint(err, "Bound the source, or SET 'execution.runtime-mode' = 'streaming'.");
    }
    TRY(check_time_is_repeatable(context, node, err));
    /* In a batch nothing is late, so the watermark never moves. */
    if (context->settings->is_batch && detail->scan.watermark)
        detail->scan.watermark = expr_constant(context->arena, detail->scan.watermark->type, NULL_VALUE, node->at);
    detail->scan.is_unbounded = node->is_unbounded;
    detail->scan.turn = node->read_turn;
    out->kind = DATAFLOW_SCAN;
    out->scan = &detail->scan;
    return exprs_conjunction(&context->env, detail->filter, &detail->scan.filter, err);
}

static void explain(const plan_node *node, plan_explainer *out) {
    const scan_detail *detail = node->detail;
    const dataflow_scan *scan = &detail->scan;
    buffer_puts(explain_attribute(out, "table"), scan->table->name);
    explain_columns(out, "read", scan->outputs, detail->row);
    explain_outputs(out, "compute", computed_columns(scan), detail->row, detail->row + scan->table->column_count);
    explain_filter(out, "where", detail->filter, detail->row);
    if (scan->watermark)
        expr_print(explain_attribute(out, "watermark"), scan->watermark, detail->row);
}

static const plan_node_type scan_node = {
    .name = "Scan",
    .derive = derive,
    .versions = versions,
    .push_filter = push_filter,
    .takes_fallible_filters = true,
    .prune = prune,
    .estimate = estimate,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_scan(const plan_context *context, dataflow_scan scan, const io_traits *traits, silt_span at) {
    const io_table *table = scan.table;
    int width = table->column_count + scan.computed_count;
    silt_field *row = ARENA_ARRAY(context->arena, silt_field, width);
    for (int i = 0; i < table->column_count; i++)
        row[i] = (silt_field){table->columns[i].name, table->columns[i].type};
    for (int i = 0; i < scan.computed_count; i++)
        row[table->column_count + i] = (silt_field){scan.time_name, scan.computed[i]->type};
    scan.outputs = columns_range(context->arena, 0, width);
    scan.idle_timeout_us = traits->idle_timeout_us ? traits->idle_timeout_us : context->settings->idle_timeout_us;
    scan_detail detail = {.scan = scan, .traits = *traits, .row = row};
    plan_node model = {.type = &scan_node, .detail = &detail, .at = at, .fields = row, .width = width};
    return plan_node_new(context, model, sizeof detail);
}

silt_column_list plan_scan_primary_key(const plan_node *node) {
    if (node->type != &scan_node)
        return (silt_column_list){0};
    const io_table *table = ((const scan_detail *)node->detail)->scan.table;
    return (silt_column_list){table->primary_key, table->primary_key_count};
}

bool plan_is_connector_scan(const plan_node *node) {
    return node->type == &scan_node;
}
