/* A group is keyed by the user's key and its window's end. Its mark says that it is on the agenda. */
#include "operator/fold.h"
#include "operator/groups.h"
#include "operator/window_time.h"

typedef struct {
    const window_aggregate_spec *spec;
    const operator_context *context;
    group_table groups;
    entry_agenda agenda;
    state_ref closed_through; /* An int64_t: windows that close at or before this time have been emitted. */

    bool is_closing;
    int64_t watermark;
} window_aggregate;

/* The rows of a batch that have an open window. */
typedef struct {
    silt_batch rows;
    window_list windows;
    int64_t *closes_at; /* For each window. */
} windowed_batch;

static bool window_aggregate_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    (void)err;
    const window_aggregate_spec *spec = untyped;
    const silt_field *input = context->inputs[0].fields;
    const silt_type **types = ARENA_ARRAY(context->arena, const silt_type *, spec->key.count + 1);
    for (int c = 0; c < spec->key.count; c++)
        types[c] = input[spec->key.items[c]].type;
    types[spec->key.count] = &type_bigint;
    aggregator_spec calls = {.calls = spec->calls,
                             .call_count = spec->call_count,
                             .input = input,
                             .retracts = spec->input_retracts,
                             .releases_groups = true};

    window_aggregate *op = ARENA_NEW(context->arena, window_aggregate);
    op->spec = spec;
    op->context = context;
    op->groups = groups_open(context, row_layout_of(context->arena, types, spec->key.count + 1), &calls);
    op->agenda = agenda_open(context);
    op->closed_through = heap_alloc_zeroed(context->heap, sizeof(int64_t));
    *HEAP_WRITE(context->heap, int64_t, op->closed_through) = WATERMARK_NONE;
    *self = op;
    return true;
}

static int64_t closed_through(const window_aggregate *op) {
    return *HEAP_READ(op->context->heap, int64_t, op->closed_through);
}

static void keep_rows(silt_arena *scratch, windowed_batch *batch, const uint32_t *rows, size_t count) {
    batch->rows = batch_gather(scratch, &batch->rows, rows, count);
    for (size_t i = 0; batch->windows.of_row && i < count; i++)
        batch->windows.of_row[i] = batch->windows.of_row[rows[i]];
}

/* A retraction may lack its time, and so may a row of a table that has no watermark. */
static void drop_timeless(const window_aggregate *op, windowed_batch *batch) {
    silt_arena *scratch = op->context->scratch;
    const uint8_t *nulls = batch->rows.columns[op->spec->window.time_column].nulls;
    const size_t total = batch->rows.row_count;
    if (!nulls || !memchr(nulls, true, total))
        return;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        rows[count] = (uint32_t)i;
        count += !nulls[i];
    }
    keep_rows(scratch, batch, rows, count);
    const char *what =
        arena_printf(scratch, "rows of table \"%s\" left out of a window, because their time is NULL", op->spec->table);
    tally_add(report_tally(op->context->reporter, what, "Give every row a time, also the old row of a change."),
              total - count, NULL);
}

/* A row that read the clock just before its window closed goes to the next one: processing time is never late. */
static const int64_t *processing_times(const window_aggregate *op, const int64_t *stamped, size_t count) {
    int64_t earliest = closed_through(op) + US_PER_MS;
    int64_t *times = ARENA_ARRAY(op->context->scratch, int64_t, count);
    for (size_t i = 0; i < count; i++)
        times[i] = MAX(stamped[i], earliest);
    return times;
}

static bool drop_late(const window_aggregate *op, windowed_batch *batch, const int64_t *times, silt_error *err) {
    const size_t total = batch->rows.row_count;
    const int64_t *watermarks = batch->rows.watermarks;
    const uint32_t *windows = batch->windows.of_row;
    const int64_t closed = closed_through(op);
    size_t late = 0;
    while (late < total && batch->closes_at[windows[late]] > MAX(watermarks[late], closed))
        late++;
    if (late == total)
        return true;

    uint32_t *restrict rows = ARENA_ARRAY(op->context->scratch, uint32_t, total);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        rows[count] = (uint32_t)i;
        count += batch->closes_at[windows[i]] > MAX(watermarks[i], closed);
    }
    int64_t watermark = MAX(watermarks[late], closed);
    TRY(operator_count_late(op->context, op->spec->table, "left out", total - count, times[late], watermark, err));
    keep_rows(op->context->scratch, batch, rows, count);
    return true;
}

