/* Changes queue until the step ends, and are then joined one side after the other, so the other side's rows stand
 * still. Each change visits the stored rows that its span meets. Where the changes are netted, they are all stored
 * first, and the stretches in which anything differs make the visits instead.
 *
 * On a second axis, such as system time, changes mostly lie beyond all of the other side's rows: a version ends now,
 * and the next starts. So they are cut off at the furthest of those rows before they are netted. */
#include "operator/range_pairs.h"
#include "operator/recall.h"
#include "operator/row_queue.h"

/* A batch of one side's changes. The owner's bytes of a queued row hold its kind, and where order matters its
 * arrival is one more column. */
typedef struct {
    size_t count, next;
    spanned_row *rows;
    spanned_row *netted; /* As they are cut off. */
    state_ref *keys;
    bool *retracts;
    const uint64_t *arrivals; /* If order matters. */
    bool may_leave_keys_empty;
} change_batch;

typedef enum { PHASE_IDLE, PHASE_NETTING, PHASE_STRETCHES, PHASE_ROWS } range_phase;

typedef struct {
    range_state join;
    row_queue queues[2];
    bool nets;
    state_ref passed_watermark; /* int64_t: all rows up to it have been joined. */
    state_ref furthest;         /* int64_t: on the second axis, if there is one. */

    int64_t watermark;
    range_phase phase;
    int side;
    silt_arena arena; /* Holds the following from one pull to the next. */
    span_net net;
    change_batch changes;
    changed_stretch stretch;
    weighted_row only_row;
    span_walk walk;
    uint64_t matches;
} range_join;

static row_queue open_queue(const operator_context *context, const silt_schema *input) {
    const silt_type **types = ARENA_ARRAY(context->arena, const silt_type *, input->count + 1);
    for (int c = 0; c <= input->count; c++)
        types[c] = c < input->count ? input->fields[c].type : &type_bigint;
    return row_queue_open(context->heap, row_layout_of(context->arena, types, input->count + context->emits_places));
}

static bool range_open(const void *untyped, operator_context *context, void **state, silt_error *err) {
    (void)err;
    const range_join_spec *spec = untyped;
    range_join *self = ARENA_NEW(context->arena, range_join);
    self->join = range_state_open(spec, context);
    for (int side = 0; side < 2; side++)
        self->queues[side] = open_queue(context, &context->inputs[side]);
    const int first = spec->join.first_side;
    self->nets =
        !spec->keeps_order && self->join.shapes[!first].has_points && !self->join.sides.sides[first].tracks_matches;
    self->passed_watermark = heap_alloc(context->heap, sizeof(int64_t));
    *HEAP_WRITE(context->heap, int64_t, self->passed_watermark) = WATERMARK_NONE;
    if (self->nets && spec->join.range.is_set) {
        self->furthest = heap_alloc(context->heap, sizeof(int64_t));
        *HEAP_WRITE(context->heap, int64_t, self->furthest) = INT64_MIN;
    }
    arena_defer(context->arena, arena_free_untyped, &self->arena);
    *state = self;
    return true;
}

static bool range_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)err;
    const range_join *self = state;
    const row_queue *queue = &self->queues[input];
    silt_arena *scratch = self->join.context->scratch;
    char *encoded = arena_alloc(scratch, queue->row.size * changes->row_count);
    const char **rows = ARENA_ARRAY(scratch, const char *, changes->row_count);
    silt_column *columns = ARENA_ARRAY(scratch, silt_column, changes->column_count + 1);
    memcpy(columns, changes->columns, sizeof *columns * (size_t)changes->column_count);
    if (self->join.context->emits_places) {
        columns[changes->column_count] = column_new(scratch, &type_bigint, changes->row_count);
        for (size_t i = 0; i < changes->row_count; i++)
            columns[changes->column_count].i64[i] = (int64_t)changes->places[i].arrival;
    }
    rows_encode(&queue->row, columns, changes->row_count, encoded, queue->row.size);
    for (size_t i = 0; i < changes->row_count; i++, encoded += queue->row.size) {
        encoded[0] = (char)batch_kind(changes, i);
        rows[i] = encoded;
    }
    row_queue_add(queue, rows, changes->row_count);
    return true;
}

