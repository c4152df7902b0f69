#include "plan/node/over.h"

#include "plan/node/hold.h"
#include "plan/node/sort.h"
#include "plan/ordering.h"
#include "plan/revising.h"

static bool looks_ahead(const over_call *call) {
    if (!call->analytic)
        return call->frame.end.kind == BOUND_NONE || call->frame.end.offset > 0 || call->frame.start.offset > 0;
    analytic_id id = call->analytic->id;
    return id == ANALYTIC_LEAD || id == ANALYTIC_NTILE || id == ANALYTIC_PERCENT_RANK || id == ANALYTIC_CUME_DIST;
}

static bool any_looks_ahead(const plan_over_window *window) {
    for (int i = 0; i < window->call_count; i++) {
        if (looks_ahead(&window->calls[i]))
            return true;
    }
    return false;
}

/* Whether it would follow event time, but for late rows that correct. Rows on time then revise nothing. */
static bool revises_in_time(const plan_context *context, const plan_node *input, const plan_over_window *window) {
    return hold_can_order(context, input, window->order) && !any_looks_ahead(window);
}

bool over_follows_time(const plan_context *context, const plan_node *input, const plan_over_window *window) {
    TRY(!context->settings->is_batch && !plan_updates(input) && window->order.count);
    const sort_key lead = window->order.items[0];
    TRY(input->times[lead.column] != TIME_NONE && !lead.is_descending);
    TRY(input->fields[lead.column].type->storage == STORAGE_I64);
    TRY(input->times[lead.column] == TIME_EVENT || window->order.count == 1);
    return !any_looks_ahead(window) && !revises_in_time(context, input, window);
}

void over_derive(const plan_context *context, plan_node *node, const plan_over_window *window) {
    const plan_node *input = node->inputs[0];
    const bool follows_time = over_follows_time(context, input, window);
    if (follows_time || revises_in_time(context, input, window))
        memcpy(node->times, input->times, sizeof(plan_time) * (size_t)input->width);
    if (!follows_time && !context->settings->is_batch)
        node->changes |= plan_update_changes(node) | (plan_updates(input) ? CHANGES_DELETE : 0);
    /* A row that moved to another partition could have its changes overtake one another. */
    node->has_key = input->has_key;
    for (int i = 0; i < window->partition.count; i++)
        node->has_key &= columns_contain(input->key, window->partition.items[i]);
    if (node->has_key)
        node->key = input->key;
}

static void derive(const plan_context *context, plan_node *node) {
    over_derive(context, node, node->detail);
}

static bool push_filter(const plan_context *context, plan_node *node, const silt_expr *condition) {
    return plan_filter_by_key(context, node, ((const plan_over_window *)node->detail)->partition, condition);
}

/* The columns that a call reads besides its arguments. */
static int other_columns(over_call *call, int **out) {
    int count = 0;
    if (call->call.filter >= 0)
        out[count++] = &call->call.filter;
    over_bound *bounds[] = {&call->frame.start, &call->frame.end};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        if (bounds[i]->kind == BOUND_VALUE) {
            out[count++] = &bounds[i]->value_column;
            out[count++] = &bounds[i]->limit_column;
        }
    }
    return count;
}

static void prune(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept) {
    enum { MAX_OTHER_COLUMNS = 5 };
    if (prune_if_unread(pruner, node, kept))
        return;
    plan_over_window *window = node->detail;
    over_call *calls = ARENA_ARRAY(context->arena, over_call, window->call_count);
    int *others[MAX_OTHER_COLUMNS];
    int count = 0;
    for (int i = 0; i < window->call_count; i++) {
        if (!kept[node->inputs[0]->width + i])
            continue;
        over_call *call = &calls[count++];
        *call = window->calls[i];
        columns_mark(call->call.args, kept);
        for (int other = other_columns(call, others); other-- > 0;)
            kept[*others[other]] = true;
    }
    columns_mark(window->partition, kept);
    columns_mark(plan_tie_key(context, node), kept);
    ordering_mark(window->order, kept);

    const int *map = prune_input(pruner, node, 0, kept);
    for (int i = 0; i < count; i++) {
        calls[i].call.args = columns_renumber(context->arena, calls[i].call.args, map);
        for (int other = other_columns(&calls[i], others); other-- > 0;)
            *others[other] = map[*others[other]];
    }
    *window = (plan_over_window){columns_renumber(context->arena, window->partition, map),
                                 ordering_renumber(context->arena, window->order, map), calls, count};
}

/* To sort all rows at once and append them to their partitions is several times quicker than to insert each in its
 * place. Rows that are ordered by a time attribute come nearly sorted as it is. */
void over_prepare(const plan_context *context, plan_node *node, const plan_over_window *window) {
    plan_node *input = node->inputs[0];
    if (context->settings->is_batch && !plan_updates(input) && window->order.count &&
        input->times[window->order.items[0].column] == TIME_NONE)
        node->inputs[0] =
            plan_sort(context, input, (plan_sorting){.order = window->order, .limit = TOP_NO_END}, node->at);
}

static void prepare(const plan_context *context, plan_node *node) {
    over_prepare(context, node, node->detail);
}

bool over_refine(const plan_context *context, plan_node *node, const plan_over_window *window) {
    return !any_looks_ahead(window) && plan_hold_input(context, node, window->partition, window->order);
}

static bool refine(const plan_context *context, plan_node *node) {
    return over_refine(context, node, node->detail);
}

/* Bounded frames can take a row that is behind the watermark, and frames that are bounded by time let go of idle keys.
 */
