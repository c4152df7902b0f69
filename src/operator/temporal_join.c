/* Probe rows wait in timers, and are joined a batch at a time when the watermark releases them.
 *
 * A step brings many rows at once, but the result must be that of reading them one by one. That shows only for late
 * rows: a late version serves later probe rows, and no earlier ones. So on files a late row waits too, for the
 * watermark at which it was read. Probe rows have two ticks in each millisecond, one before the late versions and one
 * after. Files also hold back the watermark's own millisecond, which makes a version of that very time still count. */
#include "operator/temporal_join.h"

#include "base/clock.h"
#include "function/evaluate.h"
#include "operator/recall.h"
#include "operator/versions.h"
#include "state/timers.h"

/* The columns of one side that wait, each once: the kept ones first, then any others of the key and the time. */
typedef struct {
    silt_column_list columns, key;
    int time;
    row_layout row;
    size_t row_offset; /* In an item, after the tick and perhaps the arrival. */
    state_timers timers;
} waiting_room;

/* The owner's bytes of a waiting probe row. */
enum { KIND_BYTE, IS_LATE_BYTE };

typedef struct {
    const temporal_join_spec *spec;
    operator_context *context;
    waiting_room probes, late_versions;
    version_store versions;
    recall_store joined; /* If the probe side retracts. */
    silt_evaluator *condition;
    const char *no_version;
    state_ref passed_watermark; /* int64_t: the watermark of the last step that is finished. */
    int64_t watermark;
    bool is_releasing;
} temporal_join;

static int add_column(int *columns, int *count, int column) {
    for (int i = 0; i < *count; i++) {
        if (columns[i] == column)
            return i;
    }
    columns[*count] = column;
    return (*count)++;
}

static waiting_room room_open(const operator_context *context, int input, const temporal_side *side, bool has_arrival,
                              bool in_order) {
    int *columns = ARENA_ARRAY(context->arena, int, side->kept.count + side->key.count + 1);
    int *key = ARENA_ARRAY(context->arena, int, side->key.count);
    int count = 0;
    for (; count < side->kept.count; count++)
        columns[count] = side->kept.items[count];
    for (int k = 0; k < side->key.count; k++)
        key[k] = add_column(columns, &count, side->key.items[k]);

    waiting_room room = {.key = {key, side->key.count}, .row_offset = has_arrival ? 16 : 8};
    room.time = add_column(columns, &count, side->time_column);
    room.columns = (silt_column_list){columns, count};
    room.row = row_layout_pick(context->arena, context->inputs[input].fields, room.columns);
    room.timers = timers_open(context->heap, room.row_offset + room.row.size, in_order);
    return room;
}

/* Items for these rows, with their ticks yet to be set. */
static char *room_encode(const operator_context *context, const waiting_room *room, const silt_batch *rows) {
    size_t item_size = room->timers.item_size;
    char *items = arena_alloc(context->scratch, item_size * rows->row_count);
    const silt_column *columns = batch_pick(context->scratch, rows, room->columns);
    if (rows_encode(&room->row, columns, rows->row_count, items + room->row_offset, item_size)) {
        for (size_t i = 0; i < rows->row_count; i++)
            row_keep(context->heap, &room->row, items + i * item_size + room->row_offset);
    }
    return items;
}

/* Takes a batch of the rows that are due. `rows` gets their addresses. */
static silt_batch room_take(const operator_context *context, const waiting_room *room, int64_t tick,
                            const char **rows) {
    size_t count = timers_take(&room->timers, tick, rows, context->batch_rows);
    for (size_t i = 0; i < count; i++) {
        rows[i] += room->row_offset;
        row_release(context->heap, &room->row, rows[i]);
    }
    silt_batch batch = batch_new(context->scratch, room->columns.count, count);
    rows_decode(context->heap, &room->row, rows, count, context->scratch, batch.columns);
    return batch;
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
        room_open(context, 0, &spec->probe, context->emits_places, context->emits_places || spec->probe_retracts);
    self->late_versions = room_open(context, 1, &spec->versions, false, true);
    self->versions =
        versions_open(context->heap, row_layout_pick(context->arena, version_fields, spec->versions.key), version_row);
    if (spec->probe_retracts)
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

static void delay_versions(temporal_join *self, const silt_batch *late) {
    const waiting_room *room = &self->late_versions;
    char *items = room_encode(self->context, room, late);
    for (size_t i = 0; i < late->row_count; i++)
        *(int64_t *)(items + i * room->timers.item_size) = millisecond_of(late->watermarks[i]);
    timers_add(&room->timers, items, late->row_count);
}

static bool has_null_key(const silt_batch *batch, silt_column_list key, size_t row) {
    for (int k = 0; k < key.count; k++) {
        if (column_is_null(&batch->columns[key.items[k]], row))
            return true;
    }
    return false;
}

static bool push_versions(temporal_join *self, const silt_batch *changes, silt_error *err) {
    const temporal_side *side = &self->spec->versions;
    const operator_context *context = self->context;
    const silt_column *time = &changes->columns[side->time_column];
    uint32_t *now = ARENA_ARRAY(context->scratch, uint32_t, changes->row_count);
    uint32_t *late = ARENA_ARRAY(context->scratch, uint32_t, changes->row_count);
    int64_t *times = ARENA_ARRAY(context->scratch, int64_t, changes->row_count);
    size_t now_count = 0;
    size_t late_count = 0;
    const int64_t passed = passed_watermark(self);
    for (uint32_t i = 0; i < changes->row_count; i++) {
        uint8_t kind = batch_kind(changes, i);
        if (kind == ROW_UPDATE_BEFORE || has_null_key(changes, side->key, i))
            continue;
        int64_t watermark = changes->watermarks[i];
        int64_t time_us = column_is_null(time, i) ? watermark : time->i64[i];
        bool is_late = kind != ROW_DELETE && (time_us < watermark || time_us <= passed);
        if (is_late)
            late[late_count++] = i;
        if (!is_late || context->is_live) {
            times[now_count] = kind == ROW_DELETE ? MAX(time_us, watermark) : time_us;
            now[now_count++] = i;
        }
    }

    if (late_count > 0) {
        TRY(operator_count_late(context, side->table, "that serve only the rows joined after them", late_count,
                                time->i64[late[0]], changes->watermarks[late[0]], err));
        silt_batch delayed = batch_gather(context->scratch, changes, late, late_count);
        if (!context->is_live)
            delay_versions(self, &delayed);
    }
    silt_batch due = batch_filter(context->scratch, changes, NULL, now, now_count);
    version_changes applied = {batch_pick(context->scratch, &due, side->key),
                               batch_pick(context->scratch, &due, side->kept), times, due.kinds, now_count};
    versions_apply(&self->versions, &applied, horizon_at(self, passed_watermark(self)), context->scratch);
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
        due_us[i] = joined_at(self, due->rows[i], passed) + 1;
        arrivals[i] = (uint64_t)item_of(self, due->rows[i])[1];
    }
    operator_label_due(context, &due->probes, due_us, arrivals);
}

