/* Probe rows wait in timers, and are joined a batch at a time when the watermark releases them.
 *
 * A step brings many rows at once, but the result must be that of reading them one by one. That shows only for late
 * rows: a late version serves later probe rows, and no earlier ones. So on files a late row waits too, for the
 * watermark at which it was read. Probe rows have two ticks in each millisecond, one before the late versions and one
 * after. Files also hold back the watermark's own millisecond, which makes a version of that very time still count.
 *
 * Where late rows correct, the probe rows that were joined are kept, and a late version revises those of its time. */
#include "operator/temporal_join.h"

#include "base/clock.h"
#include "function/evaluate.h"
#include "operator/changes.h"
#include "operator/labels.h"
#include "operator/probe_history.h"
#include "operator/recall.h"
#include "operator/versions.h"
#include "operator/waiting.h"
#include "operator/waiting_room.h"

/* The owner's bytes of a waiting row. */
enum { KIND_BYTE, IS_LATE_BYTE };

typedef struct {
    const temporal_join_spec *spec;
    operator_context *context;
    waiting_room probes, late_versions;
    version_store versions;
    recall_store joined;    /* If the probe side retracts, and nothing is revised. */
    probe_history *history; /* If late rows correct. */
    silt_evaluator *condition;
    const char *no_version;
    state_ref passed_watermark; /* int64_t: the watermark of the last step that is finished. */
    int64_t watermark;
    int64_t revised_at; /* The watermark of the late versions whose revisions are being emitted. */
    bool is_releasing;
} temporal_join;

static waiting_room open_room(const operator_context *context, int input, const temporal_side *side, bool has_arrival,
                              bool in_order) {
    return room_open(context, input, side->kept, side->key, side->time_column, has_arrival, in_order);
}

static bool join_open(const void *untyped_spec, operator_context *context, void **state, silt_error *err) {
    (void)err;
    const temporal_join_spec *spec = untyped_spec;
    temporal_join *self = ARENA_NEW(context->arena, temporal_join);
    const silt_field *version_fields = context->inputs[1].fields;
    row_layout version_row = row_layout_pick(context->arena, version_fields, spec->versions.kept);
    self->spec = spec;
    self->context = context;
    self->probes =
        open_room(context, 0, &spec->probe, context->emits_places, context->emits_places || spec->probe_retracts);
    self->late_versions = open_room(context, 1, &spec->versions, true, true);
    self->versions =
        versions_open(context->heap, row_layout_pick(context->arena, version_fields, spec->versions.key), version_row);
    if (spec->corrects)
        self->history = probe_history_open(context, &self->probes, &self->versions);
    else if (spec->probe_retracts)
        self->joined = recall_open(context->heap, self->probes.row, version_row, context->reporter);
    if (spec->condition)
        self->condition = evaluator_new(context->arena, &spec->condition, 1);
    self->no_version = row_of_nulls(context->arena, &version_row);
    self->passed_watermark = heap_alloc(context->heap, sizeof(int64_t));
    *HEAP_WRITE(context->heap, int64_t, self->passed_watermark) = WATERMARK_NONE;
    *state = self;
    return true;
}

static int64_t passed_watermark(const temporal_join *self) {
    return *HEAP_READ(self->context->heap, int64_t, self->passed_watermark);
}

static int64_t horizon_at(const temporal_join *self, int64_t watermark) {
    int64_t horizon = 0;
    bool is_unlimited = self->spec->horizon_us == INT64_MAX;
    return is_unlimited || __builtin_sub_overflow(watermark, self->spec->horizon_us, &horizon) ? INT64_MIN : horizon;
}

static int64_t millisecond_of(int64_t time_us) {
    return floor_divide(time_us, US_PER_MS);
}