static void set_memory(timeline_spec *timeline, const plan_over_window *window) {
    bool is_bounded = true;
    bool is_bounded_by_time = true;
    int64_t reach_us = 1;
    for (int i = 0; i < window->call_count; i++) {
        const over_call *call = &window->calls[i];
        const over_bound start = call->analytic ? (over_bound){.kind = BOUND_NONE} : call->frame.start;
        is_bounded &= start.kind != BOUND_NONE;
        is_bounded_by_time &= start.kind == BOUND_VALUE || start.kind == BOUND_PEERS;
        reach_us = MAX(reach_us, -start.offset);
    }
    timeline->admits_stragglers = is_bounded && timeline->clock == TIMELINE_EVENT;
    timeline->reach_us = is_bounded_by_time ? reach_us : 0;
}

void over_lower(const plan_context *context, const plan_node *node, const plan_over_window *window, dataflow_node *out,
                dataflow_input *inputs) {
    const plan_node *input = node->inputs[0];
    over_spec *spec = ARENA_NEW(context->arena, over_spec);
    spec->calls = window->calls;
    spec->call_count = window->call_count;
    spec->emits_update_before = node->changes & CHANGES_UPDATE_BEFORE;
    spec->folds = node->demand.allows_folding;
    if (revises_in_time(context, input, window))
        spec->late = plan_late_policy(context);
    timeline_spec *timeline = &spec->timeline;
    *timeline = (timeline_spec){
        .partitions = {window->partition, window->order, plan_updates(input), plan_tie_key(context, node)},
        .clock = TIMELINE_END,
        .table = node->table};
    if (over_follows_time(context, input, window)) {
        timeline->clock = input->times[window->order.items[0].column] == TIME_EVENT ? TIMELINE_EVENT : TIMELINE_ARRIVAL;
        set_memory(timeline, window);
    }
    out->type = plan_updates(node) ? &revising_over_operator : &over_operator;
    out->spec = spec;
    out->reads_watermarks = timeline->clock == TIMELINE_EVENT || policy_has_horizon(spec->late);
    out->needs_clock = timeline->clock == TIMELINE_ARRIVAL && timeline->reach_us;
    lower_by_key(&inputs[0], window->partition, true);
}

static bool lower(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err) {
    (void)err;
    over_lower(context, node, node->detail, out, inputs);
    return true;
}

static void explain_bound(silt_buffer *text, const over_bound *bound, const char *side, const silt_field *fields) {
    if (bound->kind == BOUND_NONE)
        buffer_printf(text, "UNBOUNDED %s", side);
    else if (bound->kind == BOUND_VALUE)
        buffer_puts(text, fields[bound->limit_column].name);
    else if (bound->offset)
        buffer_printf(text, "%lld %s", llabs(bound->offset), bound->offset < 0 ? "PRECEDING" : "FOLLOWING");
    else
        buffer_puts(text, "CURRENT ROW");
}

static void explain_call(silt_buffer *text, const over_call *call, const silt_field *fields) {
    const silt_column_list args = call->call.args;
    buffer_printf(text, "%s(%s", call->analytic ? call->analytic->name : aggregate_name(call->call.function),
                  call->call.is_distinct ? "DISTINCT " : "");
    for (int i = 0; i < args.count; i++) {
        buffer_printf(text, "%s%s", i ? ", " : "", fields[args.items[i]].name);
        if (call->analytic && i == 0)
            buffer_printf(text, ", %lld", (long long)call->number);
    }
    if (call->analytic && call->analytic->id == ANALYTIC_NTILE)
        buffer_printf(text, "%lld", (long long)call->number);
    buffer_puts(text, args.count || call->analytic ? ")" : "*)");
    if (call->analytic)
        return;
    if (call->call.filter >= 0)
        buffer_printf(text, " FILTER (WHERE %s)", fields[call->call.filter].name);
    bool counts_rows = call->frame.start.kind == BOUND_ROWS || call->frame.end.kind == BOUND_ROWS;
    buffer_puts(text, counts_rows ? " ROWS BETWEEN " : " RANGE BETWEEN ");
    explain_bound(text, &call->frame.start, "PRECEDING", fields);
    buffer_puts(text, " AND ");
    explain_bound(text, &call->frame.end, "FOLLOWING", fields);
}

void over_explain(const plan_node *node, const plan_over_window *window, plan_explainer *out) {
    explain_columns(out, "key", window->partition, node->fields);
    explain_ordering(out, "order", window->order, node->fields);
    silt_buffer *text = explain_attribute(out, "compute");
    for (int i = 0; i < window->call_count; i++) {
        buffer_puts(text, i ? ", " : "[");
        explain_call(text, &window->calls[i], node->fields);
        buffer_printf(text, " AS %s", node->fields[node->inputs[0]->width + i].name);
    }
    buffer_put(text, ']');
    explain_flag(out, "revising", plan_updates(node));
}

static void explain(const plan_node *node, plan_explainer *out) {
    over_explain(node, node->detail, out);
}

static const plan_node_type over_node = {
    .name = "Over",
    .derive = derive,
    .push_filter = push_filter,
    .prune = prune,
    .prepare = prepare,
    .refine = refine,
    .lower = lower,
    .explain = explain,
};

plan_node *plan_over(const plan_context *context, plan_node *input, plan_over_window window, silt_span at) {
    silt_field *fields = ARENA_ARRAY(context->arena, silt_field, window.call_count);
    for (int i = 0; i < window.call_count; i++)
        fields[i] = (silt_field){arena_printf(context->arena, "$w%d", input->width + i), window.calls[i].call.type};
    plan_node *node = plan_node_over(context, &over_node, input, &window, sizeof window, fields, window.call_count);
    node->at = at;
    return node;
}
