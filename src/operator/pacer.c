#include "operator/pacer.h"

#include "base/clock.h"
#include "operator/fold.h"
#include "operator/window_time.h"

/* What comes next for the row at the cursor. */
typedef enum { PACE_TIMELY_ROWS, PACE_CATCH_UP, PACE_LATE_ROW, PACE_SETTLE } pace_stage;

typedef struct {
    const pacer_spec *spec;
    operator_context *context;
    void *inner;
    state_ref reached;  /* An int64_t: the furthest that the inner operator has been advanced. */
    state_ref given;    /* A uint64_t: counts the changes, when folding. */
    silt_arena scratch; /* For an inner push or advance that is made during a pull, and so must outlast it. */

    silt_batch input;
    const bool *is_late;
    size_t cursor;
    pace_stage stage;
    bool is_busy;     /* The inner operator has more to give. */
    bool is_revising; /* What it gives is owed to the row before the cursor. */
} row_pacer;

static bool pacer_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    const pacer_spec *spec = untyped;
    row_pacer *op = ARENA_NEW(context->arena, row_pacer);
    *op = (row_pacer){.spec = spec, .context = context, .reached = heap_alloc_zeroed(context->heap, sizeof(int64_t))};
    *HEAP_WRITE(context->heap, int64_t, op->reached) = WATERMARK_NONE;
    op->given = heap_alloc_zeroed(context->heap, sizeof(uint64_t));
    arena_defer(context->arena, arena_free_untyped, &op->scratch);
    *self = op;
    return spec->type->open(spec->spec, context, &op->inner, err);
}

static int64_t reached_us(const row_pacer *op) {
    return *HEAP_READ(op->context->heap, int64_t, op->reached);
}

static int64_t pacer_hold_back(const void *self, int64_t watermark) {
    const row_pacer *op = self;
    return op->spec->type->hold_back ? op->spec->type->hold_back(op->inner, watermark) : watermark;
}

/* The watermark from which each row may revise a result. */
static const int64_t *due_times(const row_pacer *op, const silt_batch *rows) {
    const pacer_spec *spec = op->spec;
    silt_arena *scratch = op->context->scratch;
    const size_t count = rows->row_count;
    const int64_t *times = times_in_us(scratch, &rows->columns[spec->time_column], count);
    if (spec->rule == PACE_BY_TIME)
        return times;
    if (spec->rule == PACE_BY_WINDOW && spec->window->kind == WINDOW_SESSION) {
        /* A session closes a millisecond before the last time that extends it. */
        int64_t *due_us = ARENA_ARRAY(scratch, int64_t, count);
        for (size_t i = 0; i < count; i++)
            due_us[i] = (floor_divide(times[i], US_PER_MS) - 1) * US_PER_MS;
        return due_us;
    }
    const window_list windows = spec->rule == PACE_BY_WINDOW ? windows_find(scratch, spec->window, times, count)
                                                             : windows_ending(scratch, spec->window, times, count);
    for (size_t w = 0; w < windows.count; w++)
        windows.ends[w] = window_closes_at(spec->window, windows.ends[w]);
    return windows_spread(scratch, &windows, windows.ends, count);
}

static const bool *find_late_rows(const row_pacer *op, const silt_batch *rows) {
    bool *is_late = memset(arena_alloc(op->context->scratch, rows->row_count), true, rows->row_count);
    if (op->spec->rule == PACE_ALL_ROWS)
        return is_late;
    const int64_t *due_us = due_times(op, rows);
    const int64_t reached = reached_us(op);
    for (size_t i = 0; i < rows->row_count; i++)
        is_late[i] = due_us[i] <= pacer_hold_back(op, MAX(rows->watermarks[i], reached));
    return is_late;
}

static bool pacer_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    row_pacer *op = self;
    op->cursor = 0;
    op->is_revising = false;
    op->is_busy = !op->context->emits_places || op->spec->folds;
    op->input = op->is_busy ? (silt_batch){0} : *changes;
    if (op->is_busy)
        return op->spec->type->push(op->inner, input, changes, err);
    op->is_late = find_late_rows(op, changes);
    return true;
}

