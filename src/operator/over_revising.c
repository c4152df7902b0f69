/* OVER for rows that may come and go anywhere in their partition. Each row is stored with the results that it was last
 * emitted with. A change sweeps the rows that it can reach, and those whose results differ are updated.
 * When folding, those rows join the partition's stale range instead. That is swept when the step ends, or when a change
 * comes that is far from it. */
#include "base/buffer.h"
#include "operator/expiry.h"
#include "operator/fold.h"
#include "operator/over_bounds.h"
#include "operator/over_sweep.h"

enum { RESULTS_EMITTED = 1 }; /* In the owner's bytes of a row of results. */

/* The sweep's part follows it. */
typedef struct {
    row_partition partition;
    row_range stale;
    uint64_t swept; /* Rows of stale ranges that made way for others in this step. */
    bool is_folded; /* It is in the fold. */
} over_record;

/* The part of a sweep that one change caused. */
typedef struct {
    uint32_t cause;
    state_ref entry;
    size_t first;       /* Its first row in the sweep. */
    const char *erased; /* A copy of the item that it took out, or NULL. */
} over_revision;

typedef struct {
    const over_spec *spec;
    const operator_context *context;
    partition_table *partitions;
    over_sweep *sweep;
    row_layout results;
    int dense_rank;        /* Which result is one, or -1. */
    bool is_alike_for_all; /* All rows of a partition have the same results. */

    step_fold *fold;
    fold_run run;

    const silt_batch *input; /* NULL while the stale ranges of a run are swept, which then stand for the changes. */
    partition_offers offers;
    uint32_t next_change, change_count;
    bool is_sweeping; /* For the change before the next, which reaches up to `end`. */
    uint64_t end;

    over_revision *revisions;
    size_t revision_count;
    silt_buffer items, kinds, causes; /* The output of one pull. */
    size_t update_count, work;
} revising_over;

static void free_output(void *self) {
    revising_over *op = self;
    buffer_free(&op->items);
    buffer_free(&op->kinds);
    buffer_free(&op->causes);
}

static bool release_idle(void *self, state_ref entry) {
    const revising_over *op = self;
    const partition_table *partitions = op->partitions;
    row_partition *partition = partition_write(partitions, entry);
    const size_t pins = heap_pins(partitions->heap);
    for (uint64_t position = 0; position < partition_end(partition); position++) {
        const char *item = partition_row(partitions, partition, position);
        row_release(partitions->heap, &op->results, item + partitions->layout.size);
        heap_unpin(partitions->heap, pins);
    }
    sweep_release(op->sweep, partition);
    partition_trim(partitions, partition, partition_end(partition));
    return true;
}

static bool revising_open(const void *untyped, operator_context *context, void **self, silt_error *err) {
    (void)err;
    const over_spec *spec = untyped;
    revising_over *op = ARENA_NEW(context->arena, revising_over);
    *op = (revising_over){.spec = spec, .context = context, .dense_rank = -1, .is_alike_for_all = true};
    for (int i = 0; i < spec->call_count; i++) {
        const over_call *call = &spec->calls[i];
        if (call->analytic && call->analytic->id == ANALYTIC_DENSE_RANK)
            op->dense_rank = i;
        op->is_alike_for_all &=
            !call->analytic && call->frame.start.kind == BOUND_NONE && call->frame.end.kind == BOUND_NONE;
    }
    op->results = row_layout_all(context->arena, context->output.fields + context->inputs[0].count, spec->call_count);
    op->sweep = sweep_open(spec, context, sizeof(over_record), true);
    op->fold = spec->folds ? fold_new(context, 0) : NULL;
    op->partitions =
        partitions_open(context, &spec->timeline.partitions, sweep_record_size(op->sweep), op->results.size);
    sweep_attach(op->sweep, op->partitions);
    op->revisions = ARENA_ARRAY(context->arena, over_revision, context->batch_rows + 1);
    arena_defer(context->arena, free_output, op);
    if (!op->partitions->only)
        expiry_watch(context, &op->partitions->table, release_idle, op);
    *self = op;
    return true;
}

