#include "operator/window_gate.h"

#include "base/clock.h"
#include "operator/fold.h"

window_gate gate_open(const window_spec *spec, const operator_context *context) {
    window_gate gate = {.spec = spec, .context = context};
    gate.closed_through = heap_alloc_zeroed(context->heap, sizeof(int64_t));
    *HEAP_WRITE(context->heap, int64_t, gate.closed_through) = WATERMARK_NONE;
    return gate;
}

aggregator_spec gate_calls(const window_gate *gate) {
    return (aggregator_spec){.calls = gate->spec->calls,
                             .call_count = gate->spec->call_count,
                             .input = gate->context->inputs[0].fields,
                             .retracts = gate->spec->input_retracts,
                             .releases_groups = true};
}

int64_t gate_hold_back(const void *self, int64_t watermark) {
    const window_gate *gate = self;
    return watermark == WATERMARK_NONE || watermark == WATERMARK_END ? watermark : watermark - gate->spec->delay_us;
}

bool gate_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    window_gate *gate = self;
    int64_t now = gate_hold_back(gate, progress->watermark);
    if (gate->spec->is_batch && now != WATERMARK_END)
        return true;
    if (gate->spec->window.is_processing_time && now != WATERMARK_END)
        now = progress->clock_us - US_PER_MS; /* The last millisecond has to be over. */
    if (now > gate_closed_through(gate))
        *HEAP_WRITE(gate->context->heap, int64_t, gate->closed_through) = now;
    gate->watermark = progress->watermark;
    gate->is_closing = true;
    return true;
}

/* A retraction may lack its time, and so may a row of a table that has no watermark. */
static silt_batch drop_timeless(const window_gate *gate, const silt_batch *changes) {
    silt_arena *scratch = gate->context->scratch;
    const uint8_t *nulls = changes->columns[gate->spec->window.time_column].nulls;
    const size_t total = changes->row_count;
    if (!nulls || !memchr(nulls, true, total))
        return *changes;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        rows[count] = (uint32_t)i;
        count += !nulls[i];
    }
    const char *what = arena_printf(scratch, "rows of table \"%s\" left out of a window, because their time is NULL",
                                    gate->spec->table);
    tally_add(report_tally(gate->context->reporter, what, "Give every row a time, also the old row of a change."),
              total - count, NULL);
    return batch_gather(scratch, changes, rows, count);
}

static const int64_t *delayed_watermarks(const window_gate *gate, const silt_batch *rows) {
    const late_policy late = gate->spec->late;
    if (late.corrects && !policy_has_horizon(late))
        return NULL;
    if ((!gate->spec->delay_us && !late.corrects) || !rows->watermarks)
        return rows->watermarks;
    int64_t *delayed = ARENA_ARRAY(gate->context->scratch, int64_t, rows->row_count);
    for (size_t i = 0; i < rows->row_count; i++)
        delayed[i] = policy_final_through(late, gate_hold_back(gate, rows->watermarks[i]));
    return delayed;
}

timed_rows gate_time(const window_gate *gate, const silt_batch *changes) {
    const window_spec *spec = gate->spec;
    silt_arena *scratch = gate->context->scratch;
    timed_rows timed = {.rows = drop_timeless(gate, changes),
                        .closed_through = policy_final_through(spec->late, gate_closed_through(gate))};
    const size_t count = timed.rows.row_count;
    timed.times = times_in_us(scratch, &timed.rows.columns[spec->window.time_column], count);
    if (!spec->window.is_processing_time) {
        timed.watermarks = spec->is_batch ? NULL : delayed_watermarks(gate, &timed.rows);
        return timed;
    }
    /* Processing time is never late: a row that read the clock just before its window closed goes to the next one. */
    int64_t *times = ARENA_ARRAY(scratch, int64_t, count);
    int64_t earliest = timed.closed_through;
    if (earliest != WATERMARK_NONE && earliest != WATERMARK_END)
        earliest = (floor_divide(earliest, US_PER_MS) + 1) * US_PER_MS;
    for (size_t i = 0; i < count; i++)
        times[i] = spec->is_attached ? timed.times[i] : MAX(timed.times[i], earliest);
    timed.times = times;
    if (spec->is_attached)
        timed.closed_through = WATERMARK_NONE;
    return timed;
}

static int64_t late_time(const window_gate *gate, const timed_rows *rows, size_t row) {
    return gate->spec->is_attached ? window_closes_at(&gate->spec->window, rows->times[row]) : rows->times[row];
}

static int64_t late_watermark(const window_gate *gate, const timed_rows *rows, size_t row) {
    const late_policy late = gate->spec->late;
    return row_closed_through(rows, row) + (policy_has_horizon(late) ? late.horizon_us : 0);
}

