/* OVER for rows that get their results once: each turn of the timeline sweeps its partition a little further. */
#include "operator/expiry.h"
#include "operator/over_sweep.h"
#include "operator/waiting.h"

typedef struct {
    const over_spec *spec;
    const operator_context *context;
    row_timeline timeline;
    over_sweep *sweep;
} final_over;

static bool release_idle(void *self, state_ref entry) {
    const final_over *op = self;
    row_partition *partition = partition_write(op->timeline.partitions, entry);
    TRY(!partition->turn_count);
    sweep_release(op->sweep, partition);
    partition_trim(op->timeline.partitions, partition, partition_end(partition));
    return true;
}

static bool over_open(const void *spec, operator_context *context, void **self, silt_error *err) {
    (void)err;
    final_over *op = ARENA_NEW(context->arena, final_over);
    op->spec = spec;
    op->context = context;
    size_t offset = op->spec->timeline.admits_stragglers ? sizeof(timeline_record) : sizeof(row_partition);
    op->sweep = sweep_open(op->spec, context, offset, false);
    op->timeline = timeline_open(context, &op->spec->timeline, sweep_record_size(op->sweep), 0);
    sweep_attach(op->sweep, op->timeline.partitions);
    if (!op->timeline.partitions->only)
        expiry_watch(context, &op->timeline.partitions->table, release_idle, op);
    *self = op;
    return true;
}

static bool over_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    return timeline_push(&((final_over *)self)->timeline, changes, err);
}

static bool over_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    timeline_advance(&((final_over *)self)->timeline, progress);
    return true;
}

static void close_turn(final_over *op, const timeline_turn *turn) {
    const timeline_spec *spec = &op->spec->timeline;
    const partition_table *partitions = op->timeline.partitions;
    row_partition *partition = partition_write(partitions, turn->entry);
    bool is_last = timeline_close_turn(&op->timeline, partition);
    if (op->timeline.watermark == WATERMARK_END)
        return;
    if (is_last && spec->reach_us) {
        const char *last_row = partition_row(partitions, partition, partition_end(partition) - 1);
        int64_t expiry_us = timeline_time(&op->timeline, last_row) + timeline_lifetime_us(spec);
        if (timeline_expires(&op->timeline, turn, partition, expiry_us)) {
            sweep_release(op->sweep, partition);
            partitions_remove(partitions, turn->entry);
            return;
        }
    }
    uint64_t needed = sweep_first_needed(op->sweep, partition);
    uint64_t next = sweep_position(op->sweep, partition);
    if (spec->admits_stragglers || spec->reach_us)
        needed = MIN(needed, next - (next > 0));
    partition_trim(partitions, partition, needed);
}

static bool over_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    final_over *op = self;
    const operator_context *context = op->context;
    const partition_table *partitions = op->timeline.partitions;
    size_t turn_count;
    const timeline_turn *turns = timeline_turns(&op->timeline, &turn_count, flow);
    if (!turn_count)
        return true;

    const timeline_turn **causes = ARENA_ARRAY(context->scratch, const timeline_turn *, context->batch_rows);
    size_t count = 0;
    size_t done = 0;
    for (bool has_room = true; has_room && done < turn_count; done += has_room) {
        const timeline_turn *turn = &turns[done];
        row_partition *partition = partition_write(partitions, turn->entry);
        uint64_t end = timeline_final_end(&op->timeline, turn, partition, sweep_position(op->sweep, partition));
        has_room = sweep_run(op->sweep, turn->entry, partition, end);
        for (const size_t taken = sweep_count(op->sweep); count < taken; count++)
            causes[count] = turn;
    }

    *out = batch_new(context->scratch, context->output.count, count);
    const char *const *rows;
    TRY(sweep_finish(op->sweep, &rows, out->columns + partitions->layout.column_count, err));
    rows_decode(context->heap, &partitions->layout, rows, count, context->scratch, out->columns);
    timeline_label(&op->timeline, causes, out);
    for (size_t i = 0; i < done; i++)
        close_turn(op, &turns[i]);
    return true;
}

static operator_waiting over_waiting(void *self) {
    return waiting_in_timers(&((final_over *)self)->timeline.timers, 1);
}

const operator_type over_operator = {
    .name = "Over",
    .open = over_open,
    .push = over_push,
    .advance = over_advance,
    .pull = over_pull,
    .waiting = over_waiting,
};
