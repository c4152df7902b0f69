/* operator/timeline.h: sorts rows into their partitions, and says when each row's place there is final.
 * The operator takes *turns*. Each names a partition, some more of whose rows may now be read in order. */
#pragma once

#include "operator/partitions.h"
#include "state/timers.h"

typedef enum {
    TIMELINE_EVENT,   /* When the watermark reaches its time. */
    TIMELINE_ARRIVAL, /* At once: processing time. */
    TIMELINE_END,     /* When the input ends: batch mode. */
} timeline_clock;

typedef struct {
    partition_spec partitions; /* Except for TIMELINE_END, the first key of the order is the time, and it rises. */
    timeline_clock clock;
    /* A row at or behind the watermark is late only if its partition has passed its time. The operator must then keep
     * the last row that it has read. */
    bool admits_stragglers;
    int64_t reach_us; /* If positive, a row matters to those that are at most this much later, and to no others. */
    /* If positive, each row sets an alarm for this much later, unless it has an `alarm_column` that is not TRUE. */
    int64_t alarm_after_us;
    int alarm_column; /* -1 for none. */
    const char *table;
} timeline_spec;

/* The start of a record. */
typedef struct {
    row_partition partition;
    int64_t straggler_watermark; /* When a row last came behind the watermark, */
    int64_t passed_us;           /* and the time that the partition had passed by then. */
} timeline_record;

typedef struct {
    state_ref entry;
    bool is_alarm; /* It brings no rows. */
    int64_t due_us;
    uint64_t arrival;
    int64_t through_us; /* For TIMELINE_EVENT: the time of the row. */
    uint64_t end;       /* For TIMELINE_ARRIVAL: the position after the row, */
    uint32_t cause;     /* and its place in the pushed batch. */
} timeline_turn;

typedef struct {
    const timeline_spec *spec;
    const operator_context *context;
    partition_table *partitions;
    state_timers timers;
    state_ref reached; /* An int64_t: the time of the last advance. */

    const silt_batch *input; /* The batch that the turns stem from. NULL after an advance. */
    int64_t watermark;
    timeline_turn *turns;
    size_t next_turn, turn_count, turn_capacity;
} row_timeline;

row_timeline timeline_open(const operator_context *context, const timeline_spec *spec, size_t record_size,
                           size_t note_size);
MUST_USE bool timeline_push(row_timeline *timeline, const silt_batch *input, silt_error *err);
void timeline_advance(row_timeline *timeline, const operator_progress *progress);

/* The turns that are open, of which there are *count. Asks for another pull if there are any. */
const timeline_turn *timeline_turns(row_timeline *timeline, size_t *count, operator_flow *flow);
/* The position up to which rows are final at this turn. It is at least `from`, up to which they were before. */
uint64_t timeline_final_end(const row_timeline *timeline, const timeline_turn *turn, const row_partition *partition,
                            uint64_t from);
/* Labels row i of `out`, which turns[i] gave. */
void timeline_label(const row_timeline *timeline, const timeline_turn *const *turns, silt_batch *out);
/* Closes the first open turn. Returns whether its partition now has no other, so that it may be removed. */
bool timeline_close_turn(row_timeline *timeline, row_partition *partition);

static inline int64_t timeline_time(const row_timeline *timeline, const char *row) {
    return row_i64(&timeline->partitions->layout, row, timeline->spec->partitions.order.items[0].column);
}

/* How long after its last row a partition with a reach is kept. The extra half serves stragglers. */
static inline int64_t timeline_lifetime_us(const timeline_spec *spec) {
    return spec->reach_us + spec->reach_us / 2 + 1;
}

/* For the partition of a closed turn, which has no other: returns true if that turn was at or after `time_us`.
 * Otherwise sets an alarm for then. */
bool timeline_expires(row_timeline *timeline, const timeline_turn *turn, row_partition *partition, int64_t time_us);
