/* A partition's mark says that it is on an agenda. */
#include "operator/agenda.h"
#include "operator/fold.h"
#include "operator/ranked_rows.h"
#include "operator/waiting.h"

/* A whole tick that only the end of the input reaches. */
#define DUE_AT_END (WATERMARK_END - WATERMARK_END % US_PER_MS)

/* How far the emitting of a partition has come. */
typedef struct {
    uint64_t position, rank;
    uint64_t peers_end; /* Where the rank next changes. */
} rank_cursor;

typedef struct {
    const top_n_spec *spec;
    const operator_context *context;
    ranked_rows *ranked;
    entry_agenda agenda;
    state_ref closed_through; /* An int64_t: partitions that are due at or before this time have been emitted. */

    bool is_closing;
    int64_t watermark;
    due_entries due; /* Copied to arrays that outlast a pull. */
    size_t next_due;
    rank_cursor cursor;

    void *reviser;       /* If late rows correct, a top_n_operator for the windows that have been emitted. */
    entry_agenda closed; /* Those, until they are beyond the horizon, if there is one. */
    bool is_revising;
} final_top_n;

static bool final_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    final_top_n *op = ARENA_NEW(context->arena, final_top_n);
    op->spec = spec;
    op->context = context;
    op->ranked = ranked_open(spec, context);
    op->agenda = agenda_open(context);
    op->closed_through = heap_alloc(context->heap, sizeof(int64_t));
    *HEAP_WRITE(context->heap, int64_t, op->closed_through) = WATERMARK_NONE;
    op->due.entries = ARENA_ARRAY(context->arena, state_ref, context->batch_rows);
    op->due.due_us = ARENA_ARRAY(context->arena, int64_t, context->batch_rows);
    op->due.arrivals = ARENA_ARRAY(context->arena, uint64_t, context->batch_rows);
    if (op->spec->late.corrects)
        op->reviser = top_n_over(op->ranked);
    if (policy_has_horizon(op->spec->late))
        op->closed = agenda_open(context);
    *self = op;
    return true;
}

static int64_t closed_through(const final_top_n *op) {
    return *HEAP_READ(op->context->heap, int64_t, op->closed_through);
}

static bool goes_by_clock(const final_top_n *op) {
    return op->spec->window && op->spec->window->is_processing_time;
}

/* When each row's partition is complete. */
static int64_t *due_times(const final_top_n *op, const silt_batch *batch) {
    silt_arena *scratch = op->context->scratch;
    const window_shape *window = op->spec->window;
    const int64_t *ends = window ? batch->columns[op->spec->window_end].i64 : NULL;
    int64_t *due_us = ARENA_ARRAY(scratch, int64_t, batch->row_count);
    for (size_t i = 0; i < batch->row_count; i++) {
        if (!window || column_is_null(&batch->columns[op->spec->window_end], i))
            due_us[i] = DUE_AT_END;
        else if (i > 0 && ends[i] == ends[i - 1] && due_us[i - 1] != DUE_AT_END)
            due_us[i] = due_us[i - 1];
        else
            due_us[i] = agenda_tick(window_closes_at(window, ends[i])) * US_PER_MS;
    }
    return due_us;
}

static bool drop_late(const final_top_n *op, silt_batch *batch, silt_error *err) {
    const int64_t *due_us = due_times(op, batch);
    const int64_t closed = closed_through(op);
    uint32_t *rows = ARENA_ARRAY(op->context->scratch, uint32_t, batch->row_count);
    size_t count = 0;
    size_t late = 0;
    for (size_t i = 0; i < batch->row_count; i++) {
        const int64_t watermark = MAX(batch->watermarks[i], closed);
        if (due_us[i] > policy_final_through(op->spec->late, watermark)) {
            rows[count++] = (uint32_t)i;
            continue;
        }
        late = count == i ? i : late;
        operator_note_late(op->context, op->spec->table, policy_fate(op->spec->late), batch, i, due_us[i], watermark);
    }
    if (count == batch->row_count)
        return true;
    TRY(operator_count_late(op->context, op->spec->table, policy_fate(op->spec->late), batch->row_count - count,
                            due_us[late], MAX(batch->watermarks[late], closed), err));
    *batch = batch_gather(op->context->scratch, batch, rows, count);
    return true;
}

