#include "plan/node/sink.h"

#include "plan/explain.h"
#include "plan/node/calc.h"
#include "plan/node/group_aggregate.h"
#include "plan/node/known_rows.h"
#include "plan/node/repeat.h"
#include "plan/revising.h"
#include "table/mapped/sink.h"
#include "table/view_sink.h"

typedef struct {
    const silt_connector *connector; /* NULL for a query's result, */
    const io_table *table;           /* as is this. */
    io_traits traits;
    bool allows_folding;
} sink_detail;

static void derive(const plan_context *context, plan_node *node) {
    (void)context;
    node->changes = node->inputs[0]->changes;
}

/* Counts the copies of each row, and makes that many. */
plan_node *plan_final_rows(const plan_context *context, plan_node *input) {
    plan_grouping grouping = {.key = columns_range(context->arena, 0, input->width), .is_final = true};
    if (input->has_key)
        return plan_group_aggregate(context, input, grouping);
    aggregate_call count = {.function = aggregate_find("COUNT"), .type = &type_bigint, .filter = -1, .at = input->at};
    grouping.calls = arena_copy(context->arena, &count, sizeof count);
    grouping.call_count = 1;
    return plan_repeat(context, plan_group_aggregate(context, input, grouping));
}

static void prepare(const plan_context *context, plan_node *node) {
    const sink_detail *sink = node->detail;
    plan_node *input = node->inputs[0];
    bool can_drop_update_before = plan_as_calc(input) && input->consumer_count <= 1;
    /* A table that has rows already must hear of deletes, also in batch mode. */
    bool needs_deletes = sink->traits.sink_keeps_latest && !sink->traits.sink_discards;
    needs_deletes |= sink->connector == &mapped_sink_connector;
    if (context->settings->is_batch && plan_updates(input) && !needs_deletes)
        node->inputs[0] = plan_final_rows(context, input);
    else if ((input->changes & ~sink->traits.sink_changes & CHANGES_UPDATE_BEFORE) && !can_drop_update_before)
        node->inputs[0] = plan_filter(context, input, (plan_exprs){0});
}

/* Whether the table's primary key tells which row an update replaces. */
static bool key_identifies_rows(const plan_node *node) {
    const io_table *table = ((const sink_detail *)node->detail)->table;
    const plan_node *input = node->inputs[0];
    const silt_column_list primary_key = {table->primary_key, table->primary_key_count};
    TRY(primary_key.count && input->has_key);
    for (int i = 0; i < primary_key.count; i++)
        TRY(plan_columns_tell(input, input->key, primary_key.items[i]));
    for (int i = 0; i < input->key.count; i++)
        TRY(plan_columns_tell(input, primary_key, input->key.items[i]));
    return true;
}

static void demand(const plan_node *node, int input, plan_demand *asked) {
    (void)input;
    const sink_detail *sink = node->detail;
    const io_traits *traits = &sink->traits;
    bool goes_by_key = traits->sink_keeps_latest || !(traits->sink_changes & CHANGES_UPDATE_BEFORE);
    asked->allows_folding = sink->allows_folding;
    asked->needs_update_before = !traits->sink_discards && !(goes_by_key && key_identifies_rows(node));
}

static bool refuse_changes(const plan_node *node, silt_error *err) {
    const sink_detail *sink = node->detail;
    if ((node->changes & ~sink->traits.sink_changes) == CHANGES_UPDATE_BEFORE) {
        error_set(err, SILT_UNSUPPORTED, node->at,
                  "table \"%s\" replaces rows by its primary key, which is not the key of the query's updates",
                  sink->table->name);
        return silt_hint(err, "Declare the columns that the query groups or deduplicates by as the PRIMARY KEY.");
    }
    error_set(err, SILT_UNSUPPORTED, node->at, "table \"%s\" cannot take the updates or deletes that the query makes",
              sink->table->name);
    return silt_hint(err, "Write to a table that can, such as one of format debezium-json; aggregate by window; or SET "
                          "'execution.runtime-mode' = 'batch' to write only the final rows.");
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)inputs;
    const sink_detail *sink = node->detail;
    if (node->changes & ~sink->traits.sink_changes)
        return refuse_changes(node, err);
    if (sink->table && sink->table->is_overwritten && node->is_unbounded) {
        error_set(err, SILT_UNSUPPORTED, node->at, "the query never ends, so it cannot overwrite table \"%s\"",
                  sink->table->name);
        return silt_hint(err, "Use INSERT INTO, or bound the sources.");
    }
    out->kind = DATAFLOW_SINK;
    out->sink_connector = sink->connector;
    out->sink_table = sink->table;
    out->only_appends = node->changes == CHANGES_INSERT && !context->settings->is_materialized;
    return true;
}

static void explain(const plan_node *node, plan_explainer *out) {
    const sink_detail *sink = node->detail;
    if (sink->table)
        buffer_puts(explain_attribute(out, "table"), sink->table->name);
    silt_buffer *text = explain_attribute(out, "columns");
    for (int i = 0; i < node->width; i++)
        buffer_printf(text, "%s%s", i ? ", " : "[", node->fields[i].name);
    buffer_put(text, ']');
}

static const plan_node_type sink_node = {
    .name = "Sink",
    .derive = derive,
    .prune = prune_nothing,
    .prepare = prepare,
    .demand = demand,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_result(const plan_context *context, plan_node *input) {
    return plan_sink(context, plan_known_rows(context, input), NULL, NULL, &(io_traits){.sink_changes = CHANGES_ALL},
                     input->at);
}

plan_node *plan_sink(const plan_context *context, plan_node *input, const silt_connector *connector,
                     const io_table *table, const io_traits *traits, silt_span at) {
    sink_detail detail = {connector, table, *traits,
                          traits->sink_keeps_latest || connector == &view_sink_connector ||
                              context->settings->has_mini_batch};
    detail.allows_folding &= connector != &mapped_sink_connector; /* Each change may be a version. */
    plan_node *node = plan_node_over(context, &sink_node, input, &detail, sizeof detail, NULL, 0);
    node->at = at;
    return node;
}
