/* Rows wait in one sorted list. Those at its head that the watermark has reached are `released`, and go out at the end
 * of the step. The count is brought up to date only when a row comes that is behind its watermark. */
#include "operator/fold.h"
#include "operator/sort.h"

typedef struct {
    int64_t time_us, due_us;
    uint64_t arrival; /* Only where it is the order of rows that are due together. */
    char row[];       /* Its owner's first byte is its kind. */
} waiting_row;

typedef struct {
    state_list rows;
    uint64_t released;
    int64_t watermark;     /* The one that `released` is up to date with. */
    int64_t released_time; /* Of the last row that was released. */
} sort_state;

typedef struct {
    const sort_spec *spec;
    const operator_context *context;
    row_layout layout;
    sort_order order;
    list_shape shape;
    state_ref state;
    bool is_emitting;
    int64_t watermark;
} time_sort;

static bool time_sort_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    time_sort *op = ARENA_NEW(context->arena, time_sort);
    op->spec = spec;
    op->context = context;
    op->layout = row_layout_all(context->arena, context->output.fields, context->output.count);
    op->order = sort_order_of(context->heap, &op->layout, op->spec->order);
    op->shape = list_shape_of(context->heap, sizeof(waiting_row) + op->layout.size);
    op->state = heap_alloc(context->heap, sizeof(sort_state));
    *HEAP_WRITE(context->heap, sort_state, op->state) =
        (sort_state){.watermark = WATERMARK_NONE, .released_time = WATERMARK_NONE};
    *self = op;
    return true;
}

static const waiting_row *waiting_at(const time_sort *op, const sort_state *state, uint64_t position) {
    return list_read(&op->shape, &state->rows, position);
}

static void release_through(const time_sort *op, sort_state *state, int64_t watermark) {
    if (watermark <= state->watermark)
        return;
    state->watermark = watermark;
    state->released = list_count_up_to(&op->shape, &state->rows, watermark);
    if (state->released)
        state->released_time = waiting_at(op, state, state->released - 1)->time_us;
}

static waiting_row *hold(const time_sort *op, sort_state *state, const char *row, int64_t time_us, int64_t due_us) {
    uint64_t position = state->rows.count;
    if (position && sort_compare(&op->order, waiting_at(op, state, position - 1)->row, row) > 0) {
        position = op->spec->order.count == 1
                       ? list_count_up_to(&op->shape, &state->rows, time_us)
                       : sort_count_through(&op->order, &op->shape, &state->rows, sizeof(waiting_row), row);
    }
    waiting_row *item = list_insert(&op->shape, &state->rows, position);
    *item = (waiting_row){time_us, due_us};
    copy_words(item->row, row, op->layout.size);
    row_keep(op->context->heap, &op->layout, item->row);
    return item;
}

static bool hold_change(const time_sort *op, sort_state *state, const silt_batch *changes, size_t i, const char *row,
                        silt_error *err) {
    const late_policy late = op->spec->late;
    const int time_column = op->spec->order.items[0].column;
    const int64_t time_us = row_i64(&op->layout, row, time_column);
    const int64_t watermark = MAX(changes->watermarks[i], state->watermark);
    if (time_us <= policy_final_through(late, watermark)) {
        operator_note_late(op->context, op->spec->table, policy_fate(late), changes, i, time_us, watermark);
        return operator_count_late(op->context, op->spec->table, policy_fate(late), 1, time_us, watermark, err);
    }
    waiting_row *item = hold(op, state, row, time_us, MAX(time_us, due_after(watermark)));
    item->row[0] = row_kind_retracts(batch_kind(changes, i)) ? ROW_DELETE : ROW_INSERT;
    item->arrival = changes->places && op->spec->order.count == 1 ? changes->places[i].arrival : 0;
    state->released += time_us <= state->watermark;
    return true;
}

static bool time_sort_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    const time_sort *op = self;
    sort_state *state = HEAP_WRITE(op->context->heap, sort_state, op->state);
    char *rows = arena_alloc(op->context->scratch, changes->row_count * op->layout.size);
    rows_encode(&op->layout, changes->columns, changes->row_count, rows, op->layout.size);
    for (size_t i = 0; i < changes->row_count; i++) {
        const char *row = rows + i * op->layout.size;
        if (op->spec->late.corrects) {
            TRY(hold_change(op, state, changes, i, row, err));
            continue;
        }
        int64_t time_us = row_i64(&op->layout, row, op->spec->order.items[0].column);
        int64_t watermark = WATERMARK_NONE;
        if (!op->spec->is_processing_time)
            watermark = MAX(changes->watermarks[i], state->watermark);
        if (time_us <= watermark)
            release_through(op, state, watermark);
        if (time_us > state->released_time) {
            hold(op, state, row, time_us, MAX(time_us, due_after(watermark)));
            continue;
        }
        operator_note_late(op->context, op->spec->table, "left out", changes, i, time_us, watermark);
        TRY(operator_count_late(op->context, op->spec->table, "left out", 1, time_us, watermark, err));
    }
    return true;
}

static bool time_sort_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    time_sort *op = self;
    sort_state *state = HEAP_WRITE(op->context->heap, sort_state, op->state);
    if (op->spec->is_processing_time)
        state->released = state->rows.count;
    else
        release_through(op, state, progress->watermark);
    op->watermark = progress->watermark;
    op->is_emitting = true;
    return true;
}

static bool time_sort_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    time_sort *op = self;
    const operator_context *context = op->context;
    sort_state *state = HEAP_WRITE(context->heap, sort_state, op->state);
    op->is_emitting &= state->released > 0;
    if (!op->is_emitting)
        return true;

    const size_t count = MIN(state->released, context->batch_rows);
    const char **rows = ARENA_ARRAY(context->scratch, const char *, count);
    int64_t *due_us = ARENA_ARRAY(context->scratch, int64_t, count);
    uint64_t *arrivals = ARENA_ARRAY(context->scratch, uint64_t, count);
    uint8_t *kinds = arena_alloc(context->scratch, count);
    for (size_t i = 0; i < count; i++) {
        const waiting_row *item = waiting_at(op, state, i);
        arrivals[i] = item->arrival;
        kinds[i] = (uint8_t)item->row[0];
        rows[i] = item->row;
        due_us[i] = op->spec->is_processing_time ? due_after(op->watermark) : item->due_us;
        row_release(context->heap, &op->layout, item->row);
    }
    *out = batch_new(context->scratch, op->layout.column_count, count);
    rows_decode(context->heap, &op->layout, rows, count, context->scratch, out->columns);
    out->kinds = memchr(kinds, ROW_DELETE, count) ? kinds : NULL;
    operator_label_due(context, out, due_us, arrivals);
    list_erase(&op->shape, &state->rows, 0, count);
    state->released -= count;
    *flow = FLOW_MORE;
    return true;
}

static operator_waiting time_sort_waiting(void *self) {
    const time_sort *op = self;
    const sort_state *state = HEAP_READ(op->context->heap, sort_state, op->state);
    uint64_t held = state->rows.count - state->released;
    return (operator_waiting){held, held ? waiting_at(op, state, state->released)->due_us : WATERMARK_END};
}

const operator_type time_sort_operator = {
    .name = "TimeSort",
    .open = time_sort_open,
    .push = time_sort_push,
    .advance = time_sort_advance,
    .pull = time_sort_pull,
    .waiting = time_sort_waiting,
};