/* Beyond the horizon a row's version may have been forgotten. Such a row is left out whether or not it has been yet, so
 * that the result does not depend on timing. */
static bool leave_out_too_late(const temporal_join *self, release *due, silt_error *err) {
    const int64_t *times = due->probes.columns[self->probes.time].i64;
    const int64_t passed = passed_watermark(self);
    const int64_t latest_horizon = horizon_at(self, self->watermark);
    size_t count = 0;
    size_t first = 0;
    for (size_t i = 0; i < due->probes.row_count; i++) {
        if (LIKELY(times[i] >= latest_horizon) || row_kind_retracts(batch_kind(&due->probes, i)))
            continue;
        int64_t horizon = horizon_at(self, joined_at(self, due->rows[i], passed));
        if (times[i] < horizon && !versions_reach_back(&self->versions, due->entries[i], times[i], horizon)) {
            due->is_left_out[i] = true;
            first = count++ ? first : i;
        }
    }
    return operator_count_late(self->context, self->spec->probe.table, "left out, being beyond silt.late-rows.horizon",
                               count, times[first], joined_at(self, due->rows[first], passed), err);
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
    if (self->spec->probe_retracts)
        recall_apply(&self->joined, due->probes.columns, due->probes.kinds, count, scratch, due->versions,
                     due->is_left_out);
    *out = assemble(self, due, rows, select_rows(due, !self->spec->is_left_join, rows));
    return true;
}

static void apply_late_versions(temporal_join *self, int64_t millisecond, const char **rows) {
    const waiting_room *room = &self->late_versions;
    silt_batch late = room_take(self->context, room, millisecond, rows);
    version_changes applied = {batch_pick(self->context->scratch, &late, room->key), late.columns,
                               late.columns[room->time].i64, NULL, late.row_count};
    versions_apply(&self->versions, &applied, horizon_at(self, millisecond * US_PER_MS), self->context->scratch);
}

static bool join_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    temporal_join *self = state;
    if (!self->is_releasing)
        return true;
    int64_t held_back = join_hold_back(self, self->watermark);
    int64_t last_ms = millisecond_of(held_back);
    int64_t late_version_ms = timers_next(&self->late_versions.timers);
    bool late_version_is_due = late_version_ms <= last_ms;

    release due = {.rows = ARENA_ARRAY(self->context->scratch, const char *, self->context->batch_rows)};
    int64_t tick = late_version_is_due ? 2 * late_version_ms : 2 * last_ms + 1;
    due.probes = room_take(self->context, &self->probes, tick, due.rows);
    *flow = FLOW_MORE;
    if (due.probes.row_count > 0)
        return join_probes(self, &due, out, err);
    if (late_version_is_due) {
        apply_late_versions(self, late_version_ms, due.rows);
        return true;
    }
    if (held_back != WATERMARK_END && versions_forget_deleted(&self->versions, horizon_at(self, held_back),
                                                              self->context->batch_rows, self->context->scratch))
        return true;
    *HEAP_WRITE(self->context->heap, int64_t, self->passed_watermark) = held_back;
    self->is_releasing = false;
    *flow = FLOW_DONE;
    return true;
}

const operator_type temporal_join_operator = {
    .name = "TemporalJoin",
    .inputs_commute = true,
    .open = join_open,
    .push = join_push,
    .advance = join_advance,
    .pull = join_pull,
    .hold_back = join_hold_back,
};