static bool revising_push(void *self, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    (void)err;
    revising_over *op = self;
    op->input = changes;
    op->offers = partitions_offer(op->partitions, changes);
    op->next_change = 0;
    op->change_count = (uint32_t)changes->row_count;
    return true;
}

static bool revising_advance(void *self, const operator_progress *progress, silt_error *err) {
    (void)err;
    const revising_over *op = self;
    if (op->fold)
        fold_close(op->fold, progress->watermark);
    return true;
}

static void emit(revising_over *op, silt_row_kind kind, const char *item, uint32_t cause) {
    buffer_append(&op->items, item, op->partitions->shape.item_size);
    buffer_put(&op->kinds, (char)kind);
    buffer_append(&op->causes, &cause, sizeof cause);
}

static void store_results(revising_over *op, char *item, const char *fresh, uint32_t cause) {
    state_heap *heap = op->context->heap;
    char *held = item + op->partitions->layout.size;
    const bool is_update = held[0] & RESULTS_EMITTED;
    if (is_update && row_equal(heap, &op->results, held, fresh))
        return;
    if (is_update && op->spec->emits_update_before)
        emit(op, ROW_UPDATE_BEFORE, item, cause);
    op->update_count += is_update;
    row_release(heap, &op->results, held);
    copy_words(held, fresh, op->results.size);
    row_keep(heap, &op->results, held);
    held[0] = RESULTS_EMITTED;
    emit(op, is_update ? ROW_UPDATE_AFTER : ROW_INSERT, item, cause);
}

/* Finishes the sweep, and turns it into changes. */
static bool settle(revising_over *op, silt_error *err) {
    silt_arena *scratch = op->context->scratch;
    const size_t count = sweep_count(op->sweep);
    arena_mark mark = arena_here(scratch);
    silt_column *columns = ARENA_ARRAY(scratch, silt_column, op->results.column_count);
    const char *const *items;
    TRY(sweep_finish(op->sweep, &items, columns, err));
    char *fresh = arena_alloc(scratch, count * op->results.size);
    rows_encode(&op->results, columns, count, fresh, op->results.size);
    for (size_t r = 0; r < op->revision_count; r++) {
        const over_revision *revision = &op->revisions[r];
        partition_write(op->partitions, revision->entry)->is_marked = false;
        if (revision->erased && (revision->erased[op->partitions->layout.size] & RESULTS_EMITTED))
            emit(op, ROW_DELETE, revision->erased, revision->cause);
        const size_t end = r + 1 < op->revision_count ? revision[1].first : count;
        for (size_t i = revision->first; i < end; i++)
            store_results(op, (char *)items[i], fresh + i * op->results.size, revision->cause);
    }
    op->revision_count = 0;
    op->work += count;
    arena_rewind(scratch, mark);
    return true;
}

/* The mark says that the sweep points into the partition. */
static over_revision *begin_revision(revising_over *op, uint32_t cause) {
    over_revision *revision = &op->revisions[op->revision_count++];
    *revision = (over_revision){.cause = cause, .entry = op->offers.entries[cause], .first = sweep_count(op->sweep)};
    partition_write(op->partitions, revision->entry)->is_marked = true;
    return revision;
}

static void aim(revising_over *op, row_partition *partition, row_range range) {
    int64_t dense_rank = 0;
    if (op->dense_rank >= 0 && range.first > 0) {
        const char *item = partition_row(op->partitions, partition, range.first - 1);
        dense_rank = row_i64(&op->results, item + op->partitions->layout.size, op->dense_rank);
    }
    sweep_seek(op->sweep, partition, range.first, dense_rank);
    op->end = range.end;
    op->is_sweeping = true;
}

/* Sweeps the changed row and a neighbour. If that keeps its results, so do all the others. */
static bool try_neighbour(revising_over *op, uint32_t cause, uint64_t position, bool *is_enough, silt_error *err) {
    const state_ref entry = op->offers.entries[cause];
    row_partition *partition = partition_write(op->partitions, entry);
    const size_t updates_before = op->update_count;
    const uint64_t first = position - (position > 0);
    aim(op, partition, (row_range){first, MIN(first + 2, partition_end(partition))});
    while (op->is_sweeping) {
        op->is_sweeping = !sweep_run(op->sweep, entry, partition, op->end);
        TRY(settle(op, err));
        begin_revision(op, cause);
    }
    *is_enough = op->update_count == updates_before;
    return true;
}