static bool range_advance(void *state, const operator_progress *progress, silt_error *err) {
    (void)err;
    range_join *self = state;
    if (progress->is_loading)
        return true;
    self->watermark = progress->watermark;
    self->side = self->join.spec->join.first_side;
    self->phase = self->nets ? PHASE_NETTING : PHASE_ROWS;
    self->net = (span_net){&self->arena, self->join.context->heap, &self->join.shapes[self->side].row};
    return true;
}

static int64_t passed_watermark(const range_join *self) {
    return *HEAP_READ(self->join.context->heap, int64_t, self->passed_watermark);
}

static int64_t range_hold_back(const void *state, int64_t watermark) {
    const range_join *self = state;
    return self->phase == PHASE_IDLE ? MIN(watermark, passed_watermark(self)) : watermark;
}

static time_span span_of(const range_join_spec *spec, int side, const silt_batch *batch, size_t row) {
    const range_bounds *bounds = &spec->bounds[side];
    const silt_column_list key = spec->join.sides[side].key;
    time_span span = {0};
    for (int k = 0; k < key.count; k++)
        span.is_void |= !spec->join.matches_nulls[k] && column_is_null(&batch->columns[key.items[k]], row);
    if (bounds->start < 0)
        return span;
    const silt_column *start = &batch->columns[bounds->start];
    const silt_column *end = &batch->columns[bounds->end];
    span.is_void |= column_is_null(start, row) || column_is_null(end, row) ||
                    __builtin_add_overflow(start->i64[row], bounds->start_offset, &span.start) ||
                    __builtin_add_overflow(end->i64[row], bounds->end_offset, &span.end);
    return span;
}

/* The rows of `batch`, which borrow nothing from it, with the spans of `spanned`. */
static spanned_row *encode_rows(range_join *self, const silt_batch *batch, const silt_batch *spanned) {
    silt_arena *scratch = self->join.context->scratch;
    const row_layout *layout = &self->join.shapes[self->side].row;
    const size_t count = batch->row_count;
    silt_column *stored = batch_pick(scratch, batch, self->join.sides.sides[self->side].stored);
    for (int c = 0; c < layout->column_count; c++)
        column_own_text(&self->arena, &stored[c], count);
    char *encoded = arena_alloc(&self->arena, layout->size * count);
    rows_encode(layout, stored, count, encoded, layout->size);
    uint64_t *hashes = ARENA_ZEROS(scratch, uint64_t, count);
    if (layout->column_count)
        columns_hash(stored, layout->column_count, count, hashes);
    spanned_row *rows = ARENA_ARRAY(&self->arena, spanned_row, count);
    for (size_t i = 0; i < count; i++)
        rows[i] =
            (spanned_row){span_of(self->join.spec, self->side, spanned, i), hashes[i], encoded + i * layout->size};
    return rows;
}

static void note_furthest(const range_join *self, const silt_batch *batch) {
    const join_range *axis = &self->join.spec->join.range;
    int64_t *furthest = HEAP_WRITE(self->join.context->heap, int64_t, self->furthest);
    const silt_column *columns[] = {&batch->columns[axis->latest], &batch->columns[axis->earliest]};
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        for (size_t i = 0; i < batch->row_count; i++)
            *furthest = column_is_null(columns[c], i) ? *furthest : MAX(*furthest, columns[c]->i64[i]);
    }
}

static spanned_row *cut_off_rows(range_join *self, const silt_batch *batch) {
    silt_arena *scratch = self->join.context->scratch;
    const join_range *axis = &self->join.spec->join.range;
    const int64_t furthest = *HEAP_READ(self->join.context->heap, int64_t, self->furthest);
    silt_batch cut = batch_slice(scratch, batch, 0, batch->row_count);
    int64_t *ends = cut.columns[axis->end].i64 = ARENA_ARRAY(scratch, int64_t, batch->row_count);
    for (size_t i = 0; i < batch->row_count; i++)
        ends[i] = batch->columns[axis->end].i64[i] > furthest ? furthest + 1 : batch->columns[axis->end].i64[i];
    spanned_row *rows = encode_rows(self, &cut, batch);
    for (size_t i = 0; i < batch->row_count; i++)
        rows[i].span.is_void |= batch->columns[axis->start].i64[i] > furthest;
    return rows;
}

