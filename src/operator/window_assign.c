#include "operator/window_time.h"

typedef struct {
    const window_shape *shape;
    const operator_context *context;
    silt_batch input;
    window_fanout fanout;
} window_assign;

static bool window_assign_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    window_assign *op = ARENA_NEW(context->arena, window_assign);
    *op = (window_assign){.shape = spec, .context = context};
    *self = op;
    return true;
}

static bool window_assign_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    window_assign *op = self;
    silt_arena *scratch = op->context->scratch;
    const size_t count = changes->row_count;
    const int64_t *times = times_in_us(scratch, &changes->columns[op->shape->time_column], count);
    op->input = *changes;
    op->fanout = (window_fanout){.firsts = windows_find(scratch, op->shape, times, count), .row_count = count};
    if (!window_is_single(op->shape))
        op->fanout.lasts = windows_find_last(scratch, op->shape, times, count);
    return true;
}

static bool window_assign_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    window_assign *op = self;
    silt_arena *scratch = op->context->scratch;
    silt_batch rows = op->input;
    window_list windows = op->fanout.firsts;
    if (op->fanout.lasts) {
        window_pairs pairs = window_fanout_next(&op->fanout, op->shape, op->context, flow);
        rows = batch_gather(scratch, &rows, pairs.rows, pairs.count);
        windows = windows_ending(scratch, op->shape, pairs.ends, pairs.count);
    }
    silt_column of_windows[WINDOW_COLUMN_COUNT];
    window_columns(scratch, op->shape, NULL, windows.ends, windows.count,
                   op->context->output.fields + rows.column_count, of_windows);

    *out = batch_new(scratch, rows.column_count + WINDOW_COLUMN_COUNT, rows.row_count);
    memcpy(out->columns, rows.columns, sizeof(silt_column) * (size_t)rows.column_count);
    for (int c = 0; c < WINDOW_COLUMN_COUNT; c++) {
        silt_column *column = &out->columns[rows.column_count + c];
        *column = column_gather(scratch, &of_windows[c], windows.of_row, rows.row_count);
        column->nulls = rows.columns[op->shape->time_column].nulls;
    }
    out->kinds = rows.kinds;
    batch_follow(scratch, out, &rows, NULL);
    return true;
}

const operator_type window_assign_operator = {
    .name = "WindowAssign",
    .is_stateless = true,
    .open = window_assign_open,
    .push = window_assign_push,
    .pull = window_assign_pull,
};