static void push_probes(temporal_join *self, const silt_batch *changes) {
    const waiting_room *room = &self->probes;
    const int64_t *times = changes->columns[self->spec->probe.time_column].i64;
    const bool replays = !self->context->is_live;
    const bool versions_go_first = self->spec->versions_go_first;
    char *items = room_encode(self->context, room, changes);
    for (size_t i = 0; i < changes->row_count; i++) {
        char *item = items + i * room->timers.item_size;
        int64_t watermark = changes->watermarks[i];
        bool is_late = replays && times[i] <= watermark;
        *(int64_t *)item = is_late ? 2 * millisecond_of(watermark) + versions_go_first : 2 * millisecond_of(times[i]);
        item[room->row_offset + KIND_BYTE] = (char)batch_kind(changes, i);
        item[room->row_offset + IS_LATE_BYTE] = (char)is_late;
    }
    for (size_t i = 0; self->context->emits_places && i < changes->row_count; i++)
        ((uint64_t *)(items + i * room->timers.item_size))[1] = changes->places[i].arrival;
    timers_add(&room->timers, items, changes->row_count);
}

/* Where there is no order to reproduce, they wait only for the end of the step. */
static void delay_versions(temporal_join *self, const silt_batch *late) {
    const waiting_room *room = &self->late_versions;
    const int64_t passed = passed_watermark(self);
    char *items = room_encode(self->context, room, late);
    for (size_t i = 0; i < late->row_count; i++) {
        char *item = items + i * room->timers.item_size;
        *(int64_t *)item = millisecond_of(self->context->is_live ? passed : late->watermarks[i]);
        ((uint64_t *)item)[1] = late->places ? late->places[i].arrival : 0;
        item[room->row_offset + KIND_BYTE] = (char)batch_kind(late, i);
    }
    timers_add(&room->timers, items, late->row_count);
}

static bool has_null_key(const silt_batch *batch, silt_column_list key, size_t row) {
    for (int k = 0; k < key.count; k++) {
        if (column_is_null(&batch->columns[key.items[k]], row))
            return true;
    }
    return false;
}

/* Some rows of a batch of versions, with the times at which they act. */
typedef struct {
    uint32_t *rows;
    int64_t *times;
    size_t count;
} version_list;

static version_list version_list_new(silt_arena *scratch, size_t capacity) {
    return (version_list){ARENA_ARRAY(scratch, uint32_t, capacity), ARENA_ARRAY(scratch, int64_t, capacity)};
}

static void version_list_add(version_list *list, uint32_t row, int64_t time_us) {
    list->rows[list->count] = row;
    list->times[list->count++] = time_us;
}

/* Counts those that leave earlier results as they were. */
static bool count_late_versions(const temporal_join *self, const silt_batch *changes, const version_list *late,
                                silt_error *err) {
    size_t count = 0;
    size_t first = 0;
    const char *fate = self->history ? "that revise no rows beyond silt.late-rows.horizon"
                                     : "that serve only the rows joined after them";
    for (size_t i = 0; i < late->count; i++) {
        const int64_t watermark = changes->watermarks[late->rows[i]];
        if (self->history && late->times[i] >= horizon_at(self, watermark))
            continue;
        first = count++ ? first : i;
        operator_note_late(self->context, self->spec->versions.table, fate, changes, late->rows[i], late->times[i],
                           watermark);
    }
    return operator_count_late(self->context, self->spec->versions.table, fate, count, late->times[first],
                               changes->watermarks[late->rows[first]], err);
}

static bool push_versions(temporal_join *self, const silt_batch *changes, silt_error *err) {
    const temporal_side *side = &self->spec->versions;
    const operator_context *context = self->context;
    const silt_column *time = &changes->columns[side->time_column];
    version_list now = version_list_new(context->scratch, changes->row_count);
    version_list late = version_list_new(context->scratch, changes->row_count);
    const int64_t passed = passed_watermark(self);
    const bool revises = self->history && passed != WATERMARK_NONE;
    const bool late_ones_wait = !context->is_live || revises;
    for (uint32_t i = 0; i < changes->row_count; i++) {
        uint8_t kind = batch_kind(changes, i);
        if (kind == ROW_UPDATE_BEFORE || has_null_key(changes, side->key, i))
            continue;
        int64_t watermark = changes->watermarks[i];
        int64_t time_us = column_is_null(time, i) ? watermark : time->i64[i];
        time_us = kind == ROW_DELETE ? MAX(time_us, watermark) : time_us;
        bool is_late = kind != ROW_DELETE && (time_us < watermark || time_us <= passed);
        is_late |= revises && millisecond_of(time_us) <= millisecond_of(passed);
        if (is_late)
            version_list_add(&late, i, time_us);
        if (!is_late || !late_ones_wait)
            version_list_add(&now, i, time_us);
    }

    if (late.count > 0) {
        TRY(count_late_versions(self, changes, &late, err));
        silt_batch delayed = batch_gather(context->scratch, changes, late.rows, late.count);
        delayed.columns[side->time_column] = (silt_column){.type = time->type, .i64 = late.times};
        if (late_ones_wait)
            delay_versions(self, &delayed);
    }
    silt_batch due = batch_filter(context->scratch, changes, NULL, now.rows, now.count);
    version_changes applied = {batch_pick(context->scratch, &due, side->key),
                               batch_pick(context->scratch, &due, side->kept), now.times, due.kinds, now.count};
    versions_apply(&self->versions, &applied, horizon_at(self, passed), context->scratch);
    return true;
}

