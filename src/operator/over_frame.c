#include "operator/over_frame.h"

enum { MIN_NOTE_LIMIT = 64 };

void frame_open(sliding_frame *frame, bool revises, bool releases, size_t *record_size) {
    const operator_context *context = frame->context;
    frame->retracts = revises || frame->frame.start.kind != BOUND_NONE;
    frame->is_shared_by_peers = frame->frame.start.kind != BOUND_ROWS && frame->frame.end.kind != BOUND_ROWS;
    aggregator_spec spec = {.calls = frame->calls.items,
                            .call_count = (int)frame->calls.count,
                            .input = context->inputs[0].fields,
                            .retracts = frame->retracts,
                            .releases_groups = releases};
    frame->aggregator = aggregator_open(&spec, context->arena, context->heap, context->reporter);
    for (size_t i = 0; i < frame->calls.count; i++)
        frame->needs_order |= aggregate_needs_order(frame->calls.items[i].function);
    frame->offset = *record_size;
    *record_size += sizeof(row_range) + aggregator_record_size(frame->aggregator);

    frame->note_limit = MAX(2 * context->batch_rows, (size_t)MIN_NOTE_LIMIT);
    size_t capacity = frame->note_limit + context->batch_rows + 1; /* Reads are never refused. */
    frame->rows = ARENA_ARRAY(context->arena, const char *, capacity);
    frame->groups = ARENA_ARRAY(context->arena, state_ref, capacity);
    frame->kinds = arena_alloc(context->arena, capacity);
    frame->idle = arena_alloc(context->arena, capacity);
    frame->reads = arena_alloc(context->arena, capacity);
}

void frame_clear(const sliding_frame *frame, row_partition *partition) {
    row_range *range = frame_range(frame, partition);
    char *accumulators = (char *)(range + 1);
    aggregator_release(frame->aggregator, &accumulators, 1);
    memset(accumulators, 0, aggregator_record_size(frame->aggregator));
    range->end = range->first;
}

bool frame_move(sliding_frame *frame, const partition_table *partitions, state_ref entry, row_partition *partition,
                row_range wanted) {
    row_range *range = frame_range(frame, partition);
    if (UNLIKELY(frame->needs_order && (wanted.first < range->first || wanted.end < range->end)))
        frame_clear(frame, partition);
    for (;;) {
        if (range->first == range->end)
            *range = (row_range){wanted.first, wanted.first};
        if (range->first == wanted.first && range->end == wanted.end)
            return true;
        if (UNLIKELY(frame_is_full(frame)))
            return false;
        bool leaves = range->first < wanted.first || range->end > wanted.end;
        uint64_t position;
        if (leaves)
            position = range->first < wanted.first ? range->first++ : --range->end;
        else
            position = range->end < wanted.end ? range->end++ : --range->first;
        frame_note(frame, entry, partition_row(partitions, partition, position), leaves ? ROW_DELETE : ROW_INSERT);
    }
}

void frame_change(sliding_frame *frame, state_ref entry, row_partition *partition, uint64_t position, const char *row,
                  bool is_insert) {
    row_range *range = frame_range(frame, partition);
    const uint64_t shift = is_insert ? 1 : UINT64_MAX;
    if (position < range->first + is_insert) {
        *range = (row_range){range->first + shift, range->end + shift};
    } else if (position < range->end && frame->needs_order) {
        frame_clear(frame, partition);
    } else if (position < range->end) {
        frame_note(frame, entry, row, is_insert ? ROW_INSERT : ROW_DELETE);
        range->end += shift;
    }
}

static void decode_argument(const sliding_frame *frame, const partition_table *partitions, silt_batch *input,
                            int column) {
    if (column >= 0 && !input->columns[column].type)
        input->columns[column] = partitions_column(partitions, frame->rows, input->row_count, column);
}

bool frame_finish(sliding_frame *frame, const partition_table *partitions, silt_column *results, silt_error *err) {
    silt_arena *scratch = frame->context->scratch;
    const int width = partitions->layout.column_count;
    silt_batch input = {.row_count = frame->note_count, .column_count = width, .kinds = frame->kinds};
    input.columns = ARENA_ZEROS(scratch, silt_column, width);
    frame->note_count = 0;
    for (size_t i = 0; i < frame->calls.count; i++) {
        const aggregate_call *call = &frame->calls.items[i];
        for (int arg = 0; arg < call->args.count; arg++)
            decode_argument(frame, partitions, &input, call->args.items[arg]);
        decode_argument(frame, partitions, &input, call->filter);
    }
    group_batch groups = aggregator_groups(frame->aggregator, frame->groups, input.row_count, scratch);
    group_results read;
    TRY(aggregator_slide(frame->aggregator, &groups, &input, frame->idle, frame->reads, scratch, &read, err));
    for (size_t i = 0; i < frame->calls.count; i++)
        results[frame->outputs.items[i]] = read.columns[i];
    return true;
}
