/* Closed sessions, while late rows may still touch them. Those that come back from the shelf lie among their key's open
 * ones, marked as emitted. */
#include "operator/session_records.h"

static size_t block_size(const session_set *set) {
    return sizeof(session) + set->content.size;
}

void sessions_shelve(const session_set *set, const closed_sessions *closed, silt_column *keys) {
    const shelved_windows windows = {closed->windows.count, keys, closed->windows.ends, closed->contents};
    if (windows.count)
        shelf_put(&set->shelf, &windows, gate_closed_through(set->gate));
}

static void put_back(const session_set *set, state_ref entry, state_ref ref) {
    session_key *key = HEAP_WRITE(set->open.heap, session_key, entry);
    session *closed = write_session(set, ref);
    closed->key = entry;
    closed->is_emitted = true;
    const uint64_t index = list_count_up_to(&set->open, &key->open, closed->start);
    *(open_session *)list_insert(&set->open, &key->open, index) = (open_session){closed->start, ref};
    key->session_count++;
    note_latest(set, key);
    if (policy_has_horizon(set->gate->spec->late)) {
        key->session_count++;
        timers_add(&set->expiries, &(key_expiry){closed->closes_at / US_PER_MS, entry}, 1);
    }
}

static void unshelve_since(const session_set *set, int64_t time_us) {
    silt_arena *scratch = set->gate->context->scratch;
    const arena_mark mark = arena_here(scratch);
    const size_t pins = heap_pins(set->open.heap);
    for (;;) {
        const shelved_windows windows = shelf_take_since(&set->shelf, time_us);
        if (windows.count == 0)
            return;
        state_ref *entries = ARENA_ARRAY(scratch, state_ref, windows.count);
        if (!set->keys.only)
            table_upsert(&set->keys.table, windows.keys, windows.count, scratch, entries);
        for (size_t i = 0; i < windows.count; i++)
            put_back(set, set->keys.only ? set->keys.only : entries[i], windows.refs[i] - sizeof(session));
        arena_rewind(scratch, mark);
        heap_unpin(set->open.heap, pins);
    }
}

/* The closed sessions that a batch touches. */
typedef struct {
    const session_set *set;
    const silt_batch *rows;
    closed_sessions *sessions;
    uint32_t *causes;
} reopening;

static void reopen(const reopening *work, state_ref ref, uint32_t row, int64_t time) {
    const session_set *set = work->set;
    const window_spec *spec = set->gate->spec;
    if (!HEAP_READ(set->open.heap, session, ref)->is_emitted)
        return;
    session *closed = write_session(set, ref);
    closed->is_emitted = false;
    /* Only a row that comes alone from the pacer is sure to be the last before the session closes again. */
    closed->is_updated = set->schedule.sorted && work->rows->row_count == 1 && time >= closed->start &&
                         time + spec->window.size_us <= closed->end;
    schedule_add(&set->schedule, &(schedule_item){closed->closes_at, ref, closed->arrival}, 1);
    if (closed->is_updated && !spec->emits_update_before)
        return;
    closed_windows *windows = &work->sessions->windows;
    const size_t i = windows->count++;
    windows->starts[i] = closed->start;
    windows->ends[i] = closed->end;
    windows->due_us[i] = closed->closes_at;
    windows->arrivals[i] = closed->arrival;
    work->sessions->contents[i] = content_of(ref);
    work->sessions->keys[i] = closed->key;
    work->sessions->kinds[i] = closed->is_updated ? ROW_UPDATE_BEFORE : ROW_DELETE;
    work->causes[i] = row;
}

/* No session that closed before this time reaches any of the rows. */
static int64_t earliest_reach(const window_shape *shape, const timed_rows *timed) {
    int64_t earliest = WATERMARK_END;
    for (size_t i = 0; i < timed->rows.row_count; i++)
        earliest = MIN(earliest, timed->times[i]);
    return floor_divide(earliest, US_PER_MS) * US_PER_MS - (session_reach_us(shape) - shape->size_us);
}

bool sessions_reopen(const session_set *set, silt_batch *changes, closed_sessions *out, uint32_t **causes,
                     silt_error *err) {
    silt_arena *scratch = set->gate->context->scratch;
    const window_shape *shape = &set->gate->spec->window;
    timed_rows timed;
    TRY(gate_admit_to_sessions(set->gate, changes, &timed, err));
    *changes = timed.rows;
    *out = (closed_sessions){0};
    const int64_t earliest = earliest_reach(shape, &timed);
    if (changes->row_count == 0 || earliest > gate_closed_through(set->gate))
        return true;
    unshelve_since(set, earliest);

    const size_t most = 2 * changes->row_count;
    *out = (closed_sessions){closed_windows_new(scratch, most), ARENA_ARRAY(scratch, state_ref, most),
                             ARENA_ARRAY(scratch, state_ref, most), arena_alloc(scratch, most)};
    *causes = ARENA_ARRAY(scratch, uint32_t, most);
    const reopening work = {set, changes, out, *causes};
    const int64_t *times = gate_session_times(set->gate, &timed);
    const state_ref *entries = key_records_upsert(&set->keys, changes);
    for (uint32_t row = 0; row < changes->row_count; row++) {
        const session_key *key = HEAP_READ(set->open.heap, session_key, entries[row]);
        uint64_t index = list_count_up_to(&set->open, &key->open, times[row] + shape->size_us);
        for (; index > 0 && reaches(set, key, index - 1, times[row]); index--)
            reopen(&work, open_at(set, key, index - 1), row, times[row]);
    }
    return true;
}

static void free_session(const session_set *set, state_ref ref) {
    set->content.release(set->content.owner, content_of(ref));
    heap_retire(set->open.heap, ref, block_size(set));
}

static void expire_key(const session_set *set, state_ref entry, int64_t through_us) {
    session_key *key = HEAP_WRITE(set->open.heap, session_key, entry);
    while (key->open.count) {
        const state_ref ref = open_at(set, key, 0);
        const session *oldest = HEAP_READ(set->open.heap, session, ref);
        if (!oldest->is_emitted || oldest->closes_at > through_us)
            break;
        free_session(set, ref);
        list_erase(&set->open, &key->open, 0, 1);
        key->session_count--;
    }
    note_latest(set, key);
    if (--key->session_count == 0)
        key_records_remove(&set->keys, &entry, 1);
}

bool sessions_expire(const session_set *set) {
    const operator_context *context = set->gate->context;
    int64_t through_us;
    if (set->gate->is_closing || __builtin_sub_overflow(gate_expired_through(set->gate),
                                                        session_reach_us(&set->gate->spec->window), &through_us))
        return false;
    const shelved_windows windows = shelf_take_through(&set->shelf, through_us);
    for (size_t i = 0; i < windows.count; i++)
        free_session(set, windows.refs[i] - sizeof(session));
    const char **due = ARENA_ARRAY(context->scratch, const char *, context->batch_rows);
    const size_t count = timers_take(&set->expiries, floor_divide(through_us, US_PER_MS), due, context->batch_rows);
    for (size_t i = 0; i < count; i++)
        expire_key(set, ((const key_expiry *)due[i])->key, through_us);
    return windows.count || count;
}
