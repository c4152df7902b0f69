/* runtime/job.h: runs one dataflow, on the caller's thread and as many more as it is given. */
#pragma once

#include "plan/dataflow.h"
#include "state/budget.h"

enum { JOB_MAX_THREADS = 256, JOB_MAX_BATCH_ROWS = 16384 };

/* What the runtime hands its keeper at a commit point. */
typedef struct {
    /* To be kept in the same atomic write, and given back to resume from. Empty unless the keeper is durable. */
    const char *record;
    size_t record_length;
    bool has_ended;     /* The input has ended and all is written, so the job is not to be opened again. */
    bool is_last;       /* Of this run: it has ended, was stopped, or met a bad row. */
    uint64_t rows_read; /* Over all runs. */
    int64_t watermark;
    /* All changes to followed stored tables up to this commit are in it. 0 until their rows are. For a durable keeper,
     * the runtime moves the pin of `owner` to there. */
    int64_t followed_txn;
    bool is_whole; /* Every other source has ended too. */
} job_commit;

/* Makes a job commit as it goes. Its calls come from the job's threads, one at a time. */
typedef struct job_keeper job_keeper;

struct job_keeper {
    /* The transaction of the present stretch: sinks of stored tables write in it, operators look rows up in it, and
     * state is saved in it. The keeper begins the first before job_open, and ends the last after job_close. */
    struct store_txn *txn;
    /* Commits `txn` with the record, ends it, and puts the next in its place, also after the last commit. Returns once
     * that is durable. A failure fails the job. */
    bool (*commit)(job_keeper *keeper, const job_commit *point, silt_error *err);
    int64_t interval_us; /* execution.checkpointing.interval. */
    bool needs_whole;    /* There is no commit point until it is whole. `commit` may change both. */

    bool is_durable;    /* Otherwise rows are committed, but no state and no positions. */
    uint64_t owner;     /* What its heaps are archived under. The same in each run. */
    const char *name;   /* Tells its files from those of every other job, of any database: letters, digits, hyphens. */
    const char *record; /* Of the last commit, or NULL to start afresh. Only read by job_open. */
    size_t record_length;
    /* The `mark` of each bad row that is to be left out. One may be dropped once a later commit has passed it. */
    const char *const *skipped;
    size_t skipped_count;
};

typedef struct {
    int threads;       /* 0 for one for each core. */
    int key_groups;    /* 0 for one for each thread. A job that resumes has as many as before. */
    size_t batch_rows; /* 0 for the default. */
    bool fails_on_late;
    int64_t max_future_us;      /* On a live source, a time further ahead of the clock moves no watermark. */
    int64_t commit_interval_us; /* How often the sinks of a live job commit. */
    state_budget *budget;       /* May be shared by jobs. NULL for no limit. */
    bool measures_time;         /* Of each operator, for job_get_statistics. */
    bool tests_state;           /* Checkpoints, evicts and restores all state between calls. Very slow. */
    silt_reporter *reporter;
    struct push_hub *pushes;
    struct store_txn *txn; /* For stored tables. With a keeper only sources read in it, and it outlasts the job. */
    const struct stored_feed *changes; /* What a run of a maintained plan reads of them: see table/changes.h. */
    silt_sink *result_sink;            /* Receives a SELECT's changes. The caller closes it. */
    uint64_t *changed_rows;    /* May be NULL. Is raised by the rows inserted, updated or deleted in stored tables. */
    struct late_log *late_log; /* The job's own. */
    job_keeper *keeper;        /* May be NULL. */
} job_options;

typedef struct {
    uint64_t rows_read;
    int64_t watermark; /* WATERMARK_NONE if there is none yet. */
} job_progress;

/* Of one node of the dataflow, over all threads. */
typedef struct {
    uint64_t rows_in, rows_out, late_rows;
    int64_t time_us;
    size_t state_bytes; /* The most that was held after any step. */
    int64_t watermark;  /* The last before the end of the input, or WATERMARK_NONE. */
} job_statistics;

