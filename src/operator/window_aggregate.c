/* A group is keyed by the user's key and its window's end. Its mark says that it is on the agenda. */
#include "operator/groups.h"
#include "operator/window_gate.h"

typedef struct {
    window_gate gate;
    group_table groups;
    entry_agenda agenda;

    silt_batch input; /* Of rows that have several windows, until the fan-out is through. */
    window_fanout fanout;
} window_aggregate;

static bool window_aggregate_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    (void)err;
    const window_spec *spec = untyped;
    const silt_field *input = context->inputs[0].fields;
    const silt_type **types = ARENA_ARRAY(context->arena, const silt_type *, spec->key.count + 1);
    for (int c = 0; c < spec->key.count; c++)
        types[c] = input[spec->key.items[c]].type;
    types[spec->key.count] = &type_bigint;

    window_aggregate *op = ARENA_NEW(context->arena, window_aggregate);
    op->gate = gate_open(spec, context);
    aggregator_spec calls = gate_calls(&op->gate);
    op->groups = groups_open(context, row_layout_of(context->arena, types, spec->key.count + 1), &calls);
    op->agenda = agenda_open(context);
    *self = op;
    return true;
}

/* Without a key of the user's, one look-up serves all rows of a window. */
static const state_ref *find_window_groups(const window_aggregate *op, const windowed_rows *batch) {
    silt_arena *scratch = op->gate.context->scratch;
    const window_list *windows = &batch->firsts;
    const size_t count = batch->rows.row_count;
    uint8_t *has_rows = arena_zeroed(scratch, windows->count);
    for (size_t i = 0; i < count; i++)
        has_rows[windows->of_row[i]] = true;
    uint32_t *used = ARENA_ARRAY(scratch, uint32_t, windows->count);
    size_t used_count = column_select_true(&(silt_column){.booleans = has_rows}, windows->count, used);

    silt_column ends = column_gather(scratch, &(silt_column){&type_bigint, .i64 = windows->ends}, used, used_count);
    const state_ref *found = groups_upsert(&op->groups, &ends, used_count);
    int64_t *by_window = ARENA_ARRAY(scratch, int64_t, windows->count);
    for (size_t w = 0; w < used_count; w++)
        by_window[used[w]] = (int64_t)found[w];
    return (const state_ref *)windows_spread(scratch, windows, by_window, count);
}

static const state_ref *find_keyed_groups(const window_aggregate *op, const windowed_rows *batch) {
    silt_arena *scratch = op->gate.context->scratch;
    const silt_column_list key = op->gate.spec->key;
    const size_t count = batch->rows.row_count;
    silt_column *keys = ARENA_ARRAY(scratch, silt_column, key.count + 1);
    for (int c = 0; c < key.count; c++)
        keys[c] = batch->rows.columns[key.items[c]];
    keys[key.count] =
        (silt_column){.type = &type_bigint, .i64 = windows_spread(scratch, &batch->firsts, batch->firsts.ends, count)};
    return groups_upsert(&op->groups, keys, count);
}

static bool accumulate(const window_aggregate *op, const windowed_rows *batch, silt_error *err) {
    silt_arena *scratch = op->gate.context->scratch;
    const state_ref *entries = op->gate.spec->key.count ? find_keyed_groups(op, batch) : find_window_groups(op, batch);
    group_batch groups = aggregator_groups(op->groups.aggregator, entries, batch->rows.row_count, scratch);

    uint32_t *firsts = NULL;
    size_t new_count = groups_mark(&op->groups, &groups, &firsts);
    int64_t *due_us = ARENA_ARRAY(scratch, int64_t, new_count);
    for (size_t i = 0; i < new_count; i++)
        due_us[i] = batch->closes_at[batch->firsts.of_row[firsts[i]]];
    agenda_add(&op->agenda, &batch->rows, entries, firsts, due_us, new_count);
    return aggregator_update(op->groups.aggregator, &groups, &batch->rows, scratch, err);
}

static bool window_aggregate_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    window_aggregate *op = self;
    windowed_rows batch;
    TRY(gate_admit(&op->gate, changes, &batch, err));
    if (!batch.lasts)
        return batch.rows.row_count == 0 || accumulate(op, &batch, err);
    op->input = batch.rows;
    op->fanout = (window_fanout){.firsts = batch.firsts, .lasts = batch.lasts, .row_count = batch.rows.row_count};
    return true;
}

static bool accumulate_more(window_aggregate *op, operator_flow *flow, silt_error *err) {
    const window_shape *shape = &op->gate.spec->window;
    silt_arena *scratch = op->gate.context->scratch;
    window_pairs pairs = window_fanout_next(&op->fanout, shape, op->gate.context, flow);
    windowed_rows batch = {.rows = batch_gather(scratch, &op->input, pairs.rows, pairs.count),
                           .firsts = windows_ending(scratch, shape, pairs.ends, pairs.count)};
    batch.closes_at = gate_closing_times(&op->gate, &batch.firsts);
    return accumulate(op, &batch, err);
}

static void remove_groups(const window_aggregate *op, const state_ref *entries, size_t count) {
    group_batch groups = aggregator_groups(op->groups.aggregator, entries, count, op->gate.context->scratch);
    aggregator_release(op->groups.aggregator, groups.records, count);
    table_remove_all(&op->groups.table, entries, count);
}

static bool window_aggregate_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    window_aggregate *op = self;
    const window_spec *spec = op->gate.spec;
    silt_arena *scratch = op->gate.context->scratch;
    if (op->fanout.row < op->fanout.row_count)
        return accumulate_more(op, flow, err);
    if (!op->gate.is_closing)
        return true;
    due_entries due = agenda_take(&op->agenda, gate_closed_through(&op->gate), flow);
    op->gate.is_closing = *flow == FLOW_MORE;
    if (due.count == 0)
        return true;
    const size_t taken_count = due.count;
    const state_ref *taken = arena_copy(scratch, due.entries, taken_count * sizeof(state_ref));

    const silt_column *keys = NULL;
    TRY(groups_emit_due(&op->groups, &due, spec->key.count, out, &keys, err));
    closed_windows closed = {
        .count = due.count, .ends = keys[spec->key.count].i64, .due_us = due.due_us, .arrivals = due.arrivals};
    if (spec->window.kind == WINDOW_SESSION)
        closed.starts = keys[spec->key.count - 1].i64;
    gate_label(&op->gate, &closed, out);
    remove_groups(op, taken, taken_count);
    return true;
}

const operator_type window_aggregate_operator = {
    .name = "WindowAggregate",
    .open = window_aggregate_open,
    .push = window_aggregate_push,
    .advance = gate_advance,
    .pull = window_aggregate_pull,
};
