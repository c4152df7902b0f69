#include "operator/over_sweep.h"

#include "operator/over_frame.h"

#include <strings.h>

typedef struct {
    uint64_t next;
    row_range peers; /* Of the last row that was taken in. Kept, as is the rank, only if a call needs them. */
    int64_t dense_rank;
} sweep_cursor;

/* A call that goes by positions, and has no accumulator. */
typedef struct {
    const over_call *call;
    int output;
    bool copies; /* Its result is a value of another row. */
    bool takes_last;
    union {
        const char **sources; /* NULL where there is no such row. */
        int64_t *integers;
        double *shares;
    };
} positional_call;

struct over_sweep {
    const operator_context *context;
    const partition_table *partitions;
    VECTOR(sliding_frame) frames;
    VECTOR(positional_call) positionals;
    size_t cursor_offset, record_size;
    bool revises, needs_peers, rows_have_peers;
    int64_t longest_lag;
    const char *nulls;

    const char **rows;
    size_t count;
};

static const over_bound peers_bound = {.kind = BOUND_PEERS};

static bool same_bound(const over_bound *a, const over_bound *b) {
    return a->kind == b->kind && a->offset == b->offset && a->limit_column == b->limit_column;
}

static void add_aggregate(over_sweep *sweep, const over_call *call, int output) {
    silt_arena *arena = sweep->context->arena;
    size_t i = 0;
    while (i < sweep->frames.count && !(same_bound(&sweep->frames.items[i].frame.start, &call->frame.start) &&
                                        same_bound(&sweep->frames.items[i].frame.end, &call->frame.end)))
        i++;
    if (i == sweep->frames.count)
        ARENA_PUSH(arena, &sweep->frames, (sliding_frame){.context = sweep->context, .frame = call->frame});
    ARENA_PUSH(arena, &sweep->frames.items[i].calls, call->call);
    ARENA_PUSH(arena, &sweep->frames.items[i].outputs, output);
}

static bool is_named(const over_call *call, const char *name) {
    return !call->analytic && strcasecmp(aggregate_name(call->call.function), name) == 0;
}

static void add_call(over_sweep *sweep, const over_call *call, int output) {
    /* Their accumulators would have to start again at each change inside a frame. */
    bool picks_end = sweep->revises && call->call.filter < 0 && !call->call.is_distinct &&
                     (is_named(call, "FIRST_VALUE") || is_named(call, "LAST_VALUE"));
    positional_call own = {.call = call, .output = output, .copies = picks_end};
    if (call->analytic) {
        analytic_id id = call->analytic->id;
        own.copies = id == ANALYTIC_LAG || id == ANALYTIC_LEAD;
        sweep->needs_peers |= !own.copies && id != ANALYTIC_ROW_NUMBER && id != ANALYTIC_NTILE;
        if (id == ANALYTIC_LAG)
            sweep->longest_lag = MAX(sweep->longest_lag, call->number);
    } else {
        sweep->needs_peers |= call->frame.start.kind == BOUND_PEERS || call->frame.end.kind == BOUND_PEERS;
        own.takes_last = is_named(call, "LAST_VALUE");
    }
    if (!call->analytic && !picks_end) {
        add_aggregate(sweep, call, output);
        return;
    }
    own.integers = ARENA_ARRAY(sweep->context->arena, int64_t, sweep->context->batch_rows);
    ARENA_PUSH(sweep->context->arena, &sweep->positionals, own);
}

