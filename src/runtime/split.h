/* runtime/split.h: the feeder's view of its tables, their splits and the pieces under way. Private to the feeder's
 * parts: feeder.c reads pieces, step.c cuts them into steps, positions.c keeps track of how far those have come, and
 * bad_rows.c names rows and leaves them out. */
#pragma once

#include "base/fields.h"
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
    bool is_torn; /* It follows the store, and an error has cut a commit short. */
    int64_t shown_watermark;
    int64_t watermark, ended_watermark; /* If it is live: as last shipped, and the greatest of a split that ended. */
    uint64_t identity;                  /* In a job's record. */
    bool has_shipped;                   /* Any rows, in any run. */
} feeder_table;

/* Names a row of a source in the same way in every run. */
typedef struct {
    uint64_t file; /* A hash of the table, and of the file or else the split. */
    uint64_t row;  /* Counts from the start of that, as skipped_row does. */
} row_address;

typedef struct {
    row_address address;
    bool is_forced;
} row_to_skip;

/* A split is at `position`, which is just before `next`, and has also shipped the rows from there to `done_row`. */
typedef struct {
    silt_buffer position;
    feeder_piece *piece; /* If it is not NULL, it is held, and the position after it has yet to be asked for. */
    row_address next;
    uint64_t done_row;
    uint64_t pieces;
} split_progress;

/* A settled piece, so that a row which fails in a later stage can be traced to it. */
typedef struct {
    uint64_t origin;
    const feeder_table *table;
    const char *file;
    row_address first;
} recent_piece;

enum { RECENT_PIECES = 1024 };

struct feeder_piece {
    scanned_piece scanned;
    feeder_split *split;
    size_t size_hint;
    bool is_decoded;
    row_address first;   /* Known once the pieces before it have settled, if the job has a keeper. */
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
    int64_t shipped_watermark; /* After the pieces that have gone in steps whole. */
    int64_t least_left;        /* Its rows below this watermark have gone in steps, also those of later pieces. */
    row_address next_settled;
    split_progress progress;
    ranking_node to_claim, frontier, to_ship;
};

struct feeder {
    const job_graph *graph;
    const job_options *options;
    crate_pool *pool;
    exchange *const *exchanges;
    VECTOR(feeder_table *) tables;
    silt_arena *arena;
    void *shared;                       /* By the sources. */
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

    /* Only with a keeper. */
    bool has_moved; /* Since the last commit point. */
    uint64_t rows_shipped;
    VECTOR(row_to_skip) to_skip;
    recent_piece *recent; /* A ring. */
    uint64_t recent_count;

    _Atomic uint64_t rows_read;
    _Atomic int64_t shown_watermark;
};

/* The number of a piece's marks that are at or below this watermark. */
size_t marks_up_to(const scanned_piece *scanned, int64_t watermark);

static inline bool split_is_drained(const feeder_split *split) {
    return split->has_ended && !split->is_claiming && split->unsettled.count == 0;
}

static inline bool split_has_shipped_all(const feeder_split *split) {
    return split_is_drained(split) && !split->settled.count && !split->failure;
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
/* Enters a file in the rankings of what is to be read, or takes it out. */
void split_rank_to_read(feeder *self, feeder_split *split);

/* The rest is for a job with a keeper. */

/* Before the table's source is opened: gives it the positions of the record. */
MUST_USE bool table_request_positions(feeder *self, feeder_table *table, job_record *record, source_request *request,
                                      silt_error *err);
/* Once the splits have been added. `record` may be NULL. */
MUST_USE bool feeder_restore(feeder *self, job_record *record, silt_error *err);
/* For the first unsettled piece. False if it must be decoded again, since some of its rows are to be left out. */
bool piece_find_address(feeder *self, feeder_piece *piece);
void piece_note_settled(feeder *self, const feeder_piece *piece);
/* All its rows have gone in steps. */
void piece_note_shipped(feeder *self, feeder_piece *piece);
/* The split has shipped all that comes before the row at `address`, and that is at `position`. */
void split_stop_before(feeder_split *split, row_address address, source_position position);
void skipped_rows_save(const feeder *self, silt_buffer *record);
MUST_USE bool skipped_rows_restore(feeder *self, job_record *record, silt_error *err);

static inline size_t piece_rows_passed(const feeder_piece *piece) {
    return piece->scanned.row_count + piece->scanned.omitted_rows;
}
