/* Each row that becomes its key's earliest goes on the agenda, and the first of those to come due emits the record.
 * The record's mark says that this has happened; it then holds no row. */
#include "operator/agenda.h"
#include "operator/deduplicate.h"
#include "operator/expiry.h"
#include "operator/fold.h"
#include "operator/kept_rows.h"
#include "operator/waiting.h"

typedef struct {
    const deduplicate_spec *spec;
    const operator_context *context;
    kept_rows kept;
    entry_agenda agenda;
    bool is_releasing;
    int64_t watermark;
} earliest;

/* How often the agenda still names a record, in the rest of its owner's bytes. At the most it stays there. */
static uint16_t *mentions(char *record) {
    return (uint16_t *)(record + 2);
}

static bool is_finished_with(void *self, state_ref entry) {
    return *mentions(kept_write(&((const earliest *)self)->kept, entry)) == 0;
}

static bool earliest_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    earliest *op = ARENA_NEW(context->arena, earliest);
    op->spec = spec;
    op->context = context;
    op->kept = kept_open(context, op->spec->key);
    op->agenda = agenda_open(context);
    expiry_watch(context, &op->kept.table, is_finished_with, op);
    *self = op;
    return true;
}

static bool drop_late(const earliest *op, const silt_batch *input, silt_batch *timely, silt_error *err) {
    const int64_t *times = input->columns[op->spec->time_column].i64;
    uint32_t *rows = ARENA_ARRAY(op->context->scratch, uint32_t, input->row_count);
    size_t count = 0;
    size_t late = 0;
    for (size_t i = 0; i < input->row_count; i++) {
        if (times[i] >= input->watermarks[i]) {
            rows[count++] = (uint32_t)i;
            continue;
        }
        late = count == i ? i : late;
        operator_note_late(op->context, op->spec->table, "left out", input, i, times[i], input->watermarks[i]);
    }
    *timely = *input;
    if (count == input->row_count)
        return true;
    *timely = batch_gather(op->context->scratch, input, rows, count);
    return operator_count_late(op->context, op->spec->table, "left out", input->row_count - count, times[late],
                               input->watermarks[late], err);
}

static bool earliest_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    const earliest *op = self;
    const kept_rows *kept = &op->kept;
    const int time_column = op->spec->time_column;
    silt_batch batch;
    TRY(drop_late(op, changes, &batch, err));

    kept_offers offers = kept_offer(kept, &batch);
    uint32_t *rows = ARENA_ARRAY(op->context->scratch, uint32_t, batch.row_count);
    int64_t *due_us = ARENA_ARRAY(op->context->scratch, int64_t, batch.row_count);
    size_t count = 0;
    for (size_t i = 0; i < batch.row_count; i++) {
        const char *held = heap_read(op->context->heap, offers.entries[i], kept->layout.size);
        int64_t time = batch.columns[time_column].i64[i];
        if ((held[0] & KEPT_MARKED) || (kept_is_present(held) && row_i64(&kept->layout, held, time_column) <= time))
            continue;
        row_release(op->context->heap, &kept->layout, held);
        char *record = kept_write(kept, offers.entries[i]);
        uint16_t mentioned = *mentions(record);
        kept_store(kept, record, offers.rows + i * kept->layout.size);
        *mentions(record) = mentioned + (mentioned < UINT16_MAX);
        due_us[count] = MAX(time, due_after(batch.watermarks[i]));
        rows[count++] = (uint32_t)i;
    }
    agenda_add(&op->agenda, &batch, offers.entries, rows, due_us, count);
    return true;
}

static bool earliest_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    earliest *op = self;
    op->watermark = progress->watermark;
    op->is_releasing = true;
    return true;
}

static bool earliest_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)err;
    earliest *op = self;
    if (!op->is_releasing)
        return true;
    due_entries due = agenda_take(&op->agenda, op->watermark, flow);
    op->is_releasing = *flow == FLOW_MORE;

    const char **rows = ARENA_ARRAY(op->context->scratch, const char *, due.count);
    uint32_t *positions = ARENA_ARRAY(op->context->scratch, uint32_t, due.count);
    size_t count = 0;
    for (size_t i = 0; i < due.count; i++) {
        char *record = kept_write(&op->kept, due.entries[i]);
        *mentions(record) -= *mentions(record) < UINT16_MAX;
        if (record[0] & KEPT_MARKED)
            continue;
        record[0] = KEPT_MARKED;
        row_release(op->context->heap, &op->kept.layout, record);
        rows[count] = record;
        positions[count++] = (uint32_t)i;
    }
    if (count) {
        due_entries_keep(&due, positions, count);
        *out = kept_decode(&op->kept, rows, count);
        operator_label_due(op->context, out, due.due_us, due.arrivals);
    }
    return true;
}

static operator_waiting earliest_waiting(void *self) {
    return waiting_in_timers(&((earliest *)self)->agenda.timers, 1);
}

const operator_type earliest_operator = {
    .name = "Earliest",
    .open = earliest_open,
    .push = earliest_push,
    .advance = earliest_advance,
    .pull = earliest_pull,
    .waiting = earliest_waiting,
};