static bool join_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    if (input == 1)
        return push_versions(state, changes, err);
    push_probes(state, changes);
    return true;
}

static bool join_advance(void *state, const operator_progress *progress, silt_error *err) {
    (void)err;
    temporal_join *self = state;
    self->watermark = progress->watermark;
    self->is_releasing = progress->watermark != WATERMARK_NONE;
    return true;
}

static int64_t join_hold_back(const void *state, int64_t watermark) {
    const temporal_join *self = state;
    if (self->context->is_live || watermark == WATERMARK_NONE || watermark == WATERMARK_END)
        return watermark;
    return millisecond_of(watermark) * US_PER_MS - 1;
}

/* A batch of probe rows on its way out. */
typedef struct {
    silt_batch probes;
    const char **rows;     /* As they waited. */
    const char **versions; /* NULL where there is none. */
    state_ref *entries;
    bool *is_left_out;
} release;

static const int64_t *item_of(const temporal_join *self, const char *row) {
    return (const int64_t *)(row - self->probes.row_offset);
}

/* The watermark just before the row is joined. */
static int64_t joined_at(const temporal_join *self, const char *row, int64_t passed) {
    int64_t watermark = (item_of(self, row)[0] >> 1) * US_PER_MS - !row[IS_LATE_BYTE];
    return MAX(watermark, passed);
}

static void label_probes(const temporal_join *self, release *due) {
    const operator_context *context = self->context;
    size_t count = due->probes.row_count;
    if (self->spec->probe_retracts) {
        due->probes.kinds = arena_alloc(context->scratch, count);
        for (size_t i = 0; i < count; i++)
            due->probes.kinds[i] = (uint8_t)due->rows[i][KIND_BYTE];
    }
    if (!context->emits_watermarks)
        return;
    int64_t passed = passed_watermark(self);
    int64_t *due_us = ARENA_ARRAY(context->scratch, int64_t, count);
    uint64_t *arrivals = ARENA_ARRAY(context->scratch, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        /* A microsecond keeps late rows and revisions of one watermark in the order in which they were made. */
        const bool follows_revisions = self->history && (item_of(self, due->rows[i])[0] & 1);
        due_us[i] = joined_at(self, due->rows[i], passed) + 1 + follows_revisions;
        arrivals[i] = context->emits_places ? room_arrival(&self->probes, due->rows[i]) : 0;
    }
    operator_label_due(context, &due->probes, due_us, arrivals);
}

/* Beyond the horizon a row's version may have been forgotten. Such a row is left out whether or not it has been yet, so
 * that the result does not depend on timing. */
static bool leave_out_too_late(const temporal_join *self, release *due, silt_error *err) {
    const int64_t *times = due->probes.columns[self->probes.time].i64;
    const int64_t passed = passed_watermark(self);
    const char *fate = "left out, being beyond silt.late-rows.horizon";
    const int64_t latest_horizon = horizon_at(self, self->watermark);
    size_t count = 0;
    size_t first = 0;
    for (size_t i = 0; i < due->probes.row_count; i++) {
        if (LIKELY(times[i] >= latest_horizon))
            continue;
        int64_t horizon = horizon_at(self, joined_at(self, due->rows[i], passed));
        bool is_forgotten = row_kind_retracts(batch_kind(&due->probes, i))
                                ? self->history != NULL
                                : !versions_reach_back(&self->versions, due->entries[i], times[i], horizon);
        if (times[i] < horizon && is_forgotten) {
            due->is_left_out[i] = true;
            first = count++ ? first : i;
            operator_note_late(self->context, self->spec->probe.table, fate, &due->probes, i, times[i],
                               joined_at(self, due->rows[i], passed));
        }
    }
    return operator_count_late(self->context, self->spec->probe.table, fate, count, times[first],
                               joined_at(self, due->rows[first], passed), err);
}