typedef enum {
    JOB_FAULT_OTHER,
    JOB_FAULT_OUTAGE, /* Of a disk, a connection or another system. Opening the job again may well succeed. */
    JOB_FAULT_BAD_ROW,
} job_fault_kind;

/* What is not known is NULL or 0. */
typedef struct {
    job_fault_kind kind;
    const char *table, *file;
    uint64_t line;
    const char *text; /* The record as it was read, or its values. Valid UTF-8, and cut short if it is very long. */
    const char *mark; /* Printable. For job_keeper.skipped. NULL if the row cannot be read again, or was not found. */
} job_fault;

/* One node of a running job, as of its last step. */
typedef struct {
    const char *name; /* The operator's, or the table's. */
    uint64_t rows_in, rows_out, late_rows;
    uint64_t rows_held; /* That wait for a watermark. */
    size_t state_bytes;
    int64_t watermark; /* WATERMARK_NONE if there is none yet. */
    int64_t awaited;   /* The least watermark that would release something, or WATERMARK_NONE if nothing waits. */
    /* If it waits: the input with the least watermark, and the table and file behind that. Otherwise -1 and NULL. */
    int holding_input;
    const char *holding_table, *holding_file;
    int64_t held_since_us; /* By the wall clock: when it began to wait, or its watermark last moved. Otherwise 0. */
} job_node_status;

typedef struct {
    const char *table, *fate, *text;
    int64_t time_us, watermark; /* The row's own, and what it was judged by. */
    int64_t seen_us;            /* By the wall clock. */
} job_late_row;

enum { JOB_LATE_ROWS_KEPT = 100 };

typedef struct silt_job silt_job;

/* With each default filled in, and each limit applied. */
job_options job_options_settled(const job_options *options);

/* Opens the sources, operators and sinks. The dataflow must outlive the job. Fails with SILT_NEEDS_REBUILD if the
 * keeper's record is of a job that differs too much, or of input that has since changed. */
MUST_USE bool job_open(const silt_dataflow *dataflow, const job_options *options, silt_job **out, silt_error *err);
/* Returns when the sources have ended, on an error, or after job_stop. Reports the totals of what was left out. */
MUST_USE bool job_run(silt_job *job, silt_error *err);
/* Stops reading and lets the rows already under way come out, without closing open windows. job_run then succeeds.
 * With a keeper that is a commit point. Safe from any thread, and from a signal handler. */
void job_stop(silt_job *job);
/* The same, but the rows under way are dropped, however many they would make, and job_run fails. */
void job_abandon(silt_job *job);
/* Safe from any thread. */
job_progress job_get_progress(const silt_job *job);
/* Safe from any thread: the `followed_txn` of a commit point now, if that would be whole. Otherwise 0. */
int64_t job_get_followed(silt_job *job);
/* Safe from any thread: asks for a commit point soon, even if nothing has changed. */
void job_request_commit(silt_job *job);
/* Safe from any thread. One for each node of the dataflow, by its id. Copies, in `arena`. */
job_node_status *job_get_status(silt_job *job, silt_arena *arena);
/* Safe from any thread. The latest late rows of this run, oldest first. Copies, in `arena`. */
job_late_row *job_get_late_rows(silt_job *job, silt_arena *arena, size_t *count);
/* After job_run has failed. Lasts until job_close. */
job_fault job_get_fault(const silt_job *job);
/* Likewise: the table, file and mark of the source row behind a place, if that was read lately. */
job_fault job_trace_row(silt_job *job, uint64_t origin);
/* Whether an error, as of job_open, is an outage. */
bool job_error_is_outage(const silt_error *err);
/* After job_run. */
job_statistics job_get_statistics(const silt_job *job, const dataflow_node *node);
/* Clears *handle. Harmless if it is NULL. */
void job_close(silt_job **handle);
