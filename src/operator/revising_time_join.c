/* Interval and window joins where late rows correct. Rows are stored and paired as in the interval join, but stay until
 * the horizon.
 *
 * On files, the changes must be those of reading one row at a time. So a late row that may end another's being alone
 * waits for the watermark at which it was read, by when that other has been shown. Where an input updates no row
 * waits, as it could then be placed before a change that it had met. */
#include "base/clock.h"
#include "operator/labels.h"
#include "operator/recall.h"
#include "operator/slab_finder.h"
#include "operator/time_changes.h"
#include "operator/waiting.h"
#include "operator/waiting_room.h"

typedef struct {
    time_pairs join;
    time_slabs finders[2]; /* Of a side that retracts. */
    waiting_room late_rows[2];
    state_ref released_ms; /* int64_t */

    time_changes changes;
    silt_arena late_arena; /* Holds `changes` from one pull to the next, if they waited. */
    int64_t watermark;     /* What is being released up to. WATERMARK_NONE if nothing is. */
} revising_join;

static bool revising_open(const void *untyped, operator_context *context, void **state, silt_error *err) {
    (void)err;
    const time_join_spec *spec = untyped;
    revising_join *self = ARENA_NEW(context->arena, revising_join);
    self->join = time_pairs_open(spec, context, false);
    for (int side = 0; side < 2; side++) {
        const time_join_side *own = &spec->sides[side];
        if (own->retracts)
            self->finders[side] = slab_finder_open(context);
        self->late_rows[side] = room_open(context, side, own->kept, own->key, own->time_column, true, true);
    }
    self->released_ms = heap_alloc(context->heap, sizeof(int64_t));
    *HEAP_WRITE(context->heap, int64_t, self->released_ms) = INT64_MIN;
    self->watermark = WATERMARK_NONE;
    arena_defer(context->arena, arena_free_untyped, &self->late_arena);
    *state = self;
    return true;
}

static bool has_retractions(const time_join_spec *spec) {
    return spec->sides[0].retracts || spec->sides[1].retracts;
}

static int64_t released_ms(const revising_join *self) {
    return *HEAP_READ(self->join.context->heap, int64_t, self->released_ms);
}

/* The time by which each row is stored. A row without one is filed under 0. */
static const int64_t *row_times(const time_pairs *join, const silt_column *time, size_t count) {
    if (join->spec->window)
        return time_pairs_closing_times(join, time->i64, count);
    if (!time->nulls)
        return time->i64;
    int64_t *times = ARENA_ARRAY(join->context->scratch, int64_t, count);
    for (size_t i = 0; i < count; i++)
        times[i] = time->nulls[i] ? 0 : time->i64[i];
    return times;
}

/* `stored` is in the side's stored columns. */
static side_rows rows_at(const time_pairs *join, int side, const silt_batch *stored, const silt_column *time) {
    return side_rows_of(join, side, *stored, row_times(join, time, stored->row_count), time->nulls);
}

static side_rows some_rows(const time_pairs *join, int side, const silt_batch *stored, const silt_column *time,
                           const uint32_t *rows, size_t count) {
    const silt_batch batch = batch_gather(join->context->scratch, stored, rows, count);
    const silt_column times = column_gather(join->context->scratch, time, rows, count);
    return rows_at(join, side, &batch, &times);
}

static state_ref *store_rows(const revising_join *self, const time_pairs *join, const side_rows *rows) {
    state_ref *refs = time_pairs_store(join, rows);
    if (join->spec->sides[rows->side].retracts)
        slab_finder_add(&self->finders[rows->side], join, rows, refs);
    return refs;
}

/* Stores the insertions, removes what the retractions take back, and leaves out those that have no row. */
static time_changes store_changes(const revising_join *self, const time_pairs *join, int side, const silt_batch *stored,
                                  const silt_column *time) {
    silt_arena *scratch = join->context->scratch;
    const size_t count = stored->row_count;
    uint32_t *rows[2] = {ARENA_ARRAY(scratch, uint32_t, count), ARENA_ARRAY(scratch, uint32_t, count)};
    size_t counts[2] = {0};
    for (uint32_t i = 0; stored->kinds && i < count; i++) {
        const bool retracts = row_kind_retracts(stored->kinds[i]);
        rows[retracts][counts[retracts]++] = i;
    }
    if (!counts[1]) {
        time_changes changes = {rows_at(join, side, stored, time)};
        changes.refs = store_rows(self, join, &changes.rows);
        return changes;
    }
    const side_rows added = some_rows(join, side, stored, time, rows[0], counts[0]);
    const side_rows removed = some_rows(join, side, stored, time, rows[1], counts[1]);
    const state_ref *added_refs = store_rows(self, join, &added);
    bool *is_found = ARENA_ZEROS(scratch, bool, counts[1]);
    slab_finder_remove(&self->finders[side], join, &removed, is_found);

    state_ref *refs = ARENA_ARRAY(scratch, state_ref, count);
    size_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        const bool retracts = row_kind_retracts(stored->kinds[i]);
        refs[kept] = retracts ? 0 : *added_refs++;
        rows[0][kept] = i;
        kept += !retracts || *is_found++;
    }
    recall_count_unknown(join->context->reporter, count - kept);
    return (time_changes){some_rows(join, side, stored, time, rows[0], kept), refs};
}

