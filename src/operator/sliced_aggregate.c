/* HOP and CUMULATE. The rows of a key that have the same first and last window are aggregated together, as a slice,
 * and a window's result is merged from its slices. A row that is partly late simply has a later first window.
 * Only a key's next window is on the schedule. If late rows correct, results go on the shelf. */
#include "operator/key_records.h"
#include "operator/schedule.h"
#include "operator/shelf.h"
#include "operator/window_groups.h"

enum {
    RECENT_SLICES = 4, /* Looked at one by one, before a search. */
    SEEN_BITS = 11,
    MERGES_PER_BATCH_ROW = 16, /* Bounds the state that one pull touches. */
};

typedef struct {
    int64_t first, last; /* Ends of windows. */
    state_ref record;
    uint64_t arrival; /* Of its first row. */
} slice;

typedef struct {
    state_list slices; /* By `first`, then by `last`, so those of the next window lead. */
    int64_t next_end, due_us;
    uint64_t arrival;
    uint32_t scheduled; /* Items on the schedule. One that an earlier window overtook stays there, and is ignored. */
    bool has_next;
} sliced_key;

typedef struct {
    window_gate gate;
    aggregator *aggregator;
    key_records keys;
    list_shape slices;
    state_schedule schedule;
    size_t keys_per_pull;

    /* Only if late rows correct. */
    window_shelf shelf;    /* Each window's end and record, */
    window_groups emitted; /* until a late row moves it here. */
    silt_batch late_rows;
    window_fanout late_pairs;
    int64_t earliest_late_us;
} sliced_aggregate;

static bool sliced_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    (void)err;
    const window_spec *spec = untyped;
    sliced_aggregate *op = ARENA_NEW(context->arena, sliced_aggregate);
    op->gate = gate_open(spec, context);
    aggregator_spec calls = gate_calls(&op->gate);
    if (spec->late.corrects) {
        op->shelf = shelf_open(context, spec->key);
        op->emitted = window_groups_open(&op->gate);
        op->aggregator = op->emitted.groups.aggregator;
    } else {
        op->aggregator = aggregator_open(&calls, context->arena, context->heap, context->reporter);
    }
    op->keys = key_records_open(context, spec->key, sizeof(sliced_key));
    op->slices = list_shape_of(context->heap, sizeof(slice));
    op->schedule = schedule_open(context);
    size_t merges = spec->window.kind == WINDOW_HOP ? (size_t)(spec->window.size_us / spec->window.step_us) : 1;
    op->keys_per_pull = MAX(context->batch_rows * MERGES_PER_BATCH_ROW / MAX(merges, (size_t)MERGES_PER_BATCH_ROW), 1);
    *self = op;
    return true;
}

static state_ref new_record(const sliced_aggregate *op) {
    return heap_alloc_zeroed(op->slices.heap, aggregator_record_size(op->aggregator));
}

/* Returns what the caller is to put on the schedule. */
static schedule_item set_next_window(const sliced_aggregate *op, state_ref entry, int64_t end, uint64_t arrival) {
    sliced_key *key = HEAP_WRITE(op->slices.heap, sliced_key, entry);
    key->has_next = true;
    key->next_end = end;
    key->due_us = window_closes_at(&op->gate.spec->window, end);
    key->arrival = arrival;
    key->scheduled++;
    return (schedule_item){key->due_us, entry, arrival};
}

static inline bool is_at_most(const void *listed, void *wanted) {
    const slice *a = listed;
    const slice *b = wanted;
    return (a->first < b->first) | ((a->first == b->first) & (a->last <= b->last));
}

static state_ref find_or_add_slice(const sliced_aggregate *op, state_ref entry, slice wanted) {
    sliced_key *key = HEAP_WRITE(op->slices.heap, sliced_key, entry);
    uint64_t index = list_search(&op->slices, &key->slices, is_at_most, &wanted);
    const slice *found = index ? list_read(&op->slices, &key->slices, index - 1) : NULL;
    if (found && found->first == wanted.first && found->last == wanted.last)
        return found->record;
    wanted.record = new_record(op);
    *(slice *)list_insert(&op->slices, &key->slices, index) = wanted;
    if (!key->has_next || wanted.first < key->next_end) {
        schedule_item item = set_next_window(op, entry, wanted.first, wanted.arrival);
        schedule_add(&op->schedule, &item, 1);
    }
    return wanted.record;
}

static inline state_ref find_recent_slice(const sliced_aggregate *op, state_ref entry, int64_t first, int64_t last) {
    const state_list *slices = &HEAP_READ(op->slices.heap, sliced_key, entry)->slices;
    for (uint64_t back = 1; back <= MIN(slices->count, (uint64_t)RECENT_SLICES); back++) {
        const slice *recent = list_read(&op->slices, slices, slices->count - back);
        if (recent->first == first && recent->last == last)
            return recent->record;
    }
    return 0;
}