/* Leaves in `batch` the rows of open windows, and returns the others. */
static silt_batch split_emitted(const final_top_n *op, silt_batch *batch) {
    silt_arena *scratch = op->context->scratch;
    const int64_t *due_us = due_times(op, batch);
    const int64_t closed = closed_through(op);
    uint32_t *rows[2] = {ARENA_ARRAY(scratch, uint32_t, batch->row_count),
                         ARENA_ARRAY(scratch, uint32_t, batch->row_count)};
    size_t counts[2] = {0};
    for (size_t i = 0; i < batch->row_count; i++) {
        const bool is_emitted = due_us[i] <= closed;
        rows[is_emitted][counts[is_emitted]++] = (uint32_t)i;
    }
    const silt_batch emitted = batch_filter(scratch, batch, NULL, rows[true], counts[true]);
    *batch = batch_filter(scratch, batch, NULL, rows[false], counts[false]);
    return emitted;
}

static void keep_until_horizon(const final_top_n *op, state_ref entry, int64_t due_us) {
    const bool has_horizon = policy_has_horizon(op->spec->late);
    ranked_write(op->ranked, entry)->is_marked = has_horizon;
    if (has_horizon)
        agenda_add(&op->closed, &(silt_batch){0}, &entry, &(uint32_t){0}, &due_us, 1);
}

static bool revise(final_top_n *op, const silt_batch *late, silt_error *err) {
    silt_arena *scratch = op->context->scratch;
    if (policy_has_horizon(op->spec->late)) {
        const int64_t *due_us = due_times(op, late);
        state_ref *entries = ARENA_ARRAY(scratch, state_ref, late->row_count);
        table_upsert(&op->ranked->partitions, batch_pick(scratch, late, op->spec->partition), late->row_count, scratch,
                     entries);
        for (size_t i = 0; i < late->row_count; i++) {
            if (!HEAP_READ(op->ranked->heap, ranked_partition, entries[i])->is_marked)
                keep_until_horizon(op, entries[i], due_us[i]);
        }
    }
    op->is_revising = true;
    return top_n_operator.push(op->reviser, 0, late, err);
}

static bool final_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    final_top_n *op = self;
    ranked_rows *ranked = op->ranked;
    silt_batch timely = *changes;
    if (op->spec->window && !goes_by_clock(op) && timely.watermarks)
        TRY(drop_late(op, &timely, err));
    const silt_batch late = op->reviser ? split_emitted(op, &timely) : (silt_batch){0};

    ranked_offers offers = ranked_offer(ranked, &timely);
    int64_t *due_us = due_times(op, &offers.batch);
    uint32_t *firsts = ARENA_ARRAY(op->context->scratch, uint32_t, offers.batch.row_count);
    size_t count = 0;
    for (size_t i = 0; i < offers.batch.row_count; i++) {
        uint64_t position = 0;
        if (ranked_locate(ranked, &offers, i, &position))
            ranked_apply(ranked, &offers, i, position);
        if (!HEAP_READ(ranked->heap, ranked_partition, offers.entries[i])->is_marked) {
            ranked_write(ranked, offers.entries[i])->is_marked = true;
            due_us[count] = due_us[i];
            firsts[count++] = (uint32_t)i;
        }
    }
    agenda_add(&op->agenda, &offers.batch, offers.entries, firsts, due_us, count);
    ranked_end_batch(ranked);
    ranked_release(ranked, 0);
    return late.row_count == 0 || revise(op, &late, err);
}

static bool final_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    final_top_n *op = self;
    int64_t now = progress->watermark;
    if (goes_by_clock(op) && now != WATERMARK_END)
        now = progress->clock_us - US_PER_MS; /* The last millisecond has to be over. */
    if (now > closed_through(op))
        *HEAP_WRITE(op->context->heap, int64_t, op->closed_through) = now;
    op->watermark = progress->watermark;
    op->is_closing = true;
    return true;
}