/* Without a key of the user's, one look-up serves all rows of a window. */
static const state_ref *find_window_groups(const window_aggregate *op, const windowed_batch *batch) {
    silt_arena *scratch = op->context->scratch;
    const window_list *windows = &batch->windows;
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

static const state_ref *find_keyed_groups(const window_aggregate *op, const windowed_batch *batch) {
    silt_arena *scratch = op->context->scratch;
    const silt_column_list key = op->spec->key;
    const size_t count = batch->rows.row_count;
    silt_column *keys = ARENA_ARRAY(scratch, silt_column, key.count + 1);
    for (int c = 0; c < key.count; c++)
        keys[c] = batch->rows.columns[key.items[c]];
    keys[key.count] = (silt_column){.type = &type_bigint,
                                    .i64 = windows_spread(scratch, &batch->windows, batch->windows.ends, count)};
    return groups_upsert(&op->groups, keys, count);
}

static bool accumulate(const window_aggregate *op, const windowed_batch *batch, silt_error *err) {
    silt_arena *scratch = op->context->scratch;
    const state_ref *entries = op->spec->key.count ? find_keyed_groups(op, batch) : find_window_groups(op, batch);
    group_batch groups = aggregator_groups(op->groups.aggregator, entries, batch->rows.row_count, scratch);

    uint32_t *firsts = NULL;
    size_t new_count = groups_mark(&op->groups, &groups, &firsts);
    int64_t *due_us = ARENA_ARRAY(scratch, int64_t, new_count);
    for (size_t i = 0; i < new_count; i++)
        due_us[i] = batch->closes_at[batch->windows.of_row[firsts[i]]];
    agenda_add(&op->agenda, &batch->rows, entries, firsts, due_us, new_count);
    return aggregator_update(op->groups.aggregator, &groups, &batch->rows, scratch, err);
}

static bool window_aggregate_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    const window_aggregate *op = self;
    const window_shape *shape = &op->spec->window;
    silt_arena *scratch = op->context->scratch;
    windowed_batch batch = {.rows = *changes};
    drop_timeless(op, &batch);

    const size_t count = batch.rows.row_count;
    const int64_t *times = times_in_us(scratch, &batch.rows.columns[shape->time_column], count);
    if (shape->is_processing_time)
        times = processing_times(op, times, count);
    batch.windows = windows_find(scratch, shape, times, count);
    batch.closes_at = ARENA_ARRAY(scratch, int64_t, batch.windows.count);
    for (size_t w = 0; w < batch.windows.count; w++)
        batch.closes_at[w] = agenda_tick(window_closes_at(shape, batch.windows.ends[w])) * US_PER_MS;
    if (!shape->is_processing_time && batch.rows.watermarks)
        TRY(drop_late(op, &batch, times, err));
    return batch.rows.row_count == 0 || accumulate(op, &batch, err);
}

static bool window_aggregate_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    window_aggregate *op = self;
    int64_t now = progress->watermark;
    if (op->spec->window.is_processing_time && now != WATERMARK_END)
        now = progress->clock_us - US_PER_MS; /* The last millisecond has to be over. */
    if (now > closed_through(op))
        *HEAP_WRITE(op->context->heap, int64_t, op->closed_through) = now;
    op->watermark = progress->watermark;
    op->is_closing = true;
    return true;
}

static void remove_groups(const window_aggregate *op, const state_ref *entries, size_t count) {
    group_batch groups = aggregator_groups(op->groups.aggregator, entries, count, op->context->scratch);
    aggregator_release(op->groups.aggregator, groups.records, count);
    for (size_t i = 0; i < count; i++)
        groups_remove(&op->groups, entries[i]);
}

static bool window_aggregate_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    window_aggregate *op = self;
    const operator_context *context = op->context;
    if (!op->is_closing)
        return true;
    due_entries due = agenda_take(&op->agenda, closed_through(op), flow);
    op->is_closing = *flow == FLOW_MORE;
    if (due.count == 0)
        return true;
    const size_t taken_count = due.count;
    const state_ref *taken = arena_copy(context->scratch, due.entries, taken_count * sizeof(state_ref));

    const silt_column *keys = NULL;
    TRY(groups_emit_due(&op->groups, &due, op->spec->key.count, out, &keys, err));
    int first = context->output.count - WINDOW_COLUMN_COUNT;
    window_columns(context->scratch, &op->spec->window, keys[op->spec->key.count].i64, due.count,
                   context->output.fields + first, out->columns + first);
    for (size_t i = 0; op->spec->window.is_processing_time && i < due.count; i++)
        due.due_us[i] = due_after(op->watermark);
    operator_label_due(context, out, due.due_us, due.arrivals);
    remove_groups(op, taken, taken_count);
    return true;
}

const operator_type window_aggregate_operator = {
    .name = "WindowAggregate",
    .open = window_aggregate_open,
    .push = window_aggregate_push,
    .advance = window_aggregate_advance,
    .pull = window_aggregate_pull,
};