over_sweep *sweep_open(const over_spec *spec, const operator_context *context, size_t offset, bool revises) {
    over_sweep *sweep = ARENA_NEW(context->arena, over_sweep);
    *sweep = (over_sweep){.context = context, .cursor_offset = offset, .revises = revises};
    sweep->rows_have_peers = revises || spec->timeline.clock != TIMELINE_ARRIVAL;
    for (int i = 0; i < spec->call_count; i++)
        add_call(sweep, &spec->calls[i], i);
    sweep->record_size = offset + (sweep->needs_peers ? sizeof(sweep_cursor) : offsetof(sweep_cursor, peers));
    for (size_t i = 0; i < sweep->frames.count; i++)
        frame_open(&sweep->frames.items[i], revises, revises || spec->timeline.reach_us || context->ttl_us,
                   &sweep->record_size);
    sweep->rows = ARENA_ARRAY(context->arena, const char *, context->batch_rows);
    return sweep;
}

size_t sweep_record_size(const over_sweep *sweep) {
    return sweep->record_size;
}

void sweep_attach(over_sweep *sweep, const partition_table *partitions) {
    sweep->partitions = partitions;
    sweep->nulls = row_of_nulls(sweep->context->arena, &partitions->layout);
}

static sweep_cursor *cursor_of(const over_sweep *sweep, const row_partition *partition) {
    return (sweep_cursor *)((char *)partition + sweep->cursor_offset);
}

uint64_t sweep_position(const over_sweep *sweep, const row_partition *partition) {
    return cursor_of(sweep, partition)->next;
}

size_t sweep_count(const over_sweep *sweep) {
    return sweep->count;
}

bool sweep_is_full(const over_sweep *sweep) {
    for (size_t i = 0; i < sweep->frames.count; i++) {
        if (frame_is_full(&sweep->frames.items[i]))
            return true;
    }
    return sweep->count == sweep->context->batch_rows;
}

/* The row at a partition's cursor. */
typedef struct {
    const partition_table *partitions;
    const row_partition *partition;
    const sweep_cursor *cursor;
    const char *row;
} current_row;

ALWAYS_INLINE uint64_t locate(const current_row *current, const over_bound *bound, bool is_end, uint64_t hint) {
    const uint64_t end = partition_end(current->partition);
    switch (bound->kind) {
    case BOUND_NONE:
        return is_end ? end : 0;
    case BOUND_ROWS:
        return MIN((uint64_t)MAX((int64_t)current->cursor->next + bound->offset + is_end, 0), end);
    case BOUND_PEERS:
        return is_end ? current->cursor->peers.end : current->cursor->peers.first;
    default:
        return bound_search(current->partitions, current->partition, bound, is_end, current->row, hint);
    }
}

static const char *pick_end(const current_row *current, const positional_call *own) {
    const over_call *call = own->call;
    const uint64_t first = locate(current, &call->frame.start, false, current->cursor->next);
    const uint64_t end = locate(current, &call->frame.end, true, current->cursor->next);
    for (uint64_t skipped = 0; first + skipped < end; skipped++) {
        uint64_t position = own->takes_last ? end - 1 - skipped : first + skipped;
        const char *row = partition_row(current->partitions, current->partition, position);
        if (!row_is_null(row, call->call.args.items[0]))
            return row;
    }
    return NULL;
}

static const char *row_if_any(const current_row *current, int64_t offset) {
    uint64_t position = current->cursor->next + (uint64_t)offset;
    bool exists = position < partition_end(current->partition);
    return exists ? partition_row(current->partitions, current->partition, position) : NULL;
}

static int64_t bucket_of(uint64_t position, uint64_t total, uint64_t buckets) {
    const uint64_t size = total / buckets;
    const uint64_t larger = total % buckets;
    const uint64_t in_larger = larger * (size + 1);
    return 1 + (int64_t)(position < in_larger ? position / (size + 1) : larger + (position - in_larger) / size);
}