static bool take_due(final_top_n *op) {
    operator_flow flow = FLOW_DONE;
    due_entries due = agenda_take(&op->agenda, closed_through(op), &flow);
    op->due.count = due.count;
    op->next_due = 0;
    for (size_t i = 0; i < due.count; i++) {
        op->due.entries[i] = due.entries[i];
        op->due.due_us[i] = op->spec->window && !goes_by_clock(op) ? due.due_us[i] : due_after(op->watermark);
        op->due.arrivals[i] = due.arrivals[i];
    }
    return due.count > 0;
}

/* Moves past the next row, and gives its rank. */
static uint64_t next_rank(const final_top_n *op, const state_list *items, rank_cursor *cursor) {
    const top_n_function function = op->spec->function;
    uint64_t position = cursor->position++;
    if (position == cursor->peers_end) {
        cursor->rank = function == TOP_DENSE_RANK ? cursor->rank + 1 : position + 1;
        cursor->peers_end = function == TOP_ROW_NUMBER ? position + 1 : ranked_peers_end(op->ranked, items, position);
    }
    return cursor->rank;
}

static void remove_partition(const final_top_n *op, state_ref entry) {
    ranked_clear_partition(op->ranked, entry);
    table_remove(&op->ranked->partitions, entry);
}

static void expire(const final_top_n *op, operator_flow *flow) {
    if (!policy_has_horizon(op->spec->late) || closed_through(op) == WATERMARK_END)
        return;
    const due_entries due = agenda_take(&op->closed, policy_final_through(op->spec->late, closed_through(op)), flow);
    for (size_t i = 0; i < due.count; i++)
        remove_partition(op, due.entries[i]);
    ranked_release(op->ranked, 0);
}

static void emit_due(final_top_n *op, silt_batch *out) {
    ranked_rows *ranked = op->ranked;
    silt_arena *scratch = op->context->scratch;
    const size_t most = op->context->batch_rows;
    state_ref *rows = ARENA_ARRAY(scratch, state_ref, most);
    int64_t *ranks = ARENA_ARRAY(scratch, int64_t, most);
    int64_t *due_us = ARENA_ARRAY(scratch, int64_t, most);
    uint64_t *arrivals = ARENA_ARRAY(scratch, uint64_t, most);
    size_t count = 0;
    for (size_t seen = 0; seen < most && op->next_due < op->due.count; seen++) {
        const state_ref entry = op->due.entries[op->next_due];
        const state_list *items = &HEAP_READ(ranked->heap, ranked_partition, entry)->items;
        if (op->cursor.position == items->count || op->cursor.rank > op->spec->last) {
            if (op->reviser)
                keep_until_horizon(op, entry, op->due.due_us[op->next_due]);
            else if (op->spec->window) /* Otherwise the job is over. */
                remove_partition(op, entry);
            op->cursor = (rank_cursor){0};
            op->next_due++;
            continue;
        }
        state_ref row = ranked_at(ranked, items, op->cursor.position).row;
        uint64_t rank = next_rank(op, items, &op->cursor);
        if (rank < op->spec->first || rank > op->spec->last)
            continue;
        rows[count] = row;
        ranks[count] = (int64_t)rank;
        due_us[count] = op->due.due_us[op->next_due];
        arrivals[count++] = op->due.arrivals[op->next_due];
    }
    ranked_release(ranked, 0);
    if (count) {
        *out = ranked_decode(ranked, rows, ranks, count);
        operator_label_due(op->context, out, due_us, arrivals);
    }
}

static bool final_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    final_top_n *op = self;
    if (op->is_revising) {
        TRY(top_n_operator.pull(op->reviser, out, flow, err));
        op->is_revising = *flow == FLOW_MORE;
    } else if (op->is_closing && (op->next_due < op->due.count || take_due(op))) {
        emit_due(op, out);
        *flow = FLOW_MORE;
    } else if (op->is_closing) {
        expire(op, flow);
        op->is_closing = *flow == FLOW_MORE;
    }
    return true;
}

static operator_waiting final_waiting(void *self) {
    return waiting_in_timers(&((final_top_n *)self)->agenda.timers, 1);
}

const operator_type final_top_n_operator = {
    .name = "FinalTopN",
    .open = final_open,
    .push = final_push,
    .advance = final_advance,
    .pull = final_pull,
    .waiting = final_waiting,
};
