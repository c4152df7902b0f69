/* Each row is stored, and looks for its partners among the other side's rows. A row of an outer side that has found
 * none waits until its interval has passed, and is padded if none has found it by then.
 *
 * Which pairs there are follows from the rows' times and own watermarks alone, so the inputs need no order. */
#include "base/clock.h"
#include "operator/time_pairs.h"
#include "operator/waiting.h"

typedef struct {
    time_pairs join;
    state_ref clock; /* int64_t: in processing time, the time of the last step. */

    side_rows pushed;
    const state_ref *refs; /* Of the pushed rows. NULL once they are joined. */
    int64_t now_us;        /* What is being released up to. WATERMARK_NONE if nothing is. */
} interval_join;

static bool interval_open(const void *untyped, operator_context *context, void **state, silt_error *err) {
    (void)err;
    const time_join_spec *spec = untyped;
    interval_join *self = ARENA_NEW(context->arena, interval_join);
    self->join = time_pairs_open(spec, context, spec->clock == JOIN_IN_EVENT_TIME);
    self->clock = heap_alloc_zeroed(context->heap, sizeof(int64_t));
    self->now_us = WATERMARK_NONE;
    *state = self;
    return true;
}

/* A late row is left out if even its last partner has expired. Otherwise it joins the ones that have not. */
static bool judge_lateness(const time_pairs *join, int side, silt_batch *rows, silt_error *err) {
    const time_join_side *own = &join->spec->sides[side];
    const silt_column *time = &rows->columns[own->time_column];
    bool has_late_rows = false;
    for (size_t i = 0; i < rows->row_count; i++)
        has_late_rows |= time->i64[i] < rows->watermarks[i];
    if (!has_late_rows)
        return true;

    static const char *const fates[] = {"joined only to the rows whose intervals had not passed", "left out"};
    uint32_t *kept = ARENA_ARRAY(join->context->scratch, uint32_t, rows->row_count);
    size_t kept_count = 0;
    size_t counts[2] = {0};
    size_t firsts[2] = {0};
    for (uint32_t i = 0; i < rows->row_count; i++) {
        bool is_late = !column_is_null(time, i) && time->i64[i] < rows->watermarks[i];
        bool is_left_out =
            is_late && side_expiry(&join->spec->sides[!side], time->i64[i] + own->reach_us) < rows->watermarks[i];
        if (is_late && counts[is_left_out]++ == 0)
            firsts[is_left_out] = i;
        if (is_late)
            operator_note_late(join->context, own->table, fates[is_left_out], rows, i, time->i64[i],
                               rows->watermarks[i]);
        kept[kept_count] = i;
        kept_count += !is_left_out;
    }
    for (int fate = 0; fate < 2; fate++) {
        TRY(operator_count_late(join->context, own->table, fates[fate], counts[fate], time->i64[firsts[fate]],
                                rows->watermarks[firsts[fate]], err));
    }
    *rows = batch_filter(join->context->scratch, rows, NULL, kept, kept_count);
    return true;
}

/* A row without a time is filed under the present. So is one whose processing time was read before the last step. */
static const int64_t *row_times(const interval_join *self, const silt_batch *rows, const silt_column *time) {
    const time_join_clock clock = self->join.spec->clock;
    if (!time->nulls && clock != JOIN_IN_PROCESSING_TIME)
        return time->i64;
    const int64_t last_step_us = *HEAP_READ(self->join.context->heap, int64_t, self->clock);
    int64_t *times = ARENA_ARRAY(self->join.context->scratch, int64_t, rows->row_count);
    for (size_t i = 0; i < rows->row_count; i++) {
        bool has_watermark = clock == JOIN_IN_EVENT_TIME && rows->watermarks[i] != WATERMARK_NONE;
        times[i] = !column_is_null(time, i) ? time->i64[i] : has_watermark ? rows->watermarks[i] : 0;
        if (clock == JOIN_IN_PROCESSING_TIME)
            times[i] = MAX(times[i], last_step_us);
    }
    return times;
}

static bool interval_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    interval_join *self = state;
    const time_pairs *join = &self->join;
    silt_batch rows = *changes;
    if (join->spec->clock == JOIN_IN_EVENT_TIME)
        TRY(judge_lateness(join, input, &rows, err));
    const silt_column *time = &rows.columns[join->spec->sides[input].time_column];
    self->pushed =
        side_rows_of(join, input, side_columns(join, input, &rows), row_times(self, &rows, time), time->nulls);
    self->refs = time_pairs_store(join, &self->pushed);
    time_pairs_search(join, &self->pushed);
    return true;
}

static bool interval_advance(void *state, const operator_progress *progress, silt_error *err) {
    (void)err;
    interval_join *self = state;
    self->now_us = progress->watermark;
    if (self->join.spec->clock == JOIN_IN_PROCESSING_TIME && progress->watermark != WATERMARK_END) {
        int64_t *clock = HEAP_WRITE(self->join.context->heap, int64_t, self->clock);
        *clock = MAX(*clock, floor_divide(progress->clock_us, US_PER_MS) * US_PER_MS);
        self->now_us = *clock;
    }
    return true;
}