static void prefetch_slices(const sliced_aggregate *op, state_ref entry) {
    const state_list *slices = &HEAP_READ(op->slices.heap, sliced_key, entry)->slices;
    heap_prefetch(op->slices.heap, slices->root);
    heap_prefetch(op->slices.heap,
                  slices->root + (slices->height == 0 && slices->count ? slices->count - 1 : 0) * sizeof(slice));
}

/* Gives each row the first row of the batch that is known to have the same slice, which may be itself, and lists those.
 * Rows of a busy key then share one look at its slices. */
static size_t find_leaders(silt_arena *scratch, const windowed_rows *batch, const state_ref *entries,
                           uint32_t *restrict leader_of, uint32_t *restrict leaders) {
    const uint32_t *windows = batch->firsts.of_row;
    const int64_t *lasts = batch->lasts;
    uint32_t *restrict seen = ARENA_ZEROS(scratch, uint32_t, 1 << SEEN_BITS);
    size_t count = 1;
    leaders[0] = leader_of[0] = 0;
    for (uint32_t i = 1; i < batch->rows.row_count; i++) {
        uint32_t *slot = &seen[(entries[i] + windows[i]) * UINT64_C(0x9E3779B97F4A7C15) >> (64 - SEEN_BITS)];
        const uint32_t other = *slot;
        const bool follows =
            (entries[other] == entries[i]) & (windows[other] == windows[i]) & (lasts[other] == lasts[i]);
        *slot = leader_of[i] = follows ? other : i;
        leaders[count] = i;
        count += !follows;
    }
    return count;
}

static state_ref *find_slices(const sliced_aggregate *op, const windowed_rows *batch) {
    silt_arena *scratch = op->gate.context->scratch;
    const size_t count = batch->rows.row_count;
    const state_ref *entries = key_records_upsert(&op->keys, &batch->rows);
    uint32_t *leader_of = ARENA_ARRAY(scratch, uint32_t, count);
    uint32_t *leaders = ARENA_ARRAY(scratch, uint32_t, count);
    const size_t leader_count = find_leaders(scratch, batch, entries, leader_of, leaders);
    for (size_t l = 0; l < leader_count; l++)
        prefetch_slices(op, entries[leaders[l]]);

    state_ref *records = ARENA_ARRAY(scratch, state_ref, count);
    for (size_t l = 0; l < leader_count; l++) {
        const size_t row = leaders[l];
        slice wanted = {batch->firsts.ends[batch->firsts.of_row[row]], batch->lasts[row],
                        .arrival = schedule_arrival(&op->schedule, &batch->rows, row)};
        records[row] = find_recent_slice(op, entries[row], wanted.first, wanted.last);
        if (!records[row])
            records[row] = find_or_add_slice(op, entries[row], wanted);
    }
    for (size_t i = 0; i < count; i++)
        records[i] = records[leader_of[i]];
    return records;
}

static bool sliced_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    sliced_aggregate *op = self;
    silt_arena *scratch = op->gate.context->scratch;
    windowed_rows batch;
    TRY(gate_admit(&op->gate, changes, &batch, err));
    if (op->gate.spec->late.corrects) {
        op->late_rows = batch.rows;
        op->late_pairs = gate_split_emitted(&op->gate, &batch, &op->earliest_late_us);
    }
    if (batch.rows.row_count == 0)
        return true;
    group_batch groups = aggregator_groups(op->aggregator, find_slices(op, &batch), batch.rows.row_count, scratch);
    return aggregator_update(op->aggregator, &groups, &batch.rows, scratch, err);
}

typedef VECTOR(state_ref) ref_list;

typedef struct {
    ref_list into, from;
} merge_list;

/* What closing one window for each of some keys comes to. */
typedef struct {
    silt_arena *scratch;
    merge_list joins;  /* Of slices that become one. */
    merge_list merges; /* Of slices into results, after those. */
    ref_list results;  /* The record of each window. */
    ref_list spent;    /* Records to free afterwards. */
    ref_list idle;     /* Keys to remove. */
    VECTOR(schedule_item) next_windows;
    VECTOR(slice) held; /* Of the window in hand. */
} closing_work;

static void add_merge(silt_arena *scratch, merge_list *list, state_ref into, state_ref from) {
    ARENA_PUSH(scratch, &list->into, into);
    ARENA_PUSH(scratch, &list->from, from);
}