static void note_position(const current_row *current, const positional_call *own, size_t index) {
    const sweep_cursor *cursor = current->cursor;
    const uint64_t total = partition_end(current->partition);
    if (!own->call->analytic) {
        own->sources[index] = pick_end(current, own);
        return;
    }
    switch (own->call->analytic->id) {
    case ANALYTIC_ROW_NUMBER:
        own->integers[index] = (int64_t)cursor->next + 1;
        break;
    case ANALYTIC_RANK:
        own->integers[index] = (int64_t)cursor->peers.first + 1;
        break;
    case ANALYTIC_DENSE_RANK:
        own->integers[index] = cursor->dense_rank;
        break;
    case ANALYTIC_PERCENT_RANK:
        own->shares[index] = total > 1 ? (double)cursor->peers.first / (double)(total - 1) : 0.0;
        break;
    case ANALYTIC_CUME_DIST:
        own->shares[index] = (double)cursor->peers.end / (double)total;
        break;
    case ANALYTIC_NTILE:
        own->integers[index] = bucket_of(cursor->next, total, (uint64_t)own->call->number);
        break;
    case ANALYTIC_LAG:
        own->sources[index] = row_if_any(current, -own->call->number);
        break;
    case ANALYTIC_LEAD:
        own->sources[index] = row_if_any(current, own->call->number);
        break;
    }
}

static bool move_frames(const over_sweep *sweep, state_ref entry, row_partition *partition,
                        const current_row *current) {
    for (size_t i = 0; i < sweep->frames.count; i++) {
        sliding_frame *frame = &sweep->frames.items[i];
        if (frame->is_shared_by_peers && !sweep->revises && sweep->needs_peers &&
            current->cursor->next > current->cursor->peers.first)
            continue;
        const row_range held = *frame_range(frame, partition);
        row_range wanted = {locate(current, &frame->frame.start, false, held.first),
                            locate(current, &frame->frame.end, true, held.end)};
        /* Rows that read the clock on different threads may be a little out of order. */
        if (!sweep->rows_have_peers) {
            wanted.first = MAX(MIN(wanted.first, current->cursor->next), held.first);
            wanted.end = MAX(MIN(wanted.end, current->cursor->next + 1), held.end);
        }
        wanted.end = MAX(wanted.end, wanted.first);
        TRY(frame_move(frame, sweep->partitions, entry, partition, wanted));
    }
    return true;
}

static uint64_t end_of_peers(const over_sweep *sweep, const current_row *current, uint64_t run_end) {
    /* Unless it revises, a run ends where its peers do. */
    if (!sweep->rows_have_peers || (!sweep->revises && current->cursor->next + 1 == run_end))
        return current->cursor->next + 1;
    if (!sweep->revises && sort_compare(&current->partitions->order, current->row,
                                        partition_row(current->partitions, current->partition, run_end - 1)) == 0)
        return run_end;
    return bound_search(current->partitions, current->partition, &peers_bound, true, current->row,
                        current->cursor->next + 1);
}

bool sweep_run(over_sweep *sweep, state_ref entry, row_partition *partition, uint64_t end) {
    const partition_table *partitions = sweep->partitions;
    sweep_cursor *cursor = cursor_of(sweep, partition);
    current_row current = {partitions, partition, cursor};
    for (; cursor->next < end; cursor->next++) {
        TRY(sweep->count < sweep->context->batch_rows);
        current.row = sweep->revises ? list_write(&partitions->shape, &partition->rows, cursor->next)
                                     : partition_row(partitions, partition, cursor->next);
        if (sweep->needs_peers && cursor->next >= cursor->peers.end) {
            cursor->peers = (row_range){cursor->next, end_of_peers(sweep, &current, end)};
            cursor->dense_rank++;
        }
        TRY(move_frames(sweep, entry, partition, &current));
        for (size_t i = 0; i < sweep->frames.count; i++)
            frame_read(&sweep->frames.items[i], entry, current.row);
        for (size_t i = 0; i < sweep->positionals.count; i++)
            note_position(&current, &sweep->positionals.items[i], sweep->count);
        sweep->rows[sweep->count++] = current.row;
    }
    return true;
}