static void shift_range(row_range *range, uint64_t position, bool is_insert) {
    const uint64_t shift = is_insert ? 1 : UINT64_MAX;
    range->first += position < range->first ? shift : 0;
    range->end += position < range->end ? shift : 0;
}

/* Adds `reach` to the stale range if it is near, and otherwise puts it in that range's place. Returns what must be
 * swept now. Once a fair share of the partition has been swept that way, all changes count as near. So a step sweeps
 * not many more rows than its changes reach, or than the partition has. */
static row_range put_off(revising_over *op, uint32_t cause, row_range reach) {
    enum { NEAR_ROWS = 16, NEAR_LENGTHS = 4 };
    over_record *record = (over_record *)partition_write(op->partitions, op->offers.entries[cause]);
    if (reach.first >= reach.end)
        return reach;
    if (!record->is_folded)
        fold_add(op->fold, op->input, op->offers.entries, &cause, 1);
    record->is_folded = true;
    const row_range stale = record->stale;
    const uint64_t near = NEAR_ROWS + NEAR_LENGTHS * (reach.end - reach.first);
    record->stale = reach;
    const bool is_far = stale.end + near < reach.first || reach.end + near < stale.first;
    if (stale.first == stale.end || (is_far && record->swept < record->partition.rows.count / NEAR_LENGTHS)) {
        record->swept += stale.end - stale.first;
        return stale;
    }
    record->stale = (row_range){MIN(stale.first, reach.first), MAX(stale.end, reach.end)};
    return (row_range){0};
}

/* Drops a few leading rows that no change within the horizon can read or reach. */
static void forget_final_rows(revising_over *op, uint32_t cause, over_record *record) {
    enum { ROWS_FOR_A_CHANGE = 2 };
    const partition_table *partitions = op->partitions;
    row_partition *partition = &record->partition;
    const int64_t final_through = policy_final_through(op->spec->late, op->input->watermarks[cause]);
    for (int i = 0; i < ROWS_FOR_A_CHANGE && final_through != WATERMARK_NONE; i++) {
        const uint64_t settled = record->stale.first < record->stale.end ? record->stale.first : partition->rows.count;
        if (!over_can_forget_first(op->spec, partitions, partition, settled, final_through))
            return;
        const char *item =
            arena_copy(op->context->scratch, partition_row(partitions, partition, 0), partitions->shape.item_size);
        if (!sweep_forget_first(op->sweep, op->offers.entries[cause], partition, item))
            return;
        row_release(partitions->heap, &op->results, item + partitions->layout.size);
        partition_erase(partitions, partition, 0);
        shift_range(&record->stale, 0, false);
    }
}

static bool apply_change(revising_over *op, silt_error *err) {
    enum { WORTH_A_TRY = 16 };
    const partition_table *partitions = op->partitions;
    const uint32_t cause = op->next_change++;
    const state_ref entry = op->offers.entries[cause];
    const char *row = op->offers.items + cause * partitions->shape.item_size;
    const bool is_insert = !row_kind_retracts(batch_kind(op->input, cause));
    row_partition *partition = partition_write(partitions, entry);
    if (partition->is_marked)
        TRY(settle(op, err));
    op->work++;
    over_record *record = (over_record *)partition;
    if (policy_has_horizon(op->spec->late))
        forget_final_rows(op, cause, record);
    uint64_t position;
    if (is_insert) {
        position = partition_place(partitions, partition, row);
        partition_insert(partitions, partition, position, row);
        begin_revision(op, cause);
    } else {
        if (!partition_find(partitions, partition, row, &position))
            return true;
        const char *item = partition_row(partitions, partition, position);
        begin_revision(op, cause)->erased = arena_copy(op->context->scratch, item, partitions->shape.item_size);
        row_release(partitions->heap, &op->results, item + partitions->layout.size);
        partition_erase(partitions, partition, position);
    }
    sweep_change(op->sweep, entry, partition, position, row, is_insert);
    shift_range(&record->stale, position, is_insert);
    bool is_done = false;
    if (op->is_alike_for_all && partition->rows.count >= WORTH_A_TRY && record->stale.first == record->stale.end)
        TRY(try_neighbour(op, cause, position, &is_done, err));
    if (is_done)
        return true;
    row_range range = over_reach(op->spec, partitions, partition, position, row, is_insert);
    if (op->fold)
        range = put_off(op, cause, range);
    if (range.first < range.end)
        aim(op, partition, range);
    else
        partition->is_marked = false;
    return true;
}