static bool run_merges(const sliced_aggregate *op, const merge_list *list, silt_error *err) {
    return aggregator_merge(op->aggregator, list->into.items, list->from.items, list->into.count,
                            op->gate.context->scratch, err);
}

/* Holds the slices of the key's next window, and returns how many there were. Neighbours with the same last window
 * share all that are left, so they become one. That is how CUMULATE keeps a running result. */
static uint64_t hold_slices(const sliced_aggregate *op, const sliced_key *key, closing_work *work) {
    work->held.count = 0;
    uint64_t count = 0;
    for (; count < key->slices.count; count++) {
        const slice *next = list_read(&op->slices, &key->slices, count);
        if (next->first > key->next_end)
            break;
        heap_prefetch(op->slices.heap, next->record);
        slice *previous = work->held.count ? &work->held.items[work->held.count - 1] : NULL;
        if (previous && previous->last == next->last) {
            previous->arrival = MIN(previous->arrival, next->arrival);
            add_merge(work->scratch, &work->joins, previous->record, next->record);
            ARENA_PUSH(work->scratch, &work->spent, next->record);
        } else {
            ARENA_PUSH(work->scratch, &work->held, *next);
        }
    }
    return count;
}

/* The result is built in the leading slice if no later window needs that. */
static void merge_window(const sliced_aggregate *op, int64_t end, closing_work *work) {
    const slice *held = work->held.items;
    state_ref result = held[0].record;
    const bool is_shelved = op->gate.spec->late.corrects;
    if ((work->held.count > 1 || is_shelved) && held[0].last != end) {
        result = new_record(op);
        if (!is_shelved)
            ARENA_PUSH(work->scratch, &work->spent, result);
    }
    for (size_t i = 0; i < work->held.count; i++) {
        if (held[i].record != result)
            add_merge(work->scratch, &work->merges, result, held[i].record);
    }
    ARENA_PUSH(work->scratch, &work->results, result);
}

/* Puts back the held slices that have windows left, in the place of the list's first `count`. */
static void expire_slices(const sliced_aggregate *op, sliced_key *key, uint64_t count, closing_work *work) {
    for (size_t i = work->held.count; i-- > 0;) {
        const slice *held = &work->held.items[i];
        if (held->last != key->next_end)
            *(slice *)list_write(&op->slices, &key->slices, --count) = *held;
        else if (i > 0 || !op->gate.spec->late.corrects)
            ARENA_PUSH(work->scratch, &work->spent, held->record);
    }
    if (count)
        list_erase(&op->slices, &key->slices, 0, count);
}

static schedule_item move_to_next_window(const sliced_aggregate *op, state_ref entry, const sliced_key *key) {
    const slice *leading = list_read(&op->slices, &key->slices, 0);
    int64_t end = MAX(key->next_end + op->gate.spec->window.step_us, leading->first);
    uint64_t arrival = leading->arrival;
    for (uint64_t i = 1; op->schedule.sorted && i < key->slices.count; i++) {
        const slice *next = list_read(&op->slices, &key->slices, i);
        if (next->first > end)
            break;
        arrival = MIN(arrival, next->arrival);
    }
    return set_next_window(op, entry, end, arrival);
}

static void close_window(const sliced_aggregate *op, state_ref entry, closing_work *work) {
    sliced_key *key = HEAP_WRITE(op->slices.heap, sliced_key, entry);
    uint64_t count = hold_slices(op, key, work);
    merge_window(op, key->next_end, work);
    expire_slices(op, key, count, work);
    if (key->slices.count)
        ARENA_PUSH(work->scratch, &work->next_windows, move_to_next_window(op, entry, key));
    else if (!key->scheduled)
        ARENA_PUSH(work->scratch, &work->idle, entry);
}

/* Lists the keys whose next window these items are for, and their windows. */
static state_ref *claim_windows(const sliced_aggregate *op, const schedule_item *items, size_t count,
                                closed_windows *closed, closing_work *work) {
    state_ref *entries = ARENA_ARRAY(work->scratch, state_ref, count);
    for (size_t i = 0; i < count; i++) {
        sliced_key *key = HEAP_WRITE(op->slices.heap, sliced_key, items[i].ref);
        key->scheduled--;
        if (key->has_next && key->due_us == items[i].due_us && key->arrival == items[i].arrival) {
            key->has_next = false;
            prefetch_slices(op, items[i].ref);
            closed->ends[closed->count] = key->next_end;
            closed->due_us[closed->count] = key->due_us;
            closed->arrivals[closed->count] = key->arrival;
            entries[closed->count++] = items[i].ref;
        } else if (!key->scheduled && !key->slices.count) {
            ARENA_PUSH(work->scratch, &work->idle, items[i].ref);
        }
    }
    return entries;
}

