/* runtime/feeder.h: reads a job's sources. It chooses which split to read next so that they keep in step, puts decoded
 * pieces back in order, and ships them to the keyed stages as steps.
 * Called under the job's lock, except for feeder_run_task and feeder_progress. */
#pragma once

#include "runtime/exchange.h"
#include "runtime/record.h"

typedef struct feeder feeder;
typedef struct feeder_split feeder_split;
typedef struct feeder_piece feeder_piece;

/* Claims a piece of a split, or decodes one that is claimed. */
typedef struct {
    feeder_piece *piece;
    bool is_claim;
    source_claim claim;
} feeder_task;

/* Opens the sources. Lives until `arena` is freed. `exchanges`, by edge, may be filled in later.
 * `record` is NULL unless the job resumes. */
MUST_USE bool feeder_open(const job_graph *graph, const job_options *options, job_record *record, crate_pool *pool,
                          exchange *const *exchanges, silt_arena *arena, feeder **out, silt_error *err);
bool feeder_is_live(const feeder *self);
job_progress feeder_progress(const feeder *self);

/* False if there is nothing to read now, or enough has been read ahead. */
bool feeder_start_task(feeder *self, feeder_task *task);
void feeder_run_task(feeder_task *task, int thread, silt_arena *scratch);
void feeder_finish_task(feeder *self, const feeder_task *task, int thread);

/* Ships a step if one is due, and says whether it did. With `clock_is_due`, an empty step will do. */
bool feeder_ship_step(feeder *self, bool clock_is_due);
/* No more pieces are claimed. Those under way are still shipped. */
void feeder_stop(feeder *self);
/* The same, but the rest of the input is not wanted: the last step ends it, and an error in it is none. */
void feeder_end_early(feeder *self);
/* Whether the last step said that the input had ended. */
bool feeder_has_ended(const feeder *self);
bool feeder_has_shipped_all(const feeder *self);
/* Once all is shipped: false if reading ended at an error. Needs no lock when the threads have ended. */
MUST_USE bool feeder_check(feeder *self, silt_error *err);

/* After feeder_check has failed: which row is to blame, if any. */
job_fault feeder_name_fault(feeder *self, silt_arena *arena);
/* The source row with this origin, if it was read lately. */
job_fault feeder_trace_row(const feeder *self, uint64_t origin, silt_arena *arena);
/* The file that holds back the watermark of a scan, or NULL. */
const char *feeder_slowest_file(const feeder *self, const vertex *scan);

/* Whether a step has moved a position or a watermark since the last call. */
bool feeder_take_news(feeder *self);
bool feeder_has_news(const feeder *self);
/* False while it is part-way through a table that cannot be read on from there. */
bool feeder_can_save(const feeder *self);
/* What silt_source.reached says of the stored tables that are followed. 0 if there are none. */
int64_t feeder_followed(const feeder *self);
/* Whether the steps so far hold all of each table that ends, and the rows of those that are followed. */
bool feeder_is_whole(const feeder *self);
/* Adds a part for each table, as of the last step. */
void feeder_save(feeder *self, silt_buffer *record);
/* Needs no lock. Tells the sources that what feeder_save gave is durable. */
void feeder_acknowledge(const feeder *self, job_record *record);
/* Whether any rows have gone in steps, in any run. */
bool feeder_has_begun(const feeder *self);
/* Of the pieces that have gone in steps, over all runs. */
uint64_t feeder_rows_shipped(const feeder *self);

/* A live split that is blocked. */
typedef struct {
    feeder_split *split;
    int fd;           /* Or -1. */
    int64_t until_us; /* By the steady clock, or INT64_MAX. */
} feeder_wait;

typedef VECTOR(feeder_wait) feeder_waits;

/* Appends one for each split that is blocked. */
void feeder_list_waits(const feeder *self, feeder_waits *out);
/* Its descriptor is readable, or its time has come. */
void feeder_end_wait(feeder *self, feeder_split *split, bool is_readable);
