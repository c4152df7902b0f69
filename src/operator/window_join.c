/* Rows are stored under the time at which their window closes. The left ones then look for their partners, a batch at a
 * time, and after them the right ones that none has found are padded. */
#include "base/clock.h"
#include "operator/time_pairs.h"
#include "operator/waiting.h"

typedef struct {
    time_pairs join;
    int64_t watermark; /* What is being released up to. WATERMARK_NONE if nothing is. */

    silt_arena due_arena; /* Holds `due` from one pull to the next. */
    side_rows due;        /* Left rows that are being joined. */
    bool has_due;
    size_t settled;
} window_join;

static bool window_open(const void *spec, operator_context *context, void **state, silt_error *err) {
    (void)err;
    window_join *self = ARENA_NEW(context->arena, window_join);
    self->join = time_pairs_open(spec, context, false);
    self->watermark = WATERMARK_NONE;
    arena_defer(context->arena, arena_free_untyped, &self->due_arena);
    *state = self;
    return true;
}

static bool leave_out_late(const time_pairs *join, int side, silt_batch *rows, int64_t *closes, silt_error *err) {
    uint32_t *kept = ARENA_ARRAY(join->context->scratch, uint32_t, rows->row_count);
    size_t count = 0;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        kept[count] = i;
        count += closes[i] > rows->watermarks[i];
    }
    if (count == rows->row_count)
        return true;
    for (size_t i = 0; i < rows->row_count; i++) {
        if (closes[i] <= rows->watermarks[i])
            operator_note_late(join->context, join->spec->sides[side].table, "left out", rows, i, closes[i],
                               rows->watermarks[i]);
    }
    size_t first = 0;
    while (first < count && kept[first] == first)
        first++;
    TRY(operator_count_late(join->context, join->spec->sides[side].table, "left out", rows->row_count - count,
                            closes[first], rows->watermarks[first], err));
    for (size_t i = 0; i < count; i++)
        closes[i] = closes[kept[i]];
    *rows = batch_gather(join->context->scratch, rows, kept, count);
    return true;
}

static bool window_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    const time_pairs *join = &((window_join *)state)->join;
    const int64_t *ends = changes->columns[join->spec->sides[input].time_column].i64;
    int64_t *closes = time_pairs_closing_times(join, ends, changes->row_count);
    silt_batch stored = side_columns(join, input, changes);
    if (join->spec->clock == JOIN_IN_EVENT_TIME)
        TRY(leave_out_late(join, input, &stored, closes, err));
    side_rows rows = side_rows_of(join, input, stored, closes, NULL);
    const state_ref *refs = time_pairs_store(join, &rows);
    if (input == JOIN_LEFT_SIDE || join_pads(join->spec->kind, input))
        time_pairs_wait(join, &rows, refs, closes);
    return true;
}

static bool window_advance(void *state, const operator_progress *progress, silt_error *err) {
    (void)err;
    ((window_join *)state)->watermark = progress->watermark;
    return true;
}

/* The rows may take several pulls, so they are made in an arena that outlasts those, and borrow nothing. */
static void start_joining(window_join *self, const due_rows *due) {
    operator_context lasting = *self->join.context;
    time_pairs join = self->join;
    arena_reset(&self->due_arena);
    lasting.scratch = &self->due_arena;
    join.context = &lasting;

    silt_batch rows = time_pairs_decode(&join, JOIN_LEFT_SIDE, due->items, due->count);
    for (int c = 0; c < rows.column_count; c++)
        column_own_text(lasting.scratch, &rows.columns[c], rows.row_count);
    operator_label_due(&lasting, &rows, due->due_us, due->arrivals);
    int64_t *times = ARENA_ARRAY(lasting.scratch, int64_t, due->count);
    for (size_t i = 0; i < due->count; i++)
        times[i] = due->items[i]->time;
    self->due = side_rows_of(&join, JOIN_LEFT_SIDE, rows, times, NULL);
    time_pairs_search(&join, &self->due);
    self->settled = 0;
    self->has_due = true;
}

static silt_batch select_due(const window_join *self, bool are_matched) {
    const operator_context *context = self->join.context;
    silt_batch rows = self->due.batch;
    uint32_t *selected = ARENA_ARRAY(context->scratch, uint32_t, rows.row_count);
    size_t count = 0;
    for (uint32_t i = 0; i < rows.row_count; i++) {
        selected[count] = i;
        count += self->due.is_matched[i] == are_matched;
    }
    rows.column_count = context->output.count;
    return batch_filter(context->scratch, &rows, NULL, selected, count);
}

static bool join_due(window_join *self, silt_batch *out, silt_error *err) {
    const time_pairs *join = &self->join;
    const join_kind kind = join->spec->kind;
    found_pairs found;
    TRY(time_pairs_next(join, &self->due, &found, err));
    self->has_due = !slab_search_is_done(&self->due.search);
    if (!join_emits_pairs(kind)) {
        if (!self->has_due)
            *out = select_due(self, kind == JOIN_SEMI);
        return true;
    }
    size_t pair_count = found.pairs.count;
    if (join_pads(kind, JOIN_LEFT_SIDE))
        found.pairs =
            pairs_pad(join->context->scratch, found.pairs, &self->settled, slab_search_finished(&self->due.search));
    if (found.pairs.count == 0)
        return true;
    *out = found.pairs.count == pair_count ? found.joined : time_pairs_assemble(join, &self->due, &found);
    batch_follow(join->context->scratch, out, &self->due.batch, found.pairs.causes);
    return true;
}

/* Returns whether any rows were due, or may yet be. Where order matters, windows are finished one by one. */
static bool take_due(window_join *self, silt_batch *out) {
    const time_pairs *join = &self->join;
    const int64_t last_ms = floor_divide(self->watermark, US_PER_MS);
    const int64_t padded_ms = timers_next(&join->sides[JOIN_RIGHT_SIDE].waiting);
    const int64_t millisecond = join->context->emits_places ? MIN(last_ms, padded_ms) : last_ms;
    due_rows due = time_pairs_take(join, JOIN_LEFT_SIDE, millisecond);
    if (due.count > 0) {
        start_joining(self, &due);
        return true;
    }
    due = time_pairs_take(join, JOIN_RIGHT_SIDE, millisecond);
    if (due.count > 0)
        *out = time_pairs_pad(join, JOIN_RIGHT_SIDE, &due);
    return due.taken > 0 || millisecond < last_ms;
}

static bool window_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    window_join *self = state;
    if (self->watermark == WATERMARK_NONE)
        return true;
    if (self->has_due || take_due(self, out)) {
        *flow = FLOW_MORE;
        return !self->has_due || join_due(self, out, err);
    }
    const int64_t closed_before = floor_divide(self->watermark, US_PER_MS) * US_PER_MS;
    for (int side = 0; side < 2 && self->watermark != WATERMARK_END; side++)
        slabs_drop_before(&self->join.sides[side].slabs, closed_before, closed_before);
    self->watermark = WATERMARK_NONE;
    return true;
}

static operator_waiting window_waiting(void *self) {
    const stored_side *sides = ((window_join *)self)->join.sides;
    return waiting_in_both(waiting_in_timers(&sides[0].waiting, 1), waiting_in_timers(&sides[1].waiting, 1));
}

const operator_type window_join_operator = {
    .name = "WindowJoin",
    .inputs_commute = true,
    .open = window_open,
    .push = window_push,
    .advance = window_advance,
    .pull = window_pull,
    .waiting = window_waiting,
};
