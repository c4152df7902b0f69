/* A session is on the schedule once, for a time no later than its closing. If it has grown by then it is put off, so a
 * row that extends it costs no timer. */
#include "operator/session_records.h"

#include "base/clock.h"

/* A batch on its way in. Rows wait to be added to their contents together, up to the next merge. */
typedef struct {
    const session_set *set;
    timed_rows timed;
    uint32_t *rows;
    state_ref *contents;
    size_t waiting;
} session_batch;

session_set sessions_open(window_gate *gate, session_content content) {
    session_set set = {.gate = gate, .content = content};
    set.keys = key_records_open(gate->context, gate->spec->key, sizeof(session_key));
    set.open = list_shape_of(gate->context->heap, sizeof(open_session));
    set.schedule = schedule_open(gate->context);
    if (gate->spec->late.corrects) {
        set.shelf = shelf_open(gate->context, gate->spec->key);
        set.expiries = timers_open(gate->context->heap, sizeof(key_expiry), false);
    }
    return set;
}

static inline void extend(const window_shape *shape, session *open, int64_t end) {
    if (shape->zone && end <= open->end)
        return;
    open->end = MAX(open->end, end);
    open->closes_at = shape->zone ? window_closes_at(shape, open->end) : open->end - US_PER_MS;
}

static void forget_closed(const session_set *set, session_key *key, int64_t closed_through) {
    uint64_t count = 0;
    while (count < key->open.count &&
           HEAP_READ(set->open.heap, session, open_at(set, key, count))->closes_at <= closed_through)
        count++;
    if (count) {
        list_erase(&set->open, &key->open, 0, count);
        note_latest(set, key);
    }
}

static bool add_waiting(session_batch *batch, silt_error *err) {
    const session_content *content = &batch->set->content;
    silt_arena *scratch = batch->set->gate->context->scratch;
    const size_t count = batch->waiting;
    if (count == 0)
        return true;
    batch->waiting = 0;
    arena_mark mark = arena_here(scratch);
    silt_batch rows = batch->rows[count - 1] - batch->rows[0] == count - 1
                          ? batch_slice(scratch, &batch->timed.rows, batch->rows[0], count)
                          : batch_gather(scratch, &batch->timed.rows, batch->rows, count);
    TRY(content->add(content->owner, &rows, batch->contents, err));
    arena_rewind(scratch, mark);
    return true;
}

/* The open session at `index` takes in the next. Its end grows, so its place on the schedule is still early enough. */
static bool absorb_next(session_batch *batch, session_key *key, uint64_t index, silt_error *err) {
    const session_set *set = batch->set;
    const state_ref into = open_at(set, key, index);
    const state_ref from = open_at(set, key, index + 1);
    session *earlier = write_session(set, into);
    session *later = write_session(set, from);
    extend(&set->gate->spec->window, earlier, later->end);
    earlier->arrival = MIN(earlier->arrival, later->arrival);
    later->key = 0;
    key->session_count--;
    list_erase(&set->open, &key->open, index + 1, 1);
    note_latest(set, key);
    TRY(add_waiting(batch, err));
    return set->content.merge(set->content.owner, content_of(into), content_of(from), err);
}

static state_ref add_session(const session_set *set, session_key *key, uint64_t index, session model) {
    state_ref ref = heap_alloc_zeroed(set->open.heap, sizeof(session) + set->content.size);
    *write_session(set, ref) = model;
    *(open_session *)list_insert(&set->open, &key->open, index) = (open_session){model.start, ref};
    key->session_count++;
    note_latest(set, key);
    schedule_add(&set->schedule, &(schedule_item){model.closes_at, ref, model.arrival}, 1);
    return ref;
}

/* Gives the row's session, or 0 if it is late. A session is at least a gap long, so a row touches two at most. */
static bool place_row(session_batch *batch, size_t row, state_ref entry, int64_t time, state_ref *out,
                      silt_error *err) {
    const session_set *set = batch->set;
    const window_shape *shape = &set->gate->spec->window;
    const int64_t end = time + shape->size_us;
    const int64_t closed_through = row_closed_through(&batch->timed, row);
    session_key *key = HEAP_WRITE(set->open.heap, session_key, entry);
    forget_closed(set, key, closed_through);

    uint64_t index = list_count_up_to(&set->open, &key->open, end);
    if (index == 0 || !reaches(set, key, index - 1, time)) {
        session fresh = {time, end, window_closes_at(shape, end),
                         schedule_arrival(&set->schedule, &batch->timed.rows, row), entry};
        *out = fresh.closes_at > closed_through ? add_session(set, key, index, fresh) : 0;
        return true;
    }
    index--;
    if (index > 0 && reaches(set, key, index - 1, time))
        TRY(absorb_next(batch, key, --index, err));
    open_session *listed = list_write(&set->open, &key->open, index);
    session *open = write_session(set, listed->session);
    listed->start = open->start = MIN(open->start, time);
    extend(shape, open, end);
    *out = listed->session;
    return true;
}

/* Most rows only extend their key's latest session. */
static inline state_ref extend_latest(const session_batch *batch, const window_shape *shape, size_t row,
                                      state_ref entry, int64_t time) {
    state_ref ref = HEAP_READ(batch->set->open.heap, session_key, entry)->latest;
    if (!ref)
        return 0;
    session *latest = write_session(batch->set, ref);
    if ((time < latest->start) | (time > latest->end) | (latest->closes_at <= row_closed_through(&batch->timed, row)))
        return 0;
    extend(shape, latest, time + shape->size_us);
    return ref;
}

