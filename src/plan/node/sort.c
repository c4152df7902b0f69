#include "plan/node/sort.h"

#include "operator/sort.h"
#include "plan/node/hold.h"
#include "plan/node/top_n.h"
#include "plan/ordering.h"
#include "plan/revising.h"

/* To keep more rows than this in order as they come is slower than to sort them all at the end. */
enum { MOST_RANKED_ROWS = 100000 };

static bool follows_time(const plan_context *context, const plan_node *input, sort_keys order) {
    const sort_key lead = order.items[0];
    return !context->settings->is_batch && !plan_updates(input) && input->times[lead.column] != TIME_NONE &&
           !lead.is_descending && input->fields[lead.column].type->storage == STORAGE_I64;
}

static void derive_sort(const plan_context *context, plan_node *node) {
    sort_spec *spec = node->detail;
    const plan_node *input = node->inputs[0];
    if (follows_time(context, input, spec->order))
        plan_derive_as_input(node);
    spec->is_processing_time = input->times[spec->order.items[0].column] == TIME_PROCESSING;
    spec->table = node->table;
}

static void prune_sort(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    sort_spec *spec = node->detail;
    ordering_mark(spec->order, kept);
    spec->order = ordering_renumber(context->arena, spec->order, prune_input(pruner, node, 0, kept));
}

static bool lower_sort(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                       silt_error *err) {
    const sort_spec *spec = node->detail;
    lower_by_key(&inputs[0], (silt_column_list){0}, !spec->has_no_ties);
    out->sets_order = spec->has_no_ties;
    out->spec = spec;
    if (follows_time(context, node->inputs[0], spec->order)) {
        out->type = &time_sort_operator;
        out->reads_watermarks = !spec->is_processing_time;
    } else if (node->is_unbounded) {
        error_set(err, SILT_UNSUPPORTED, node->at, "ORDER BY would wait for the end of a stream that has none");
        return silt_hint(err, "Add a LIMIT, or order insert-only rows by a time attribute first, ascending.");
    } else if (plan_updates(node->inputs[0])) {
        top_n_spec all_rows = {.order = spec->order, .first = 1, .last = TOP_NO_END, .input_retracts = true};
        out->type = &final_top_n_operator;
        out->spec = arena_copy(context->arena, &all_rows, sizeof all_rows);
    } else {
        out->type = &sort_operator;
    }
    return true;
}

static void explain_sort(const plan_node *node, plan_explainer *out) {
    const sort_spec *spec = node->detail;
    explain_ordering(out, "order", spec->order, node->fields);
    explain_flag(out, "final", node->times[spec->order.items[0].column] == TIME_NONE);
}

static const plan_node_type sort_node = {
    .name = "Sort",
    .derive = derive_sort,
    .prune = prune_sort,
    .lower = lower_sort,
    .explain = explain_sort,
};

static void derive_limit(const plan_context *context, plan_node *node) {
    (void)context;
    plan_derive_as_input(node);
    const limit_spec *spec = node->detail;
    if (spec->last == 0)
        node->changes = CHANGES_INSERT;
    node->is_unbounded &= spec->last == TOP_NO_END;
}

static void prune_limit(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    (void)context;
    prune_input(pruner, node, 0, kept);
}

static bool lower_limit(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                        silt_error *err) {
    (void)context, (void)err;
    out->type = &limit_operator;
    out->spec = node->detail;
    lower_by_key(&inputs[0], (silt_column_list){0}, true);
    return true;
}

static void explain_limit(const plan_node *node, plan_explainer *out) {
    const limit_spec *spec = node->detail;
    if (spec->first > 1)
        buffer_printf(explain_attribute(out, "offset"), "%llu", (unsigned long long)(spec->first - 1));
    if (spec->last != TOP_NO_END)
        buffer_printf(explain_attribute(out, "rows"), "%llu", (unsigned long long)(spec->last + 1 - spec->first));
}

static const plan_node_type limit_node = {
    .name = "Limit",
    .derive = derive_limit,
    .prune = prune_limit,
    .lower = lower_limit,
    .explain = explain_limit,
};

static plan_node *add_limit(const plan_context *context, plan_node *input, limit_spec range) {
    return plan_node_over(context, &limit_node, input, &range, sizeof range, NULL, 0);
}

plan_node *plan_sort_by_key(const plan_context *context, plan_node *input) {
    const int count = MAX(input->key.count, 1);
    sort_key *keys = ARENA_ZEROS(context->arena, sort_key, count);
    for (int i = 0; i < input->key.count; i++)
        keys[i] = (sort_key){input->key.items[i], .nulls_first = true};
    sort_spec spec = {{keys, count}, .has_no_ties = true};
    return plan_node_over(context, &sort_node, input, &spec, sizeof spec, NULL, 0);
}

bool plan_is_sort(const plan_node *node) {
    return node->type == &sort_node;
}

plan_node *plan_sort(const plan_context *context, plan_node *input, plan_sorting sorting, silt_span at) {
    if (sorting.limit == 0)
        return add_limit(context, input, (limit_spec){1, 0});
    const uint64_t offset = MIN((uint64_t)sorting.offset, TOP_NO_END - 1);
    const limit_spec range = {offset + 1, MIN(offset + (uint64_t)sorting.limit, TOP_NO_END)};
    top_n_spec top = {sorting.partition, sorting.order, .first = range.first, .last = range.last};

    const bool is_kept = context->settings->is_materialized || plan_is_maintained(context);
    const bool chooses_rows = range.first > 1 || range.last < TOP_NO_END;
    if (is_kept && !chooses_rows)
        return input; /* Kept rows have no order. */

    /* The clock only stands in for the order of arrival. */
    if (top.order.count == 1 && !plan_updates(input) && input->times[top.order.items[0].column] == TIME_PROCESSING &&
        !(top.order.items[0].is_descending && range.last == TOP_NO_END)) {
        top.later_wins_ties = top.order.items[0].is_descending;
        top.order.count = 0;
    }
    if (top.partition.count || top.later_wins_ties)
        return plan_top_n(context, input, top);
    if (!top.order.count)
        return plan_updates(input) ? plan_top_n(context, input, top) : add_limit(context, input, range);
    if (range.last <= (context->settings->is_batch ? MOST_RANKED_ROWS : TOP_NO_END - 1))
        return plan_top_n(context, input, top);
    const bool revises = hold_can_order(context, input, top.order);
    if (chooses_rows && (revises || (is_kept && !context->settings->is_batch)))
        return plan_top_n(context, input, top);
    if (revises)
        return plan_hold(context, input, (silt_column_list){0}, top.order);
    plan_node *node = plan_node_over(context, &sort_node, input, &(sort_spec){top.order}, sizeof(sort_spec), NULL, 0);
    node->at = at;
    return chooses_rows ? add_limit(context, node, range) : node;
}