/* Takes the side's next changes into the arena. False if there are none. */
static bool take_changes(range_join *self) {
    const operator_context *context = self->join.context;
    const row_queue *queue = &self->queues[self->side];
    const queued_rows taken = row_queue_take(queue, context->batch_rows, context->scratch);
    const size_t count = taken.count;
    TRY(count);
    silt_batch batch = batch_new(context->scratch, queue->row.column_count, count);
    rows_decode(context->heap, &queue->row, taken.rows, count, context->scratch, batch.columns);

    change_batch changes = {.count = count, .rows = encode_rows(self, &batch, &batch)};
    changes.netted = self->furthest && self->phase == PHASE_NETTING ? cut_off_rows(self, &batch) : changes.rows;
    if (self->furthest && self->side != self->join.spec->join.first_side)
        note_furthest(self, &batch);
    if (context->emits_places)
        changes.arrivals = arena_copy(&self->arena, batch.columns[batch.column_count - 1].i64, count * sizeof(int64_t));
    changes.keys = ARENA_ARRAY(&self->arena, state_ref, count);
    const silt_column *keys = batch_pick(context->scratch, &batch, self->join.spec->join.sides[self->side].key);
    table_upsert(&self->join.sides.table, keys, count, context->scratch, changes.keys);
    changes.retracts = ARENA_ARRAY(&self->arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        changes.retracts[i] = row_kind_retracts((uint8_t)taken.rows[i][0]);
        changes.may_leave_keys_empty |= changes.retracts[i] || self->join.spec->looks_up;
        row_release(context->heap, &queue->row, taken.rows[i]);
    }
    self->changes = changes;
    return true;
}

static void finish_changes(range_join *self) {
    state_heap *heap = self->join.context->heap;
    for (size_t i = 0; self->changes.may_leave_keys_empty && i < self->changes.count; i++) {
        const state_ref key = self->changes.keys[i];
        const range_record *record = HEAP_READ(heap, range_record, key);
        if (record->sets[0].items.count || record->sets[1].items.count)
            continue;
        /* Later rows may have the same entry, and must not find it empty. */
        HEAP_WRITE(heap, range_record, key)->sets[0].items.count = 1;
        table_remove(&self->join.sides.table, key);
    }
    self->changes = (change_batch){0};
}

/* Stores a batch of changes, and notes those that anything may match. False if there are none. */
static bool net_changes(range_join *self) {
    const arena_mark mark = arena_here(&self->arena);
    const size_t noted = self->net.edges.count;
    const span_shape *shape = &self->join.shapes[self->side];
    TRY(take_changes(self));
    uint64_t unknown = 0;
    for (size_t i = 0; i < self->changes.count; i++) {
        const spanned_row *row = &self->changes.rows[i];
        range_record *record = HEAP_WRITE(self->join.context->heap, range_record, self->changes.keys[i]);
        if (!self->changes.retracts[i]) {
            spans_add(shape, &record->sets[self->side], row);
        } else if (!spans_remove(shape, &record->sets[self->side], row)) {
            unknown++;
            continue;
        }
        if (record->sets[!self->side].items.count)
            span_net_add(&self->net, self->changes.keys[i], &self->changes.netted[i], self->changes.retracts[i]);
    }
    recall_count_unknown(self->join.context->reporter, unknown);
    finish_changes(self);
    if (self->net.edges.count == noted)
        arena_rewind(&self->arena, mark);
    return true;
}

/* Makes the next change the stretch, or returns false. A row is stored once its matches are counted, so a retraction
 * that finds nothing has to wait while this pull `has_visits`. */