/* A late row may have made a key that nothing else needs. */
static void remove_unused_keys(const session_set *set, const state_ref *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        session_key *key = HEAP_WRITE(set->open.heap, session_key, entries[i]);
        if (!key->session_count && !key->is_removed) {
            key->is_removed = true;
            key_records_remove(&set->keys, &entries[i], 1);
        }
    }
}

bool sessions_add(const session_set *set, const silt_batch *changes, silt_error *err) {
    silt_arena *scratch = set->gate->context->scratch;
    const window_shape shape = set->gate->spec->window;
    session_batch batch = {.set = set, .timed = gate_time(set->gate, changes)};
    if (set->gate->spec->late.corrects) /* The rows have been admitted, and what they touch is open. */
        batch.timed = (timed_rows){batch.timed.rows, batch.timed.times, .closed_through = WATERMARK_NONE};
    const size_t count = batch.timed.rows.row_count;
    batch.rows = ARENA_ARRAY(scratch, uint32_t, count);
    batch.contents = ARENA_ARRAY(scratch, state_ref, count);
    const int64_t *times = gate_session_times(set->gate, &batch.timed);
    const state_ref *entries = key_records_upsert(&set->keys, &batch.timed.rows);
    for (size_t i = 0; i < count; i++)
        heap_prefetch(set->open.heap, HEAP_READ(set->open.heap, session_key, entries[i])->latest);

    size_t late_count = 0;
    size_t example = 0;
    for (size_t i = 0; i < count; i++) {
        state_ref ref = extend_latest(&batch, &shape, i, entries[i], times[i]);
        if (!ref)
            TRY(place_row(&batch, i, entries[i], times[i], &ref, err));
        if (UNLIKELY(!ref)) {
            example = late_count++ ? example : i;
            gate_note_late(set->gate, &batch.timed, i);
            continue;
        }
        batch.rows[batch.waiting] = (uint32_t)i;
        batch.contents[batch.waiting++] = content_of(ref);
    }
    TRY(add_waiting(&batch, err));
    if (late_count == 0)
        return true;
    remove_unused_keys(set, entries, count);
    return gate_count_late(set->gate, &batch.timed, example, late_count, err);
}

/* Puts the session off, or retires it and, unless it was absorbed, lists it as closed. */
static void settle(const session_set *set, schedule_item item, closed_sessions *closed) {
    state_heap *heap = set->open.heap;
    const session *due = HEAP_READ(heap, session, item.ref);
    const int64_t now = set->schedule.sorted ? item.due_us : gate_closed_through(set->gate);
    if (due->key && due->closes_at > now) {
        schedule_add(&set->schedule, &(schedule_item){due->closes_at, item.ref, due->arrival}, 1);
        return;
    }
    if (!due->key || !set->gate->spec->late.corrects)
        heap_retire(heap, item.ref, sizeof(session) + set->content.size);
    if (!due->key)
        return;
    size_t i = closed->windows.count++;
    if (due->is_updated) {
        if (!closed->kinds)
            closed->kinds = arena_zeroed(set->gate->context->scratch, set->gate->context->batch_rows);
        closed->kinds[i] = ROW_UPDATE_AFTER;
    }
    closed->windows.starts[i] = due->start;
    closed->windows.ends[i] = due->end;
    closed->windows.due_us[i] = due->closes_at;
    closed->windows.arrivals[i] = due->arrival;
    closed->contents[i] = content_of(item.ref);
    closed->keys[i] = due->key;
    heap_prefetch(heap, due->key);
}

static void leave_keys(const session_set *set, const closed_sessions *closed) {
    state_ref *idle = ARENA_ARRAY(set->gate->context->scratch, state_ref, closed->windows.count);
    size_t idle_count = 0;
    for (size_t i = 0; i < closed->windows.count; i++) {
        session_key *key = HEAP_WRITE(set->open.heap, session_key, closed->keys[i]);
        if (set->gate->spec->late.corrects) {
            list_erase(&set->open, &key->open, list_count_up_to(&set->open, &key->open, closed->windows.starts[i]) - 1,
                       1);
            note_latest(set, key);
        } else {
            forget_closed(set, key, closed->windows.due_us[i]);
        }
        if (--key->session_count == 0)
            idle[idle_count++] = closed->keys[i];
    }
    key_records_remove(&set->keys, idle, idle_count);
}

closed_sessions sessions_take(const session_set *set) {
    const operator_context *context = set->gate->context;
    const size_t capacity = context->batch_rows;
    closed_sessions closed = {.windows = closed_windows_new(context->scratch, capacity),
                              .contents = ARENA_ARRAY(context->scratch, state_ref, capacity),
                              .keys = ARENA_ARRAY(context->scratch, state_ref, capacity)};
    schedule_item *items = ARENA_ARRAY(context->scratch, schedule_item, capacity);
    for (size_t room = capacity; room > 0 && set->gate->is_closing;) {
        size_t count = schedule_take(&set->schedule, gate_closed_through(set->gate), items, room);
        for (size_t i = 0; i < count; i++)
            settle(set, items[i], &closed);
        set->gate->is_closing = count > 0;
        room -= count;
    }
    leave_keys(set, &closed);
    return closed;
}
