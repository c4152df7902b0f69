/* Each key has its rows by time, and the sessions that they form, which every change keeps exact. A session is *stale*
 * until its rows have been emitted with its bounds. It is on the schedule for that, and then for its expiry. One that
 * would be due sooner than it is scheduled is abandoned, and replaced. */
#include "operator/fold.h"
#include "operator/key_records.h"
#include "operator/over_bounds.h"
#include "operator/schedule.h"
#include "operator/window_gate.h"

#define NOT_EMITTED INT64_MIN

typedef struct {
    int64_t time, hash; /* What the list is sorted by. */
    uint64_t turn;
    int64_t start, end; /* As it was emitted. */
    char row[];
} session_row;

typedef struct {
    int64_t start, end;
    uint64_t arrival;
    state_ref key; /* 0 once it is abandoned. */
    bool is_stale;
} row_session;

typedef struct {
    int64_t start;
    state_ref session;
} listed_session;

typedef struct {
    state_list rows, sessions;
    bool is_removed;
} session_owner;

typedef struct {
    uint64_t turn, position;
} stale_row;

typedef struct {
    const char *row;
    int64_t start, end, due_us;
    uint64_t arrival;
    uint32_t cause;
    uint8_t kind;
} session_change;

typedef struct {
    window_gate gate;
    key_records keys;
    row_layout layout;
    list_shape rows, sessions;
    state_schedule schedule;
    state_ref next_turn; /* A uint64_t. */

    silt_batch input;
    uint32_t cause;                /* The row of it that is being applied. */
    VECTOR(session_change) output; /* Of one pull. */
    row_session leaving;           /* The session that is being emitted, */
    int64_t leaving_due_us;
    silt_buffer stale; /* its stale_row items in the order in which they came, */
    size_t stale_done; /* and how many of those are done. */
} revising_sessions;

static void free_stale(void *self) {
    buffer_free(&((revising_sessions *)self)->stale);
}

static bool revising_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    (void)err;
    const window_spec *spec = untyped;
    revising_sessions *op = ARENA_NEW(context->arena, revising_sessions);
    op->gate = gate_open(spec, context);
    op->keys = key_records_open(context, spec->key, sizeof(session_owner));
    op->layout = row_layout_all(context->arena, context->inputs[0].fields, context->inputs[0].count);
    op->rows = list_shape_of(context->heap, sizeof(session_row) + op->layout.size);
    op->sessions = list_shape_of(context->heap, sizeof(listed_session));
    op->schedule = schedule_open(context);
    op->next_turn = heap_alloc_zeroed(context->heap, sizeof(uint64_t));
    arena_defer(context->arena, free_stale, op);
    *self = op;
    return true;
}

static bool revising_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input, (void)err;
    ((revising_sessions *)self)->input = *changes;
    return true;
}

/* Without a clock every session is due at once: at 0, which is also the time now. */
static int64_t due_time(const revising_sessions *op, const row_session *session) {
    const window_spec *spec = op->gate.spec;
    if (spec->window.has_no_clock)
        return 0;
    const int64_t closes_at = window_closes_at(&spec->window, session->end);
    if (session->is_stale)
        return closes_at;
    const int64_t horizon_us = MIN(spec->late.horizon_us, INT64_MAX / 4);
    return closes_at + session_reach_us(&spec->window) + (horizon_us / US_PER_MS + 1) * US_PER_MS;
}

static int64_t time_now(const revising_sessions *op) {
    return op->gate.spec->window.has_no_clock ? 0 : gate_closed_through(&op->gate);
}

static void put_on_schedule(const revising_sessions *op, state_ref ref) {
    const row_session *session = HEAP_READ(op->rows.heap, row_session, ref);
    schedule_add(&op->schedule, &(schedule_item){due_time(op, session), ref, session->arrival}, 1);
}

static row_session *session_at(const revising_sessions *op, const session_owner *owner, uint64_t index) {
    const listed_session *listed = list_read(&op->sessions, &owner->sessions, index);
    return HEAP_WRITE(op->rows.heap, row_session, listed->session);
}

static void add_session(const revising_sessions *op, session_owner *owner, uint64_t index, row_session model) {
    const state_ref ref = heap_alloc(op->rows.heap, sizeof model);
    model.is_stale = true;
    *HEAP_WRITE(op->rows.heap, row_session, ref) = model;
    *(listed_session *)list_insert(&op->sessions, &owner->sessions, index) = (listed_session){model.start, ref};
    put_on_schedule(op, ref);
}