static bool advance_inner(row_pacer *op, operator_progress progress, silt_error *err) {
    if (progress.watermark > reached_us(op))
        *HEAP_WRITE(op->context->heap, int64_t, op->reached) = progress.watermark;
    progress.watermark = reached_us(op);
    op->is_busy = true;
    return op->spec->type->advance(op->inner, &progress, err);
}

static bool pacer_advance(void *self, const operator_progress *progress, silt_error *err) {
    row_pacer *op = self;
    op->is_revising = false;
    return advance_inner(op, *progress, err);
}

static bool push_rows(row_pacer *op, size_t count, silt_error *err) {
    silt_batch *rows = ARENA_NEW(&op->scratch, silt_batch);
    *rows = batch_slice(&op->scratch, &op->input, op->cursor, count);
    op->cursor += count;
    op->is_busy = true;
    return op->spec->type->push(op->inner, 0, rows, err);
}

static bool take_stage(row_pacer *op, silt_error *err) {
    const pace_stage stage = op->stage;
    op->stage = stage == PACE_SETTLE ? PACE_TIMELY_ROWS : stage + 1;
    op->is_revising = stage >= PACE_LATE_ROW;
    size_t end = op->cursor;
    switch (stage) {
    case PACE_TIMELY_ROWS:
        while (end < op->input.row_count && !op->is_late[end])
            end++;
        op->stage = end < op->input.row_count ? PACE_CATCH_UP : PACE_TIMELY_ROWS;
        return end == op->cursor || push_rows(op, end - op->cursor, err);
    case PACE_CATCH_UP:
        return op->input.watermarks[op->cursor] <= reached_us(op) ||
               advance_inner(op, (operator_progress){.watermark = op->input.watermarks[op->cursor]}, err);
    case PACE_LATE_ROW:
        return push_rows(op, 1, err);
    default:
        return advance_inner(op, (operator_progress){.watermark = WATERMARK_NONE}, err);
    }
}

static bool has_stages_left(const row_pacer *op) {
    return op->cursor < op->input.row_count || op->stage == PACE_SETTLE;
}

static bool keep_busy(row_pacer *op, silt_error *err) {
    silt_arena *scratch = op->context->scratch;
    bool is_sound = true;
    arena_reset(&op->scratch);
    op->context->scratch = &op->scratch;
    while (is_sound && !op->is_busy && has_stages_left(op))
        is_sound = take_stage(op, err);
    op->context->scratch = scratch;
    return is_sound;
}

static void label_as_given(const row_pacer *op, silt_batch *out) {
    int64_t *due_us = ARENA_ARRAY(op->context->scratch, int64_t, out->row_count);
    uint64_t *turns = ARENA_ARRAY(op->context->scratch, uint64_t, out->row_count);
    uint64_t *given = HEAP_WRITE(op->context->heap, uint64_t, op->given);
    const int64_t now_us = due_after(pacer_hold_back(op, reached_us(op)));
    for (size_t i = 0; i < out->row_count; i++) {
        due_us[i] = now_us;
        turns[i] = ++*given;
    }
    operator_label_due(op->context, out, due_us, turns);
}

static bool pacer_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    row_pacer *op = self;
    TRY(op->is_busy || keep_busy(op, err));
    if (op->is_busy)
        TRY(op->spec->type->pull(op->inner, out, flow, err));
    op->is_busy = *flow == FLOW_MORE;
    if (op->is_revising && out->row_count) {
        uint32_t *causes = ARENA_ARRAY(op->context->scratch, uint32_t, out->row_count);
        for (size_t i = 0; i < out->row_count; i++)
            causes[i] = (uint32_t)op->cursor - 1;
        batch_follow(op->context->scratch, out, &op->input, causes);
    }
    if (op->spec->folds && op->context->emits_places && out->row_count)
        label_as_given(op, out);
    if (has_stages_left(op))
        *flow = FLOW_MORE;
    return true;
}

static operator_waiting pacer_waiting(void *self) {
    const row_pacer *op = self;
    return op->spec->type->waiting(op->inner);
}

const operator_type pacer_operator = {
    .name = "Pacer",
    .open = pacer_open,
    .push = pacer_push,
    .advance = pacer_advance,
    .pull = pacer_pull,
    .hold_back = pacer_hold_back,
    .waiting = pacer_waiting,
};
