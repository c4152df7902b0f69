/* operator/over_frame.h: the aggregates of an OVER that share a frame.
 * In each partition's record they have accumulators, and the range of rows that those cover. Moving the range only
 * notes which rows enter and leave it. frame_finish applies the notes of all partitions as one batch. */
#pragma once

#include "function/aggregate/aggregator.h"
#include "operator/over_bounds.h"

typedef struct {
    const operator_context *context;
    over_frame frame;
    VECTOR(aggregate_call) calls;
    VECTOR(int) outputs; /* The position of each among all the calls. */
    aggregator *aggregator;
    size_t offset; /* Of its row_range in a record. The accumulators follow. */
    bool is_shared_by_peers;
    bool retracts;    /* Rows can leave the range. */
    bool needs_order; /* Rows must enter at its end, and leave at its start. */

    size_t note_count, note_limit;
    const char **rows;
    state_ref *groups;
    uint8_t *kinds, *idle, *reads;
} sliding_frame;

/* Once its calls have been added. Takes its room in a record from *record_size on. */
void frame_open(sliding_frame *frame, bool revises, bool releases, size_t *record_size);

static inline row_range *frame_range(const sliding_frame *frame, const row_partition *partition) {
    return (row_range *)((char *)partition + frame->offset);
}

static inline bool frame_is_full(const sliding_frame *frame) {
    return frame->note_count >= frame->note_limit;
}

static inline void frame_note(sliding_frame *frame, state_ref entry, const char *row, silt_row_kind kind) {
    const size_t note = frame->note_count++;
    frame->rows[note] = row;
    frame->groups[note] = entry + frame->offset + sizeof(row_range);
    frame->kinds[note] = (uint8_t)kind;
    frame->idle[note] = false;
    frame->reads[note] = false;
}

/* Makes the partition's range `wanted`. False if the notes became full first; it can be called again later. */
bool frame_move(sliding_frame *frame, const partition_table *partitions, state_ref entry, row_partition *partition,
                row_range wanted);

/* Asks for the results of the partition's range as it now is. `row` is any row. */
static inline void frame_read(sliding_frame *frame, state_ref entry, const char *row) {
    const size_t count = frame->note_count;
    if (!count || frame->reads[count - 1] || frame->groups[count - 1] != entry + frame->offset + sizeof(row_range)) {
        frame_note(frame, entry, row, ROW_INSERT);
        frame->idle[count] = true;
    }
    frame->reads[frame->note_count - 1] = true;
}

/* Sets the columns of its calls among `results`, with a row for each read. */
MUST_USE bool frame_finish(sliding_frame *frame, const partition_table *partitions, silt_column *results,
                           silt_error *err);

/* See sweep_change. */
void frame_change(sliding_frame *frame, state_ref entry, row_partition *partition, uint64_t position, const char *row,
                  bool is_insert);
/* Empties the accumulators at once. None of the notes may be about this partition. */
void frame_clear(const sliding_frame *frame, row_partition *partition);
