#include "operator/window_time.h"

typedef struct {
    const window_shape *shape;
    const operator_context *context;
    silt_batch input;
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
    ((window_assign *)self)->input = *changes;
    return true;
}

static bool window_assign_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow, (void)err;
    window_assign *op = self;
    silt_arena *scratch = op->context->scratch;
    const silt_batch *input = &op->input;
    const size_t count = input->row_count;

    const silt_column *time = &input->columns[op->shape->time_column];
    window_list windows = windows_find(scratch, op->shape, times_in_us(scratch, time, count), count);
    silt_column of_windows[WINDOW_COLUMN_COUNT];
    window_columns(scratch, op->shape, windows.ends, windows.count, op->context->output.fields + input->column_count,
                   of_windows);

    *out = batch_new(scratch, input->column_count + WINDOW_COLUMN_COUNT, count);
    memcpy(out->columns, input->columns, sizeof(silt_column) * (size_t)input->column_count);
    for (int c = 0; c < WINDOW_COLUMN_COUNT; c++) {
        silt_column *column = &out->columns[input->column_count + c];
        *column = column_gather(scratch, &of_windows[c], windows.of_row, count);
        column->nulls = time->nulls;
    }
    out->kinds = input->kinds;
    batch_follow(scratch, out, input, NULL);
    return true;
}

const operator_type window_assign_operator = {
    .name = "WindowAssign",
    .is_stateless = true,
    .open = window_assign_open,
    .push = window_assign_push,
    .pull = window_assign_pull,
};