static int64_t interval_hold_back(const void *state, int64_t watermark) {
    const time_join_spec *spec = ((const interval_join *)state)->join.spec;
    return watermark == WATERMARK_NONE || watermark == WATERMARK_END ? watermark : watermark - spec->hold_us;
}

static void hold_labels_back(const interval_join *self, silt_batch *out) {
    for (size_t i = 0; out->watermarks && i < out->row_count; i++)
        out->watermarks[i] = interval_hold_back(self, out->watermarks[i]);
}

/* A pair is as late as the later of its rows, whichever of them happened to be pushed first. */
static void label_pairs(const interval_join *self, const found_pairs *found, silt_batch *out) {
    const operator_context *context = self->join.context;
    const stored_side *other = &self->join.sides[!self->pushed.side];
    if (!context->emits_watermarks)
        return;
    batch_follow(context->scratch, out, &self->pushed.batch, found->pairs.causes);
    for (size_t i = 0; other->watermark_offset && i < out->row_count; i++)
        out->watermarks[i] = MAX(out->watermarks[i], stored_watermark(other, found->items[found->pairs.partners[i]]));
    hold_labels_back(self, out);
}

static void wait_to_pad(const interval_join *self) {
    const side_rows *rows = &self->pushed;
    const time_join_side *side = &self->join.spec->sides[rows->side];
    int64_t *due_us = ARENA_ARRAY(self->join.context->scratch, int64_t, rows->batch.row_count);
    const bool can_be_late = self->join.spec->clock == JOIN_IN_EVENT_TIME;
    for (size_t i = 0; i < rows->batch.row_count; i++) {
        due_us[i] = side_expiry(side, rows->times[i]) + 1;
        /* A row that has expired already is padded once all the rows of its own watermark have come. */
        if (UNLIKELY(can_be_late && due_us[i] <= rows->batch.watermarks[i])) {
            due_us[i] = rows->batch.watermarks[i] + 1;
            slabs_keep(&self->join.sides[rows->side].slabs, rows->times[i], rows->batch.watermarks[i]);
        }
    }
    time_pairs_wait(&self->join, rows, self->refs, due_us);
}

static bool pull_pairs(interval_join *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    found_pairs found = {0};
    if (!slab_search_is_done(&self->pushed.search))
        TRY(time_pairs_next(&self->join, &self->pushed, &found, err));
    if (found.pairs.count > 0) {
        *out = found.joined;
        label_pairs(self, &found, out);
    }
    if (!slab_search_is_done(&self->pushed.search)) {
        *flow = FLOW_MORE;
        return true;
    }
    if (join_pads(self->join.spec->kind, self->pushed.side))
        wait_to_pad(self);
    self->refs = NULL;
    return true;
}

/* Returns whether any rows were due. */
static bool pull_padded(const interval_join *self, int side, int64_t millisecond, silt_batch *out) {
    due_rows due = time_pairs_take(&self->join, side, millisecond);
    if (due.count == 0)
        return due.taken > 0;
    *out = time_pairs_pad(&self->join, side, &due);
    if (self->join.spec->clock == JOIN_IN_EVENT_TIME)
        hold_labels_back(self, out);
    return true;
}

/* Returns whether there is more to do. */
static bool release(const interval_join *self, silt_batch *out) {
    const int64_t millisecond = floor_divide(self->now_us, US_PER_MS);
    for (int side = 0; side < 2; side++) {
        if (pull_padded(self, side, millisecond, out))
            return true;
    }
    for (int side = 0; side < 2 && self->now_us != WATERMARK_END; side++) {
        const time_join_side *spec = &self->join.spec->sides[side];
        int64_t expired_before = millisecond * US_PER_MS - side_expiry(spec, 0);
        if (!spec->never_expires)
            slabs_drop_before(&self->join.sides[side].slabs, expired_before, millisecond * US_PER_MS);
    }
    return false;
}

static bool interval_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    interval_join *self = state;
    if (self->refs)
        return pull_pairs(self, out, flow, err);
    if (self->now_us != WATERMARK_NONE && release(self, out))
        *flow = FLOW_MORE;
    else
        self->now_us = WATERMARK_NONE;
    return true;
}

static operator_waiting interval_waiting(void *self) {
    const stored_side *sides = ((interval_join *)self)->join.sides;
    return waiting_in_both(waiting_in_timers(&sides[0].waiting, 1), waiting_in_timers(&sides[1].waiting, 1));
}

const operator_type interval_join_operator = {
    .name = "IntervalJoin",
    .open = interval_open,
    .push = interval_push,
    .advance = interval_advance,
    .pull = interval_pull,
    .hold_back = interval_hold_back,
    .waiting = interval_waiting,
};