void gate_note_late(const window_gate *gate, const timed_rows *rows, size_t row) {
    if (gate->context->late_log)
        operator_note_late(gate->context, gate->spec->table, policy_fate(gate->spec->late), &rows->rows, row,
                           late_time(gate, rows, row), late_watermark(gate, rows, row));
}

bool gate_count_late(const window_gate *gate, const timed_rows *rows, size_t example, size_t count, silt_error *err) {
    return operator_count_late(gate->context, gate->spec->table, policy_fate(gate->spec->late), count,
                               late_time(gate, rows, example), late_watermark(gate, rows, example), err);
}

const int64_t *gate_session_times(const window_gate *gate, const timed_rows *timed) {
    const window_shape *shape = &gate->spec->window;
    if (!shape->zone && timed->rows.columns[shape->time_column].type->precision <= 3)
        return timed->times;
    int64_t *times = ARENA_ARRAY(gate->context->scratch, int64_t, timed->rows.row_count);
    for (size_t i = 0; i < timed->rows.row_count; i++) {
        int64_t time = floor_divide(timed->times[i], US_PER_MS) * US_PER_MS;
        times[i] = shape->zone ? zone_to_local_us(shape->zone, time) : time;
    }
    return times;
}

bool gate_admit_to_sessions(const window_gate *gate, const silt_batch *changes, timed_rows *out, silt_error *err) {
    const window_shape *shape = &gate->spec->window;
    silt_arena *scratch = gate->context->scratch;
    *out = gate_time(gate, changes);
    if (!policy_has_horizon(gate->spec->late))
        return true;
    const int64_t *times = gate_session_times(gate, out);
    const size_t total = out->rows.row_count;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, total);
    size_t count = 0;
    size_t example = 0;
    for (size_t i = 0; i < total; i++) {
        if (window_closes_at(shape, times[i] + shape->size_us) > row_closed_through(out, i)) {
            rows[count++] = (uint32_t)i;
            continue;
        }
        example = count == i ? i : example;
        gate_note_late(gate, out, i);
    }
    if (count == total)
        return true;
    TRY(gate_count_late(gate, out, example, total - count, err));
    const silt_batch admitted = batch_gather(scratch, &out->rows, rows, count);
    *out = gate_time(gate, &admitted);
    return true;
}

int64_t *gate_closing_times(const window_gate *gate, const window_list *windows) {
    int64_t *closes_at = ARENA_ARRAY(gate->context->scratch, int64_t, windows->count);
    for (size_t w = 0; w < windows->count; w++)
        closes_at[w] = window_closes_at(&gate->spec->window, windows->ends[w]);
    return closes_at;
}

/* Of the windows from `first`, which is closed, to `last`, which is open. */
static int64_t first_open_end(const window_shape *shape, int64_t first, int64_t last, int64_t closed_through) {
    while (last - first > shape->step_us) {
        int64_t middle = first + (last - first) / shape->step_us / 2 * shape->step_us;
        if (window_closes_at(shape, middle) <= closed_through)
            first = middle;
        else
            last = middle;
    }
    return last;
}

/* For a batch in which some row's first window is closed, or is none of its windows at all. */
static bool keep_open_windows(const window_gate *gate, const timed_rows *timed, windowed_rows *batch, silt_error *err) {
    const window_shape *shape = &gate->spec->window;
    silt_arena *scratch = gate->context->scratch;
    const size_t total = batch->rows.row_count;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, total);
    int64_t *firsts = ARENA_ARRAY(scratch, int64_t, total);
    size_t count = 0;
    size_t late_count = 0;
    size_t example = 0;
    for (size_t i = 0; i < total; i++) {
        const uint32_t window = batch->firsts.of_row[i];
        const int64_t closed = row_closed_through(timed, i);
        int64_t first = batch->firsts.ends[window];
        const int64_t last = batch->lasts ? batch->lasts[i] : first;
        if (last < first)
            continue;
        if (batch->closes_at[window] <= closed) {
            if (last == first || window_closes_at(shape, last) <= closed) {
                example = late_count++ ? example : i;
                gate_note_late(gate, timed, i);
                continue;
            }
            first = first_open_end(shape, first, last, closed);
        }
        if (batch->lasts)
            batch->lasts[count] = last;
        firsts[count] = first;
        rows[count++] = (uint32_t)i;
    }
    TRY(gate_count_late(gate, timed, example, late_count, err));
    batch->rows = batch_filter(scratch, &batch->rows, NULL, rows, count);
    batch->firsts = windows_ending(scratch, shape, firsts, count);
    batch->closes_at = gate_closing_times(gate, &batch->firsts);
    return true;
}