/* `join` is the operator's, with a scratch that lasts until the changes are done. */
static void start_changes(revising_join *self, const time_pairs *join, int side, const silt_batch *stored,
                          const silt_column *time) {
    self->changes = store_changes(self, join, side, stored, time);
    self->changes.released_ms = released_ms(self);
    time_pairs_search(join, &self->changes.rows);
}

static void delay_rows(const revising_join *self, int side, const silt_batch *late) {
    const waiting_room *room = &self->late_rows[side];
    char *items = room_encode(self->join.context, room, late);
    for (size_t i = 0; i < late->row_count; i++) {
        int64_t *item = (int64_t *)(items + i * room->timers.item_size);
        item[0] = floor_divide(late->watermarks[i], US_PER_MS);
        item[1] = late->places ? (int64_t)late->places[i].arrival : 0;
    }
    timers_add(&room->timers, items, late->row_count);
}

/* Leaves in *rows those that are to be joined now. */
static bool set_late_rows_aside(const revising_join *self, int side, silt_batch *rows, silt_error *err) {
    const time_join_spec *spec = self->join.spec;
    const operator_context *context = self->join.context;
    const bool delays = !context->is_live && spec->kind != JOIN_INNER && !has_retractions(spec);
    if (spec->clock != JOIN_IN_EVENT_TIME || (!delays && spec->horizon_us == INT64_MAX))
        return true;
    const silt_column *time = &rows->columns[spec->sides[side].time_column];
    const int64_t *times = row_times(&self->join, time, rows->row_count);
    enum { NOW, LATER, NEVER, FATES };
    uint32_t *listed[FATES];
    size_t counts[FATES] = {0};
    for (int fate = 0; fate < FATES; fate++)
        listed[fate] = ARENA_ARRAY(context->scratch, uint32_t, rows->row_count);
    for (uint32_t i = 0; i < rows->row_count; i++) {
        const int64_t last_us = times[i] - (spec->window != NULL);
        int fate = NOW;
        if (UNLIKELY(last_us < rows->watermarks[i]) && !column_is_null(time, i))
            fate = (int128)last_us + spec->horizon_us < rows->watermarks[i] ? NEVER : delays ? LATER : NOW;
        listed[fate][counts[fate]++] = i;
    }
    const char *beyond = "left out, being beyond silt.late-rows.horizon";
    for (const uint32_t *row = listed[NEVER]; row < listed[NEVER] + counts[NEVER]; row++)
        operator_note_late(context, spec->sides[side].table, beyond, rows, *row, times[*row], rows->watermarks[*row]);
    if (counts[NEVER]) {
        TRY(operator_count_late(context, spec->sides[side].table, beyond, counts[NEVER], times[listed[NEVER][0]],
                                rows->watermarks[listed[NEVER][0]], err));
    }
    if (counts[LATER]) {
        const silt_batch late = batch_gather(context->scratch, rows, listed[LATER], counts[LATER]);
        delay_rows(self, side, &late);
    }
    *rows = batch_filter(context->scratch, rows, NULL, listed[NOW], counts[NOW]);
    return true;
}

static bool revising_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    revising_join *self = state;
    silt_batch rows = *changes;
    TRY(set_late_rows_aside(self, input, &rows, err));
    const silt_batch stored = side_columns(&self->join, input, &rows);
    start_changes(self, &self->join, input, &stored, &rows.columns[self->join.spec->sides[input].time_column]);
    return true;
}

static bool revising_advance(void *state, const operator_progress *progress, silt_error *err) {
    (void)err;
    ((revising_join *)state)->watermark = progress->watermark;
    return true;
}

static int64_t revising_hold_back(const void *state, int64_t watermark) {
    const time_join_spec *spec = ((const revising_join *)state)->join.spec;
    return watermark == WATERMARK_NONE || watermark == WATERMARK_END ? watermark : watermark - spec->hold_us;
}

