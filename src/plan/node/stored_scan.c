#include "plan/node/stored_scan.h"

#include "operator/group_aggregate.h"
#include "plan/explain.h"

typedef struct {
    stored_read read;
    uint64_t row_count;
    const silt_field *row; /* What the filter and the outputs refer to. */
    silt_column_list outputs;
    plan_exprs filter;
} stored_detail;

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    node->table = ((const stored_detail *)node->detail)->read.table.name;
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    stored_detail *detail = node->detail;
    exprs_intern(context->arena, &detail->filter, expr_renumber(context->arena, condition, detail->outputs.items));
    return true;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    (void)pruner;
    stored_detail *detail = node->detail;
    detail->outputs = columns_keep(context->arena, detail->outputs, kept);
}

/* Returns the conjuncts that are still to be applied. */
static plan_exprs plan_access(silt_arena *arena, stored_detail *detail) {
    bool *flags = ARENA_ARRAY(arena, bool, detail->filter.count);
    stored_read_plan(arena, &detail->read, detail->filter.items, detail->filter.count, detail->outputs, flags);
    for (size_t i = 0; i < detail->filter.count; i++)
        flags[i] = !flags[i];
    return exprs_keep(arena, detail->filter, flags);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)inputs;
    stored_detail *detail = node->detail;
    dataflow_scan *scan = ARENA_NEW(context->arena, dataflow_scan);
    *scan =
        (dataflow_scan){&stored_source_connector, &detail->read.table, .time_column = -1, .outputs = detail->outputs};
    out->kind = DATAFLOW_SCAN;
    out->scan = scan;
    return exprs_conjunction(&context->env, plan_access(context->arena, detail), &scan->filter, err);
}

static void explain_time(const read_time *time, plan_explainer *out) {
    static const char *const forms[] = {
        [READ_AS_OF] = "as of",         [READ_FROM_TO] = "from",      [READ_BETWEEN] = "between",
        [READ_STARTED] = "made after",  [READ_ENDED] = "ended after", [READ_LOST] = "lost since",
        [READ_GAINED] = "gained since",
    };
    explain_flag(out, "all versions", time->form == READ_ALL || time->form == READ_COMMITTED);
    if (time->from)
        expr_print(explain_attribute(out, forms[time->form]), time->from, NULL);
    if (time->to)
        expr_print(explain_attribute(out, time->form == READ_BETWEEN ? "and" : "to"), time->to, NULL);
}

static void explain(const plan_node *node, plan_explainer *out) {
    const stored_detail *detail = node->detail;
    buffer_puts(explain_attribute(out, "table"), detail->read.table.name);
    explain_time(&detail->read.time, out);
    const char *path = stored_read_path(&detail->read);
    if (path)
        buffer_puts(explain_attribute(out, "by"), path);
    explain_columns(out, "read", detail->outputs, detail->row);
    explain_filter(out, "where", detail->filter, detail->row);
    explain_flag(out, "in key order", detail->read.needs_key_order && !path);
}

static const plan_node_type stored_scan_node = {
    .name = "StoredScan",
    .derive = derive,
    .push_filter = push_filter,
    .takes_fallible_filters = true,
    .prune = prune,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_stored_scan(const plan_context *context, stored_read read, uint64_t row_count) {
    const int width = read.table.column_count;
    silt_field *row = ARENA_ARRAY(context->arena, silt_field, width);
    for (int i = 0; i < width; i++)
        row[i] = (silt_field){read.table.columns[i].name, read.table.columns[i].type};
    stored_detail detail = {read, row_count, row, columns_range(context->arena, 0, width)};
    plan_node model = {
        .type = &stored_scan_node, .detail = &detail, .at = read.table.at, .fields = row, .width = width};
    return plan_node_new(context, model, sizeof detail);
}

const stored_read *plan_as_stored_scan(const plan_node *node) {
    return node->type == &stored_scan_node ? &((const stored_detail *)node->detail)->read : NULL;
}

uint64_t stored_scan_estimate(const plan_context *context, const plan_node *node) {
    stored_detail detail = *(const stored_detail *)node->detail;
    plan_access(context->arena, &detail);
    return stored_read_estimate(&detail.read, detail.row_count);
}

void stored_scans_choose_order(const plan_context *context, plan_graph graph, const silt_dataflow *dataflow) {
    bool *shows_order = ARENA_ZEROS(context->arena, bool, graph.count);
    for (size_t i = graph.count; i-- > 0;) {
        const dataflow_node *node = dataflow->nodes[i];
        if (plan_as_stored_scan(graph.items[i]))
            ((stored_detail *)graph.items[i]->detail)->read.needs_key_order = shows_order[i];
        bool passes_order = node->kind == DATAFLOW_SINK || (shows_order[i] && node->type != &group_aggregate_operator);
        for (int input = 0; input < node->input_count; input++)
            shows_order[node->inputs[input].node->id] |= passes_order || node->inputs[input].needs_order;
    }
}