static bool start_row(range_join *self, bool has_visits) {
    change_batch *changes = &self->changes;
    for (; changes->next < changes->count; changes->next++) {
        const spanned_row *row = &changes->rows[changes->next];
        const state_ref key = changes->keys[changes->next];
        const bool retracts = changes->retracts[changes->next];
        span_set *set = &HEAP_WRITE(self->join.context->heap, range_record, key)->sets[self->side];
        if (!retracts || spans_remove(&self->join.shapes[self->side], set, row)) {
            self->only_row = (weighted_row){row->row, retracts ? -1 : 1};
            self->stretch = (changed_stretch){key, row->span, &self->only_row, 1};
            changes->next++;
            return true;
        }
        TRY(!has_visits);
        recall_count_unknown(self->join.context->reporter, 1);
    }
    return false;
}

static bool start_stretch(range_join *self, bool has_visits) {
    TRY(self->phase == PHASE_ROWS ? start_row(self, has_visits) : span_net_next(&self->net, &self->stretch));
    const range_record *record = HEAP_READ(self->join.context->heap, range_record, self->stretch.key);
    self->walk = span_walk_of(&record->sets[!self->side], self->stretch.span);
    return true;
}

/* So that the output of all key groups can be put in one order: the first side's, and then the other's. */
static uint64_t arrival_of_stretch(const range_join *self) {
    if (self->phase != PHASE_ROWS || !self->changes.arrivals)
        return 0;
    const uint64_t turn = self->side != self->join.spec->join.first_side;
    return turn << 63 | self->changes.arrivals[self->changes.next - 1];
}

/* Has no visits if the batch or the net is used up. */
static range_pairs list_pairs(range_join *self) {
    silt_arena *scratch = self->join.context->scratch;
    const size_t most = self->join.context->batch_rows;
    state_ref *stored = ARENA_ARRAY(scratch, state_ref, most);
    range_pairs pairs = {self->side, passed_watermark(self)};
    while (pairs.candidates.count < most && pairs.visits.count < most) {
        if (span_walk_is_done(&self->walk) && !start_stretch(self, pairs.visits.count))
            break;
        const size_t room = MAX((most - pairs.candidates.count) / self->stretch.count, 1);
        const size_t count = span_walk_next(&self->join.shapes[!self->side], &self->walk, stored, room);
        range_visit visit = {self->stretch.key, arrival_of_stretch(self)};
        if (self->phase == PHASE_ROWS && span_walk_is_done(&self->walk)) {
            visit.finished = &self->changes.rows[self->changes.next - 1];
            visit.retracts = self->only_row.weight < 0;
        }
        ARENA_PUSH(scratch, &pairs.visits, visit);
        range_pairs_add(&self->join, &pairs, &self->stretch, stored, count);
    }
    return pairs;
}

/* On to the next batch of changes, the next side, or the end of the step. */
static void move_on(range_join *self) {
    finish_changes(self);
    arena_reset(&self->arena);
    self->phase = PHASE_ROWS;
    self->matches = 0;
    if (take_changes(self))
        return;
    if (self->side == self->join.spec->join.first_side) {
        self->side = !self->side;
        return;
    }
    self->phase = PHASE_IDLE;
    if (self->watermark != passed_watermark(self))
        *HEAP_WRITE(self->join.context->heap, int64_t, self->passed_watermark) = self->watermark;
}

static bool range_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    range_join *self = state;
    if (self->phase == PHASE_IDLE) {
        *flow = self->join.spec->looks_up && self->watermark == WATERMARK_END ? FLOW_FINISHED : FLOW_DONE;
        return true;
    }
    *flow = FLOW_MORE;
    if (self->phase == PHASE_NETTING) {
        if (!net_changes(self)) {
            span_net_close(&self->net);
            self->phase = PHASE_STRETCHES;
        }
        return true;
    }
    range_pairs pairs = list_pairs(self);
    if (!pairs.visits.count) {
        move_on(self);
        return true;
    }
    return range_pairs_emit(&self->join, &pairs, &self->matches, out, err);
}

const operator_type range_join_operator = {
    .name = "RangeJoin",
    .inputs_commute = true,
    .open = range_open,
    .push = range_push,
    .advance = range_advance,
    .pull = range_pull,
    .hold_back = range_hold_back,
};