static void sweep_stale(revising_over *op) {
    const uint32_t cause = op->next_change++;
    over_record *record = (over_record *)partition_write(op->partitions, op->offers.entries[cause]);
    op->work++;
    if (record->stale.first < record->stale.end) {
        begin_revision(op, cause);
        aim(op, &record->partition, record->stale);
    }
    record->stale = (row_range){0};
    record->swept = 0;
    record->is_folded = false;
}

static void remove_emptied(const revising_over *op) {
    state_ref *emptied = ARENA_ARRAY(op->context->scratch, state_ref, op->change_count);
    size_t count = 0;
    for (size_t i = 0; i < op->change_count; i++) {
        row_partition *partition = partition_write(op->partitions, op->offers.entries[i]);
        if (partition->rows.count == 0 && !partition->is_marked && !((over_record *)partition)->is_folded) {
            partition->is_marked = true;
            emptied[count++] = op->offers.entries[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        partitions_remove(op->partitions, emptied[i]);
}

static silt_batch output_batch(const revising_over *op) {
    const operator_context *context = op->context;
    const row_layout *layout = &op->partitions->layout;
    const size_t count = op->kinds.length;
    silt_batch out = batch_new(context->scratch, context->output.count, count);
    const char **rows = ARENA_ARRAY(context->scratch, const char *, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = op->items.data + i * op->partitions->shape.item_size;
    rows_decode(context->heap, layout, rows, count, context->scratch, out.columns);
    for (size_t i = 0; i < count; i++)
        rows[i] += layout->size;
    rows_decode(context->heap, &op->results, rows, count, context->scratch, out.columns + layout->column_count);
    out.kinds = (uint8_t *)op->kinds.data;
    if (op->input)
        batch_follow(context->scratch, &out, op->input, (const uint32_t *)op->causes.data);
    else
        fold_label(op->fold, &op->run, (const uint32_t *)op->causes.data, &out);
    return out;
}

static bool revising_pull(void *self, silt_batch *out, operator_flow *flow, silt_error *err) {
    revising_over *op = self;
    if (!op->input && !op->change_count) {
        if (!op->fold || !fold_next(op->fold, &op->run, flow))
            return true;
        op->offers.entries = op->run.entries;
        op->next_change = 0;
        op->change_count = (uint32_t)op->run.count;
    }
    op->items.length = op->kinds.length = op->causes.length = op->work = 0;
    if (op->is_sweeping)
        begin_revision(op, op->next_change - 1);
    for (;;) {
        if (op->is_sweeping) {
            state_ref entry = op->offers.entries[op->next_change - 1];
            op->is_sweeping = !sweep_run(op->sweep, entry, partition_write(op->partitions, entry), op->end);
        }
        if (op->is_sweeping || op->next_change == op->change_count || op->work >= op->context->batch_rows ||
            sweep_is_full(op->sweep))
            break;
        if (op->input)
            TRY(apply_change(op, err));
        else
            sweep_stale(op);
    }
    TRY(settle(op, err));
    if (op->kinds.length)
        *out = output_batch(op);
    if (op->is_sweeping || op->next_change < op->change_count) {
        *flow = FLOW_MORE;
        return true;
    }
    if (op->spec->timeline.partitions.retracts)
        remove_emptied(op);
    *flow = op->input ? FLOW_DONE : FLOW_MORE;
    op->input = NULL;
    op->change_count = 0;
    return true;
}

const operator_type revising_over_operator = {
    .name = "RevisingOver",
    .open = revising_open,
    .push = revising_push,
    .advance = revising_advance,
    .pull = revising_pull,
};