/* The joined rows for the listed probes. */
static silt_batch assemble(const temporal_join *self, const release *due, const uint32_t *rows, size_t count) {
    silt_arena *scratch = self->context->scratch;
    int probe_columns = self->spec->probe.kept.count;
    silt_batch kept = due->probes;
    kept.column_count = probe_columns;
    silt_batch joined = batch_filter(scratch, &kept, NULL, rows, count);
    silt_column *columns = ARENA_ARRAY(scratch, silt_column, self->context->output.count);
    memcpy(columns, joined.columns, sizeof *columns * (size_t)probe_columns);
    joined.columns = columns;
    joined.column_count = self->context->output.count;

    const char **versions = ARENA_ARRAY(scratch, const char *, count);
    for (size_t i = 0; i < count; i++)
        versions[i] = due->versions[rows[i]] ? due->versions[rows[i]] : self->no_version;
    rows_decode(self->context->heap, &self->versions.row, versions, count, scratch, columns + probe_columns);
    return joined;
}

static size_t select_rows(const release *due, bool needs_version, uint32_t *rows) {
    size_t count = 0;
    for (uint32_t i = 0; i < due->probes.row_count; i++) {
        rows[count] = i;
        bool lacks_version = needs_version & (due->versions[i] == NULL);
        count += !(due->is_left_out[i] | lacks_version);
    }
    return count;
}

/* The condition tests only the version in force: it never falls back to an older one. */
static bool apply_condition(const temporal_join *self, release *due, uint32_t *rows, silt_error *err) {
    silt_batch matched = assemble(self, due, rows, select_rows(due, true, rows));
    if (matched.row_count == 0)
        return true;
    silt_column holds;
    TRY(evaluator_run(self->condition, &matched, self->context->scratch, &holds, err));
    for (size_t i = 0; i < matched.row_count; i++) {
        if (column_is_null(&holds, i) || !holds.booleans[i])
            due->versions[rows[i]] = NULL;
    }
    return true;
}

static bool join_probes(temporal_join *self, release *due, silt_batch *out, silt_error *err) {
    silt_arena *scratch = self->context->scratch;
    size_t count = due->probes.row_count;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, count);
    due->versions = ARENA_ARRAY(scratch, const char *, count);
    due->entries = ARENA_ARRAY(scratch, state_ref, count);
    due->is_left_out = ARENA_ZEROS(scratch, bool, count);
    label_probes(self, due);
    versions_find(&self->versions, batch_pick(scratch, &due->probes, self->probes.key),
                  due->probes.columns[self->probes.time].i64, count, scratch, due->entries, due->versions);
    TRY(leave_out_too_late(self, due, err));
    if (self->condition)
        TRY(apply_condition(self, due, rows, err));
    if (self->history)
        probe_history_apply(self->history, due->rows, due->probes.kinds, count, due->is_left_out);
    else if (self->spec->probe_retracts)
        recall_apply(&self->joined, due->probes.columns, due->probes.kinds, count, scratch, due->versions,
                     due->is_left_out);
    *out = assemble(self, due, rows, select_rows(due, !self->spec->is_left_join, rows));
    return true;
}

static void apply_late_versions(temporal_join *self, int64_t millisecond, const char **rows) {
    silt_arena *scratch = self->context->scratch;
    const waiting_room *room = &self->late_versions;
    silt_batch late = room_take(self->context, room, millisecond, rows);
    uint64_t *arrivals = ARENA_ARRAY(scratch, uint64_t, late.row_count);
    uint8_t *kinds = arena_alloc(scratch, late.row_count);
    for (size_t i = 0; i < late.row_count; i++) {
        arrivals[i] = room_arrival(room, rows[i]);
        kinds[i] = (uint8_t)rows[i][KIND_BYTE];
    }
    version_changes applied = {batch_pick(scratch, &late, room->key), late.columns, late.columns[room->time].i64, kinds,
                               late.row_count};
    const int64_t horizon = horizon_at(self, millisecond * US_PER_MS);
    const bool follows_late_probes = self->context->is_live || !self->spec->versions_go_first;
    self->revised_at = MAX(millisecond * US_PER_MS, passed_watermark(self)) + follows_late_probes;
    if (self->history)
        probe_history_revise(self->history, &applied, arrivals, horizon);
    else
        versions_apply(&self->versions, &applied, horizon, scratch);
}