static void abandon_session(const revising_sessions *op, session_owner *owner, uint64_t index) {
    const state_ref ref = ((const listed_session *)list_read(&op->sessions, &owner->sessions, index))->session;
    row_session *session = HEAP_WRITE(op->rows.heap, row_session, ref);
    session->key = 0;
    if (!session->is_stale && !policy_has_horizon(op->gate.spec->late))
        heap_free(op->rows.heap, ref, sizeof *session);
    list_erase(&op->sessions, &owner->sessions, index, 1);
}

static const session_row *row_at(const revising_sessions *op, const session_owner *owner, uint64_t position) {
    return list_read(&op->rows, &owner->rows, position);
}

static row_range rows_of(const revising_sessions *op, const session_owner *owner, const row_session *session) {
    return (row_range){list_count_up_to(&op->rows, &owner->rows, session->start - 1),
                       list_count_up_to(&op->rows, &owner->rows, session->end)};
}

static void emit(revising_sessions *op, const session_row *item, silt_row_kind kind) {
    silt_arena *scratch = op->gate.context->scratch;
    const session_change change = {arena_copy(scratch, item->row, op->layout.size),
                                   item->start,
                                   item->end,
                                   op->leaving_due_us,
                                   op->leaving.arrival,
                                   op->cause,
                                   (uint8_t)kind};
    ARENA_PUSH(scratch, &op->output, change);
}

/* For a closed session that becomes part of an open one. */
static void withdraw_rows(revising_sessions *op, const session_owner *owner, const row_session *session) {
    const row_range range = rows_of(op, owner, session);
    for (uint64_t position = range.first; position < range.end; position++) {
        session_row *item = list_write(&op->rows, &owner->rows, position);
        if (item->end != NOT_EMITTED)
            emit(op, item, ROW_DELETE);
        item->end = NOT_EMITTED;
    }
}

static bool has_closed(const revising_sessions *op, const row_session *session) {
    const window_shape *shape = &op->gate.spec->window;
    return shape->has_no_clock || window_closes_at(shape, session->end) <= time_now(op);
}

/* `joined` starts as the window of a new row, and takes in the sessions that it touches. */
static void join_sessions(revising_sessions *op, session_owner *owner, row_session joined) {
    const int64_t time = joined.start;
    uint64_t index = list_count_up_to(&op->sessions, &owner->sessions, joined.end);
    for (; index > 0 && session_at(op, owner, index - 1)->end >= time; index--) {
        row_session *touched = session_at(op, owner, index - 1);
        joined.end = MAX(joined.end, touched->end);
        if (has_closed(op, touched) && !has_closed(op, &joined))
            withdraw_rows(op, owner, touched);
        if (touched->is_stale && touched->start <= time) {
            touched->end = joined.end;
            return;
        }
        joined.start = MIN(joined.start, touched->start);
        abandon_session(op, owner, index - 1);
    }
    add_session(op, owner, index, joined);
}

/* The row at `time` has just been erased from `position`. Its session may shrink, split or end. */
static void part_session(const revising_sessions *op, session_owner *owner, uint64_t position, int64_t time) {
    const int64_t gap_us = op->gate.spec->window.size_us;
    const uint64_t index = list_count_up_to(&op->sessions, &owner->sessions, time) - 1;
    row_session earlier = *session_at(op, owner, index);
    row_session later = earlier;
    const bool has_earlier = position > 0 && row_at(op, owner, position - 1)->time >= earlier.start;
    const bool has_later = position < owner->rows.count && row_at(op, owner, position)->time <= later.end;
    if (has_earlier)
        earlier.end = row_at(op, owner, position - 1)->time + gap_us;
    if (has_later)
        later.start = row_at(op, owner, position)->time;
    if (has_earlier && has_later && later.start <= earlier.end)
        return;
    abandon_session(op, owner, index);
    if (has_later)
        add_session(op, owner, index, later);
    if (has_earlier)
        add_session(op, owner, index, earlier);
}

static bool is_not_after(const void *listed, void *wanted) {
    const session_row *a = listed;
    const session_row *b = wanted;
    return a->time < b->time || (a->time == b->time && a->hash <= b->hash);
}

