/* A partition's mark says that it is on the agenda. */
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
        if (due_us[i] > watermark) {
            rows[count++] = (uint32_t)i;
            continue;
        }
        late = count == i ? i : late;
        operator_note_late(op->context, op->spec->table, "left out", batch, i, due_us[i], watermark);
    }
    if (count == batch->row_count)
        return true;
    TRY(operator_count_late(op->context, op->spec->table, "left out", batch->row_count - count, due_us[late],
                            MAX(batch->watermarks[late], closed), err));
    *batch = batch_gather(op->context->scratch, batch, rows, count);
    return true;
}

static bool final_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    const final_top_n *op = self;
    ranked_rows *ranked = op->ranked;
    silt_batch timely = *changes;
    if (op->spec->window && !goes_by_clock(op) && timely.watermarks)
        TRY(drop_late(op, &timely, err));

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
    return true;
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

static bool final_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    final_top_n *op = self;
    ranked_rows *ranked = op->ranked;
    if (op->is_closing && op->next_due == op->due.count)
        op->is_closing = take_due(op);
    if (!op->is_closing)
        return true;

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
            if (op->spec->window) { /* Otherwise the job is over. */
                ranked_clear_partition(ranked, entry);
                table_remove(&ranked->partitions, entry);
            }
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
    *flow = FLOW_MORE;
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