bool gate_admit(const window_gate *gate, const silt_batch *changes, windowed_rows *out, silt_error *err) {
    const window_shape *shape = &gate->spec->window;
    silt_arena *scratch = gate->context->scratch;
    const timed_rows timed = gate_time(gate, changes);
    const size_t count = timed.rows.row_count;
    *out = (windowed_rows){.rows = timed.rows};
    if (count == 0)
        return true;
    if (gate->spec->is_attached) {
        out->firsts = windows_ending(scratch, shape, timed.times, count);
    } else {
        out->firsts = windows_find(scratch, shape, timed.times, count);
        out->lasts = window_is_single(shape) ? NULL : windows_find_last(scratch, shape, timed.times, count);
    }
    out->closes_at = gate_closing_times(gate, &out->firsts);

    size_t on_time = 0;
    while (on_time < count && out->closes_at[out->firsts.of_row[on_time]] > row_closed_through(&timed, on_time))
        on_time++;
    bool has_gaps = out->lasts && shape->step_us > shape->size_us;
    return (on_time == count && !has_gaps) || keep_open_windows(gate, &timed, out, err);
}

window_fanout gate_split_emitted(const window_gate *gate, windowed_rows *batch, int64_t *earliest_us) {
    const window_shape *shape = &gate->spec->window;
    silt_arena *scratch = gate->context->scratch;
    const int64_t closed = gate_closed_through(gate);
    const size_t total = batch->rows.row_count;
    *earliest_us = WATERMARK_END;
    for (size_t i = 0; i < total; i++)
        *earliest_us = MIN(*earliest_us, batch->closes_at[batch->firsts.of_row[i]]);
    if (*earliest_us > closed)
        return (window_fanout){0};

    int64_t *last_emitted = ARENA_ARRAY(scratch, int64_t, total);
    const window_fanout emitted = {.firsts = batch->firsts, .lasts = last_emitted, .row_count = total};
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, total);
    int64_t *firsts = ARENA_ARRAY(scratch, int64_t, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        const int64_t last = batch->lasts[i];
        int64_t first = batch->firsts.ends[batch->firsts.of_row[i]];
        if (window_closes_at(shape, last) <= closed)
            first = last + shape->step_us;
        else if (batch->closes_at[batch->firsts.of_row[i]] <= closed)
            first = first_open_end(shape, first, last, closed);
        last_emitted[i] = first - shape->step_us;
        batch->lasts[count] = last;
        firsts[count] = first;
        rows[count] = (uint32_t)i;
        count += first <= last;
    }
    batch->rows = batch_filter(scratch, &batch->rows, NULL, rows, count);
    batch->firsts = windows_ending(scratch, shape, firsts, count);
    batch->closes_at = gate_closing_times(gate, &batch->firsts);
    return emitted;
}

closed_windows closed_windows_new(silt_arena *arena, size_t capacity) {
    return (closed_windows){.starts = ARENA_ARRAY(arena, int64_t, capacity),
                            .ends = ARENA_ARRAY(arena, int64_t, capacity),
                            .due_us = ARENA_ARRAY(arena, int64_t, capacity),
                            .arrivals = ARENA_ARRAY(arena, uint64_t, capacity)};
}

void gate_label(const window_gate *gate, const closed_windows *closed, silt_batch *out) {
    const operator_context *context = gate->context;
    const window_shape *shape = &gate->spec->window;
    int first = context->output.count - WINDOW_COLUMN_COUNT;
    window_columns(context->scratch, shape, shape->kind == WINDOW_SESSION ? closed->starts : NULL, closed->ends,
                   closed->count, context->output.fields + first, out->columns + first);
    for (size_t i = 0; shape->is_processing_time && i < closed->count; i++)
        closed->due_us[i] = due_after(gate->watermark);
    operator_label_due(context, out, closed->due_us, closed->arrivals);
}

bool gate_emit(const window_gate *gate, const closed_windows *closed, const silt_column *keys, aggregator *agg,
               char *const *records, silt_batch *out, silt_error *err) {
    const window_spec *spec = gate->spec;
    silt_arena *scratch = gate->context->scratch;
    group_results results;
    TRY(aggregator_results(agg, records, closed->count, scratch, &results, err));
    *out = batch_new(scratch, gate->context->output.count, closed->count);
    memcpy(out->columns, keys, sizeof(silt_column) * (size_t)spec->key.count);
    memcpy(out->columns + spec->key.count, results.columns, sizeof(silt_column) * (size_t)spec->call_count);
    gate_label(gate, closed, out);
    return true;
}