static void take_back(revising_sessions *op, session_owner *owner, session_row *item) {
    for (uint64_t position = list_search(&op->rows, &owner->rows, is_not_after, item); position-- > 0;) {
        const session_row *kept = row_at(op, owner, position);
        if (kept->time != item->time || kept->hash != item->hash)
            break;
        if (!row_equal(op->rows.heap, &op->layout, kept->row, item->row))
            continue;
        if (kept->end != NOT_EMITTED)
            emit(op, kept, ROW_DELETE);
        row_release(op->rows.heap, &op->layout, kept->row);
        list_erase(&op->rows, &owner->rows, position, 1);
        part_session(op, owner, position, item->time);
        return;
    }
    tally_add(report_tally(op->gate.context->reporter, "retractions left out, because their row is in no session",
                           "Start the change stream with a snapshot of its table, and send whole old rows."),
              1, NULL);
}

static void store_row(const revising_sessions *op, session_owner *owner, session_row *item) {
    item->turn = ++*HEAP_WRITE(op->rows.heap, uint64_t, op->next_turn);
    session_row *kept = list_insert(&op->rows, &owner->rows, list_search(&op->rows, &owner->rows, is_not_after, item));
    copy_words(kept, item, op->rows.item_size);
    row_keep(op->rows.heap, &op->layout, kept->row);
}

static void remove_if_empty(const revising_sessions *op, state_ref entry) {
    const session_owner *owner = HEAP_READ(op->rows.heap, session_owner, entry);
    if (owner->rows.count || owner->is_removed || op->keys.only)
        return;
    HEAP_WRITE(op->rows.heap, session_owner, entry)->is_removed = true;
    key_records_remove(&op->keys, &entry, 1);
}

/* They follow the rows of `input`, unless that is NULL. */
static silt_batch output_batch(const revising_sessions *op, const silt_batch *input) {
    const operator_context *context = op->gate.context;
    silt_batch out = batch_new(context->scratch, context->output.count, op->output.count);
    closed_windows windows = closed_windows_new(context->scratch, out.row_count);
    const char **rows = ARENA_ARRAY(context->scratch, const char *, out.row_count);
    uint32_t *causes = ARENA_ARRAY(context->scratch, uint32_t, out.row_count);
    out.kinds = arena_alloc(context->scratch, out.row_count);
    for (size_t i = 0; i < out.row_count; i++, windows.count++) {
        const session_change *change = &op->output.items[i];
        rows[i] = change->row;
        causes[i] = change->cause;
        out.kinds[i] = change->kind;
        windows.starts[i] = change->start;
        windows.ends[i] = change->end;
        windows.due_us[i] = change->due_us;
        windows.arrivals[i] = arrival_after_step(change->arrival);
    }
    rows_decode(context->heap, &op->layout, rows, out.row_count, context->scratch, out.columns);
    gate_label(&op->gate, &windows, &out);
    if (input)
        batch_follow(context->scratch, &out, input, causes);
    return out;
}

static bool apply_input(revising_sessions *op, silt_batch *out, silt_error *err) {
    silt_arena *scratch = op->gate.context->scratch;
    timed_rows timed;
    TRY(gate_admit_to_sessions(&op->gate, &op->input, &timed, err));
    op->input.row_count = 0;
    const silt_batch *rows = &timed.rows;
    const int64_t *times = gate_session_times(&op->gate, &timed);
    const state_ref *entries = key_records_upsert(&op->keys, rows);
    char *items = arena_alloc(scratch, (rows->row_count + 1) * op->rows.item_size);
    rows_encode(&op->layout, rows->columns, rows->row_count, items + sizeof(session_row), op->rows.item_size);
    uint64_t *hashes = ARENA_ZEROS(scratch, uint64_t, rows->row_count);
    if (op->gate.spec->input_retracts)
        columns_hash(rows->columns, rows->column_count, rows->row_count, hashes);

    for (size_t i = 0; i < rows->row_count; i++) {
        session_owner *owner = HEAP_WRITE(op->rows.heap, session_owner, entries[i]);
        session_row *item = (session_row *)(items + i * op->rows.item_size);
        *item = (session_row){times[i], (int64_t)hashes[i], .end = NOT_EMITTED};
        op->cause = (uint32_t)i;
        if (row_kind_retracts(batch_kind(rows, i))) {
            take_back(op, owner, item);
            continue;
        }
        store_row(op, owner, item);
        join_sessions(op, owner,
                      (row_session){times[i], times[i] + op->gate.spec->window.size_us,
                                    schedule_arrival(&op->schedule, rows, i), entries[i]});
    }
    for (size_t i = 0; rows->kinds && i < rows->row_count; i++)
        remove_if_empty(op, entries[i]);
    if (op->output.count)
        *out = output_batch(op, rows);
    return true;
}