/* Takes each row from its result with the old version to that with the new. */
static bool revise_probes(temporal_join *self, const revised_probes *revised, silt_batch *out, silt_error *err) {
    silt_arena *scratch = self->context->scratch;
    const size_t count = revised->probes.row_count;
    uint32_t *rows = ARENA_ARRAY(scratch, uint32_t, 2 * count);
    uint8_t *shown[2];
    for (int when = 0; when < 2; when++) {
        release joined = {revised->probes, .versions = revised->versions[when]};
        joined.is_left_out = ARENA_ZEROS(scratch, bool, count);
        TRY(!self->condition || apply_condition(self, &joined, rows, err));
        shown[when] = arena_alloc(scratch, count);
        for (size_t i = 0; i < count; i++)
            shown[when][i] = self->spec->is_left_join || joined.versions[i];
    }
    uint8_t *differs = arena_alloc(scratch, count);
    for (size_t i = 0; i < count; i++)
        differs[i] = !versions_are_same(&self->versions, revised->versions[0][i], revised->versions[1][i]);
    const change_list changes = changes_between(scratch, shown[0], shown[1], differs, count, true);
    if (!changes.count)
        return true;

    release changed = {batch_gather(scratch, &revised->probes, changes.rows, changes.count)};
    changed.versions = ARENA_ARRAY(scratch, const char *, changes.count);
    changed.probes.kinds = changes.kinds;
    for (uint32_t i = 0; i < changes.count; i++) {
        changed.versions[i] = revised->versions[!row_kind_retracts(batch_kind(&changed.probes, i))][changes.rows[i]];
        rows[i] = i;
    }
    *out = assemble(self, &changed, rows, changes.count);
    operator_label_at(self->context, out, self->revised_at);
    for (size_t i = 0; out->places && i < changes.count; i++)
        out->places[i].arrival = revised->arrivals[changes.rows[i]];
    return true;
}

static bool join_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    temporal_join *self = state;
    if (!self->is_releasing)
        return true;
    *flow = FLOW_MORE;
    revised_probes revised;
    if (self->history && probe_history_next(self->history, &revised))
        return revise_probes(self, &revised, out, err);
    int64_t held_back = join_hold_back(self, self->watermark);
    int64_t last_ms = millisecond_of(held_back);
    int64_t late_version_ms = timers_next(&self->late_versions.timers);
    bool late_version_is_due = late_version_ms <= last_ms;

    release due = {.rows = ARENA_ARRAY(self->context->scratch, const char *, self->context->batch_rows)};
    int64_t tick = late_version_is_due ? 2 * late_version_ms : 2 * last_ms + 1;
    due.probes = room_take(self->context, &self->probes, tick, due.rows);
    if (due.probes.row_count > 0)
        return join_probes(self, &due, out, err);
    if (late_version_is_due) {
        apply_late_versions(self, late_version_ms, due.rows);
        return true;
    }
    if (held_back != WATERMARK_END && versions_forget_deleted(&self->versions, horizon_at(self, held_back),
                                                              self->context->batch_rows, self->context->scratch))
        return true;
    if (self->history && held_back != WATERMARK_END && probe_history_forget(self->history, horizon_at(self, held_back)))
        return true;
    *HEAP_WRITE(self->context->heap, int64_t, self->passed_watermark) = held_back;
    self->is_releasing = false;
    *flow = FLOW_DONE;
    return true;
}

static operator_waiting join_waiting(void *self) {
    return waiting_in_timers(&((temporal_join *)self)->probes.timers, 2);
}

const operator_type temporal_join_operator = {
    .name = "TemporalJoin",
    .inputs_commute = true,
    .open = join_open,
    .push = join_push,
    .advance = join_advance,
    .pull = join_pull,
    .hold_back = join_hold_back,
    .waiting = join_waiting,
};
