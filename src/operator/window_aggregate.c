#include "operator/waiting.h"
#include "operator/window_groups.h"

typedef struct {
    window_gate gate;
    window_groups windows;
    entry_agenda agenda;

    windowed_rows input; /* Until it has been pulled, as revisions may point into the heap. */
    window_fanout fanout;
} window_aggregate;

static bool window_aggregate_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    window_aggregate *op = ARENA_NEW(context->arena, window_aggregate);
    op->gate = gate_open(spec, context);
    op->windows = window_groups_open(&op->gate);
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
    const state_ref *found = groups_upsert(&op->windows.groups, &ends, used_count);
    int64_t *by_window = ARENA_ARRAY(scratch, int64_t, windows->count);
    for (size_t w = 0; w < used_count; w++)
        by_window[used[w]] = (int64_t)found[w];
    return (const state_ref *)windows_spread(scratch, windows, by_window, count);
}

static const int64_t *row_ends(const window_aggregate *op, const windowed_rows *batch) {
    return windows_spread(op->gate.context->scratch, &batch->firsts, batch->firsts.ends, batch->rows.row_count);
}

static bool accumulate(const window_aggregate *op, const windowed_rows *batch, silt_error *err) {
    silt_arena *scratch = op->gate.context->scratch;
    const state_ref *entries = op->gate.spec->key.count
                                   ? window_groups_find(&op->windows, &batch->rows, row_ends(op, batch))
                                   : find_window_groups(op, batch);
    group_batch groups = aggregator_groups(op->windows.groups.aggregator, entries, batch->rows.row_count, scratch);

    uint32_t *firsts = NULL;
    size_t new_count = groups_mark(&op->windows.groups, &groups, &firsts);
    int64_t *due_us = ARENA_ARRAY(scratch, int64_t, new_count);
    for (size_t i = 0; i < new_count; i++)
        due_us[i] = batch->closes_at[batch->firsts.of_row[firsts[i]]];
    agenda_add(&op->agenda, &batch->rows, entries, firsts, due_us, new_count);
    return aggregator_update(op->windows.groups.aggregator, &groups, &batch->rows, scratch, err);
}

static bool has_emitted_window(const window_aggregate *op, const windowed_rows *batch) {
    const int64_t closed_through = gate_closed_through(&op->gate);
    for (size_t w = 0; op->gate.spec->late.corrects && w < batch->firsts.count; w++) {
        if (batch->closes_at[w] <= closed_through)
            return true;
    }
    return false;
}

/* Lists the rows whose window has been emitted, or the others, and those windows' ends. */
static silt_batch pick_rows(const window_aggregate *op, const windowed_rows *batch, bool is_emitted, int64_t **ends) {
    silt_arena *scratch = op->gate.context->scratch;
    const int64_t closed_through = gate_closed_through(&op->gate);
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, batch->rows.row_count);
    *ends = ARENA_ARRAY(scratch, int64_t, batch->rows.row_count);
    size_t count = 0;
    for (size_t i = 0; i < batch->rows.row_count; i++) {
        const uint32_t window = batch->firsts.of_row[i];
        (*ends)[count] = batch->firsts.ends[window];
        rows[count] = (uint32_t)i;
        count += (batch->closes_at[window] <= closed_through) == is_emitted;
    }
    return batch_filter(scratch, &batch->rows, NULL, rows, count);
}

static windowed_rows with_windows(const window_aggregate *op, silt_batch rows, const int64_t *ends) {
    windowed_rows batch = {rows,
                           windows_ending(op->gate.context->scratch, &op->gate.spec->window, ends, rows.row_count)};
    batch.closes_at = gate_closing_times(&op->gate, &batch.firsts);
    return batch;
}

/* For rows that have one window each. */
static bool apply(const window_aggregate *op, windowed_rows batch, silt_batch *out, silt_error *err) {
    if (has_emitted_window(op, &batch)) {
        int64_t *ends = NULL;
        const silt_batch late = pick_rows(op, &batch, true, &ends);
        TRY(late.row_count == 0 || window_groups_revise(&op->windows, &late, ends, out, err));
        const silt_batch timely = pick_rows(op, &batch, false, &ends);
        batch = with_windows(op, timely, ends);
    }
    return batch.rows.row_count == 0 || accumulate(op, &batch, err);
}

static bool window_aggregate_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    window_aggregate *op = self;
    TRY(gate_admit(&op->gate, changes, &op->input, err));
    op->fanout = (window_fanout){op->input.firsts, op->input.lasts, op->input.rows.row_count};
    return true;
}

static bool apply_more(window_aggregate *op, silt_batch *out, operator_flow *flow, silt_error *err) {
    if (!op->fanout.lasts) {
        op->fanout.row = op->fanout.row_count;
        return apply(op, op->input, out, err);
    }
    window_pairs pairs = window_fanout_next(&op->fanout, &op->gate.spec->window, op->gate.context, flow);
    silt_batch rows = batch_gather(op->gate.context->scratch, &op->input.rows, pairs.rows, pairs.count);
    return apply(op, with_windows(op, rows, pairs.ends), out, err);
}

static bool emit_due(const window_aggregate *op, due_entries *due, silt_batch *out, silt_error *err) {
    const window_spec *spec = op->gate.spec;
    const size_t taken_count = due->count;
    const state_ref *taken = arena_copy(op->gate.context->scratch, due->entries, taken_count * sizeof(state_ref));
    window_groups_keep(&op->windows, taken, due->due_us, taken_count);

    const silt_column *keys = NULL;
    TRY(groups_emit_due(&op->windows.groups, due, spec->key.count, out, &keys, err));
    closed_windows closed = {
        .count = due->count, .ends = keys[spec->key.count].i64, .due_us = due->due_us, .arrivals = due->arrivals};
    if (spec->window.kind == WINDOW_SESSION)
        closed.starts = keys[spec->key.count - 1].i64;
    gate_label(&op->gate, &closed, out);
    if (!spec->late.corrects)
        window_groups_remove(&op->windows, taken, taken_count);
    return true;
}

static bool window_aggregate_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    window_aggregate *op = self;
    if (op->fanout.row < op->fanout.row_count)
        return apply_more(op, out, flow, err);
    if (!op->gate.is_closing)
        return true;
    due_entries due = agenda_take(&op->agenda, gate_closed_through(&op->gate), flow);
    if (due.count == 0)
        window_groups_expire(&op->windows, flow);
    op->gate.is_closing = *flow == FLOW_MORE;
    return due.count == 0 || emit_due(op, &due, out, err);
}

static operator_waiting window_aggregate_waiting(void *self) {
    return waiting_in_timers(&((window_aggregate *)self)->agenda.timers, 1);
}

const operator_type window_aggregate_operator = {
    .name = "WindowAggregate",
    .open = window_aggregate_open,
    .push = window_aggregate_push,
    .advance = gate_advance,
    .pull = window_aggregate_pull,
    .waiting = window_aggregate_waiting,
};