static int compare_turns(const void *a, const void *b) {
    return ((const stale_row *)a)->turn < ((const stale_row *)b)->turn ? -1 : 1;
}

static void list_stale_rows(revising_sessions *op, const row_session *session) {
    const session_owner *owner = HEAP_READ(op->rows.heap, session_owner, session->key);
    const row_range range = rows_of(op, owner, session);
    const size_t pins = heap_pins(op->rows.heap);
    op->stale.length = op->stale_done = 0;
    for (uint64_t position = range.first; position < range.end; position++) {
        const session_row *item = row_at(op, owner, position);
        if (item->start != session->start || item->end != session->end)
            buffer_append(&op->stale, &(stale_row){item->turn, position}, sizeof(stale_row));
        heap_unpin(op->rows.heap, pins);
    }
    if (op->stale.length)
        qsort(op->stale.data, op->stale.length / sizeof(stale_row), sizeof(stale_row), compare_turns);
}

static void forget_session(const revising_sessions *op, const row_session *session) {
    session_owner *owner = HEAP_WRITE(op->rows.heap, session_owner, session->key);
    const row_range range = rows_of(op, owner, session);
    const size_t pins = heap_pins(op->rows.heap);
    for (uint64_t position = range.first; op->layout.text_count && position < range.end; position++) {
        row_release(op->rows.heap, &op->layout, row_at(op, owner, position)->row);
        heap_unpin(op->rows.heap, pins);
    }
    list_erase(&op->rows, &owner->rows, range.first, range.end - range.first);
    list_erase(&op->sessions, &owner->sessions, list_count_up_to(&op->sessions, &owner->sessions, session->start) - 1,
               1);
    remove_if_empty(op, session->key);
}

static void take_session(revising_sessions *op, schedule_item item) {
    row_session *session = HEAP_WRITE(op->rows.heap, row_session, item.ref);
    if (session->key && due_time(op, session) > (op->schedule.sorted ? item.due_us : time_now(op))) {
        put_on_schedule(op, item.ref);
    } else if (session->key && session->is_stale) {
        op->leaving = *session;
        op->leaving_due_us = op->gate.spec->window.has_no_clock ? WATERMARK_NONE : due_time(op, session);
        list_stale_rows(op, session);
        session->is_stale = false;
        if (policy_has_horizon(op->gate.spec->late))
            put_on_schedule(op, item.ref);
    } else {
        if (session->key)
            forget_session(op, session);
        heap_retire(op->rows.heap, item.ref, sizeof *session);
    }
}

static void emit_stale_row(revising_sessions *op) {
    const session_owner *owner = HEAP_READ(op->rows.heap, session_owner, op->leaving.key);
    const stale_row *next = (const stale_row *)op->stale.data + op->stale_done++;
    session_row *item = list_write(&op->rows, &owner->rows, next->position);
    const bool is_update = item->end != NOT_EMITTED;
    if (is_update && op->gate.spec->emits_update_before)
        emit(op, item, ROW_UPDATE_BEFORE);
    item->start = op->leaving.start;
    item->end = op->leaving.end;
    emit(op, item, is_update ? ROW_UPDATE_AFTER : ROW_INSERT);
}

static bool revising_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    revising_sessions *op = self;
    memset(&op->output, 0, sizeof op->output);
    if (op->input.row_count)
        return apply_input(op, out, err);
    for (size_t work = 0; work < op->gate.context->batch_rows && op->gate.is_closing; work++) {
        schedule_item item;
        if (op->stale_done * sizeof(stale_row) < op->stale.length)
            emit_stale_row(op);
        else if (schedule_take(&op->schedule, time_now(op), &item, 1))
            take_session(op, item);
        else
            op->gate.is_closing = false;
    }
    if (op->output.count)
        *out = output_batch(op, NULL);
    *flow = op->gate.is_closing ? FLOW_MORE : FLOW_DONE;
    return true;
}

static operator_waiting revising_waiting(void *self) {
    return schedule_waiting(&((revising_sessions *)self)->schedule);
}

const operator_type revising_session_operator = {
    .name = "RevisingSession",
    .open = revising_open,
    .push = revising_push,
    .advance = gate_advance,
    .pull = revising_pull,
    .hold_back = gate_hold_back,
    .waiting = revising_waiting,
};