/* Returns whether any were due. They may take several pulls, so they borrow nothing. */
static bool start_late_rows(revising_join *self, int side, int64_t millisecond) {
    const waiting_room *room = &self->late_rows[side];
    TRY(timers_next(&room->timers) <= millisecond);
    operator_context lasting = *self->join.context;
    time_pairs join = self->join;
    arena_reset(&self->late_arena);
    lasting.scratch = &self->late_arena;
    join.context = &lasting;

    const char **taken = ARENA_ARRAY(lasting.scratch, const char *, lasting.batch_rows);
    silt_batch rows = room_take(&lasting, room, millisecond, taken);
    for (int c = 0; c < rows.column_count; c++)
        column_own_text(lasting.scratch, &rows.columns[c], rows.row_count);
    operator_label_at(&lasting, &rows, millisecond * US_PER_MS + side); /* The left ones go first. */
    for (size_t i = 0; rows.places && i < rows.row_count; i++)
        rows.places[i].arrival = room_arrival(room, taken[i]);
    rows.column_count = join.sides[side].columns.count;
    start_changes(self, &join, side, &rows, &rows.columns[room->time]);
    return rows.row_count > 0;
}

static void forget_beyond_horizon(const revising_join *self, int64_t now_us) {
    const time_join_spec *spec = self->join.spec;
    for (int side = 0; side < 2 && spec->horizon_us != INT64_MAX; side++) {
        const int128 before_us = (int128)now_us - spec->horizon_us - side_expiry(&spec->sides[side], 0);
        if (spec->sides[side].never_expires || before_us < INT64_MIN / 2)
            continue;
        slabs_drop_before(&self->join.sides[side].slabs, (int64_t)before_us, now_us);
        if (spec->sides[side].retracts)
            slabs_drop_before(&self->finders[side], (int64_t)before_us, now_us);
    }
}

/* Returns whether there is more to do. */
static bool release(revising_join *self, silt_batch *out) {
    const int64_t last_ms = floor_divide(self->watermark, US_PER_MS);
    const int64_t late_ms = MIN(timers_next(&self->late_rows[0].timers), timers_next(&self->late_rows[1].timers));
    const int64_t millisecond = MAX(MIN(last_ms, late_ms), released_ms(self));
    for (int side = 0; side < 2; side++) {
        due_rows due = time_pairs_take(&self->join, side, millisecond);
        if (due.taken) {
            *out = time_changes_show_due(&self->join, side, &due);
            return true;
        }
    }
    *HEAP_WRITE(self->join.context->heap, int64_t, self->released_ms) = millisecond;
    if (start_late_rows(self, JOIN_LEFT_SIDE, millisecond) || start_late_rows(self, JOIN_RIGHT_SIDE, millisecond) ||
        millisecond < last_ms)
        return true;
    if (self->watermark != WATERMARK_END)
        forget_beyond_horizon(self, last_ms * US_PER_MS);
    return false;
}

/* Unless the inputs come in order, a pair's retraction may have a lesser watermark than the pair had. A consumer that
 * goes by those would then meet it first. */
static void settle_watermarks(const revising_join *self, bool is_due, silt_batch *out) {
    const bool follows_causes = is_due || self->join.context->emits_places || !has_retractions(self->join.spec);
    const int64_t released = released_ms(self);
    for (size_t i = 0; out->watermarks && i < out->row_count; i++) {
        if (!follows_causes)
            out->watermarks[i] = released == INT64_MIN ? WATERMARK_NONE : released * US_PER_MS;
        out->watermarks[i] = revising_hold_back(self, out->watermarks[i]);
    }
}

static bool revising_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    revising_join *self = state;
    const bool has_changes = !time_changes_are_done(&self->changes);
    if (has_changes)
        TRY(time_changes_next(&self->join, &self->changes, out, err));
    else if (self->watermark != WATERMARK_NONE && !release(self, out))
        self->watermark = WATERMARK_NONE;
    settle_watermarks(self, !has_changes, out);
    if (!time_changes_are_done(&self->changes) || self->watermark != WATERMARK_NONE)
        *flow = FLOW_MORE;
    return true;
}

static operator_waiting revising_waiting(void *self) {
    const stored_side *sides = ((revising_join *)self)->join.sides;
    return waiting_in_both(waiting_in_timers(&sides[0].waiting, 1), waiting_in_timers(&sides[1].waiting, 1));
}

const operator_type revising_time_join_operator = {
    .name = "RevisingTimeJoin",
    .open = revising_open,
    .push = revising_push,
    .advance = revising_advance,
    .pull = revising_pull,
    .hold_back = revising_hold_back,
    .waiting = revising_waiting,
};