static silt_column copy_values(const over_sweep *sweep, const positional_call *own) {
    const partition_table *partitions = sweep->partitions;
    const silt_column_list args = own->call->call.args;
    silt_arena *scratch = sweep->context->scratch;
    const char **sources = ARENA_ARRAY(scratch, const char *, sweep->count);
    for (size_t i = 0; i < sweep->count; i++)
        sources[i] = own->sources[i] ? own->sources[i] : sweep->nulls;
    silt_column column = partitions_column(partitions, sources, sweep->count, args.items[0]);
    for (size_t i = 0; args.count > 1 && column.nulls && i < sweep->count; i++) {
        if (own->sources[i])
            continue;
        column.nulls[i] = false;
        column_set(scratch, &column, sweep->count, i,
                   row_get(partitions->heap, &partitions->layout, sweep->rows[i], args.items[1]));
    }
    return column;
}

bool sweep_finish(over_sweep *sweep, const char *const **rows, silt_column *results, silt_error *err) {
    for (size_t i = 0; i < sweep->frames.count; i++)
        TRY(frame_finish(&sweep->frames.items[i], sweep->partitions, results, err));
    for (size_t i = 0; i < sweep->positionals.count; i++) {
        const positional_call *own = &sweep->positionals.items[i];
        results[own->output] =
            own->copies ? copy_values(sweep, own) : (silt_column){own->call->call.type, .i64 = own->integers};
    }
    *rows = sweep->rows;
    sweep->count = 0;
    return true;
}

uint64_t sweep_first_needed(const over_sweep *sweep, const row_partition *partition) {
    uint64_t first = (uint64_t)MAX((int64_t)sweep_position(sweep, partition) - sweep->longest_lag, 0);
    for (size_t i = 0; i < sweep->frames.count; i++) {
        const sliding_frame *frame = &sweep->frames.items[i];
        const row_range *range = frame_range(frame, partition);
        first = MIN(first, frame->retracts ? range->first : range->end);
    }
    return first;
}

void sweep_release(const over_sweep *sweep, row_partition *partition) {
    for (size_t i = 0; i < sweep->frames.count; i++)
        frame_clear(&sweep->frames.items[i], partition);
}

void sweep_change(over_sweep *sweep, state_ref entry, row_partition *partition, uint64_t position, const char *row,
                  bool is_insert) {
    for (size_t i = 0; i < sweep->frames.count; i++)
        frame_change(&sweep->frames.items[i], entry, partition, position, row, is_insert);
}

bool sweep_forget_first(over_sweep *sweep, state_ref entry, row_partition *partition, const char *row) {
    for (size_t i = 0; i < sweep->positionals.count; i++) {
        const over_call *call = sweep->positionals.items[i].call;
        TRY(call->analytic || call->frame.start.kind != BOUND_NONE);
    }
    for (size_t i = 0; i < sweep->frames.count; i++) {
        const sliding_frame *frame = &sweep->frames.items[i];
        const row_range *range = frame_range(frame, partition);
        TRY(frame->frame.start.kind != BOUND_NONE || (!frame->needs_order && range->first == 0 && range->end > 1));
    }
    for (size_t i = 0; i < sweep->frames.count; i++) {
        sliding_frame *frame = &sweep->frames.items[i];
        if (frame->frame.start.kind == BOUND_NONE)
            frame_range(frame, partition)->end--;
        else
            frame_change(frame, entry, partition, 0, row, false);
    }
    return true;
}

void sweep_seek(const over_sweep *sweep, row_partition *partition, uint64_t position, int64_t dense_rank) {
    sweep_cursor *cursor = cursor_of(sweep, partition);
    cursor->next = position;
    if (!sweep->needs_peers || position == partition_end(partition))
        return;
    const char *row = partition_row(sweep->partitions, partition, position);
    cursor->peers.first = bound_search(sweep->partitions, partition, &peers_bound, false, row, position);
    cursor->peers.end = bound_search(sweep->partitions, partition, &peers_bound, true, row, position + 1);
    cursor->dense_rank = dense_rank + (cursor->peers.first == position);
}
