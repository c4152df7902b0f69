/* runtime/split.h: the feeder's view of its tables, their splits and the pieces under way. Private to the feeder's two
 * halves: feeder.c reads pieces, and step.c cuts them into steps. */
#pragma once

#include "base/ranking.h"
#include "runtime/feeder.h"
#include "runtime/scan.h"

enum { STEP_MOST_ROWS = 65536, STEP_DUE_BYTES = 16 << 20 };

/* The order of source rows: the watermark, then the origin of the piece. */
typedef uint128 order_key;

#define ORDER_END (~(order_key)0)

static inline order_key order_key_of(int64_t watermark, uint64_t origin) {
    return (order_key)((uint64_t)watermark ^ UINT64_C(1) << 63) << 64 | origin;
}

static inline int64_t order_watermark(order_key key) {
    return (int64_t)((uint64_t)(key >> 64) ^ UINT64_C(1) << 63);
}

typedef struct {
    vertex *root;
    silt_arena arena;
    silt_source *source;
    scanner **scanners; /* For each thread. */
    VECTOR(feeder_split *) splits;
    size_t loaded_splits; /* If it is loaded first: how many leading splits have shipped what they held at the start. */
    bool is_loaded;
    int64_t shown_watermark;
    int64_t watermark, ended_watermark; /* If it is live: as last shipped, and the greatest of a split that ended. */
} feeder_table;

struct feeder_piece {
    scanned_piece scanned;
    feeder_split *split;
    size_t size_hint;
    bool is_decoded;
    int64_t least_left;  /* Rows below this watermark have gone in earlier steps, */
    size_t marks_passed; /* as have the rows at this many marks. */
};

struct feeder_split {
    feeder_table *table;
    size_t index;
    uint64_t first_origin, pieces_claimed, pieces_settled;
    silt_queue unsettled, settled;
    size_t size_hint;
    bool is_claiming, has_ended;
    source_claim blocked; /* Of a live split: what it waits for, while its status is CLAIM_BLOCKED. */
    int64_t idle_from_us; /* By the steady clock, if it stays blocked. 0 if it never will be idle. */
    bool is_idle;
    bool has_blocked;
    uint64_t backlog_pieces; /* Those that it gave before it first was blocked. */
    feeder_piece *failure;

    int64_t watermark; /* After its settled pieces. */
    int64_t watermark_per_piece;
    int64_t shipped_watermark; /* Of a live split: after the pieces that have gone in steps. */
    ranking_node to_claim, frontier, to_ship;
};

struct feeder {
    const job_graph *graph;
    const job_options *options;
    crate_pool *pool;
    exchange *const *exchanges;
    VECTOR(feeder_table *) tables;
    silt_arena *arena;
    VECTOR(feeder_split *) live_splits; /* Those that have not yet ended and been shipped. */
    bool is_live;
    uint64_t split_count;
    size_t next_live_split;
    size_t step_rows; /* Fewer than the most if batches are small, so that a small input too can take many steps. */
    int piece_bits;   /* Of an origin, between the split's rank and the row. */

    /* Splits that are not live, by the key of: the rows that a new piece would bring, as far as can be foreseen; their
     * first row that is not yet settled; their first settled row that has not gone in a step. */
    silt_ranking to_claim, frontiers, to_ship;
    silt_queue to_decode;
    size_t unsettled_count;
    size_t fresh_rows, fresh_bytes; /* Settled, and likely to fit into the next step. */
    bool has_live_news;
    bool is_stopping, ends_early, has_ended_files, has_shipped_all;
    feeder_piece *failure;

    _Atomic uint64_t rows_read;
    _Atomic int64_t shown_watermark;
};

static inline bool split_is_drained(const feeder_split *split) {
    return split->has_ended && !split->is_claiming && split->unsettled.count == 0;
}

static inline bool split_is_lookout(const feeder_split *split) {
    return split->index == 0 && split->table->source->has_lookout;
}

/* A step is cut a little before it is full, so that the next piece seldom overfills it. */
static inline bool feeder_has_a_step(const feeder *self) {
    return self->fresh_rows >= self->step_rows - self->step_rows / 6 || self->fresh_bytes >= STEP_DUE_BYTES;
}

/* Enters the split in `to_ship` by its first settled piece, or takes it out. */
void split_rank_to_ship(feeder *self, feeder_split *split);