static void free_records(const sliced_aggregate *op, ref_list spent, silt_arena *scratch) {
    group_batch groups = aggregator_groups(op->aggregator, spent.items, spent.count, scratch);
    aggregator_release(op->aggregator, groups.records, spent.count);
    const size_t size = aggregator_record_size(op->aggregator);
    for (size_t i = 0; i < spent.count; i++)
        heap_retire(op->slices.heap, spent.items[i], size);
}

static bool unshelve(const sliced_aggregate *op, const shelved_windows *windows, silt_error *err) {
    silt_arena *scratch = op->gate.context->scratch;
    windows->keys[op->gate.spec->key.count] = (silt_column){&type_bigint, .i64 = windows->numbers};
    const state_ref *entries = groups_upsert(&op->emitted.groups, windows->keys, windows->count);
    const group_batch groups = aggregator_groups(op->aggregator, entries, windows->count, scratch);
    for (size_t i = 0; i < windows->count; i++)
        group_mark(groups.records[i]);
    const window_list ends = {.ends = windows->numbers, .count = windows->count};
    window_groups_keep(&op->emitted, entries, gate_closing_times(&op->gate, &ends), windows->count);
    TRY(aggregator_merge(op->aggregator, entries, windows->refs, windows->count, scratch, err));
    free_records(op, (ref_list){windows->refs, windows->count}, scratch);
    return true;
}

static bool revise_more(sliced_aggregate *op, silt_batch *out, operator_flow *flow, silt_error *err) {
    const shelved_windows windows = shelf_take_since(&op->shelf, op->earliest_late_us);
    if (windows.count) {
        *flow = FLOW_MORE;
        return unshelve(op, &windows, err);
    }
    const window_pairs pairs = window_fanout_next(&op->late_pairs, &op->gate.spec->window, op->gate.context, flow);
    const silt_batch rows = batch_gather(op->gate.context->scratch, &op->late_rows, pairs.rows, pairs.count);
    return pairs.count == 0 || window_groups_revise(&op->emitted, &rows, pairs.ends, out, err);
}

static void expire(const sliced_aggregate *op, operator_flow *flow) {
    const shelved_windows windows = shelf_take_through(&op->shelf, gate_expired_through(&op->gate));
    if (windows.count) {
        free_records(op, (ref_list){windows.refs, windows.count}, op->gate.context->scratch);
        *flow = FLOW_MORE;
    }
    window_groups_expire(&op->emitted, flow);
}

static bool sliced_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    sliced_aggregate *op = self;
    silt_arena *scratch = op->gate.context->scratch;
    if (op->late_pairs.row < op->late_pairs.row_count)
        return revise_more(op, out, flow, err);
    if (!op->gate.is_closing)
        return true;
    schedule_item *items = ARENA_ARRAY(scratch, schedule_item, op->keys_per_pull);
    size_t count = schedule_take(&op->schedule, gate_closed_through(&op->gate), items, op->keys_per_pull);
    if (count == 0) {
        if (policy_has_horizon(op->gate.spec->late))
            expire(op, flow);
        op->gate.is_closing = *flow == FLOW_MORE;
        return true;
    }
    *flow = FLOW_MORE;

    closing_work work = {.scratch = scratch};
    closed_windows closed = closed_windows_new(scratch, count);
    const state_ref *entries = claim_windows(op, items, count, &closed, &work);
    for (size_t i = 0; i < closed.count; i++)
        close_window(op, entries[i], &work);
    schedule_add(&op->schedule, work.next_windows.items, work.next_windows.count);
    TRY(run_merges(op, &work.joins, err) && run_merges(op, &work.merges, err));
    char **records = aggregator_groups(op->aggregator, work.results.items, closed.count, scratch).records;
    silt_column *keys = key_records_keys(&op->keys, entries, closed.count);
    TRY(gate_emit(&op->gate, &closed, keys, op->aggregator, records, out, err));
    if (op->gate.spec->late.corrects) {
        const shelved_windows windows = {closed.count, keys, closed.ends, work.results.items};
        shelf_put(&op->shelf, &windows, gate_closed_through(&op->gate));
    }
    free_records(op, work.spent, scratch);
    key_records_remove(&op->keys, work.idle.items, work.idle.count);
    return true;
}

static operator_waiting sliced_waiting(void *self) {
    return schedule_waiting(&((sliced_aggregate *)self)->schedule);
}

const operator_type sliced_aggregate_operator = {
    .name = "SlicedAggregate",
    .open = sliced_open,
    .push = sliced_push,
    .advance = gate_advance,
    .pull = sliced_pull,
    .waiting = sliced_waiting,
};
