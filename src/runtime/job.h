/* runtime/job.h: runs one dataflow, on the caller's thread and as many more as it is given. */
#pragma once

#include "plan/dataflow.h"
#include "state/budget.h"

enum { JOB_MAX_THREADS = 256, JOB_MAX_BATCH_ROWS = 16384 };

typedef struct {
    int threads;       /* 0 for one for each core. */
    size_t batch_rows; /* 0 for the default. */
    bool fails_on_late;
    int64_t max_future_us;      /* On a live source, a time further ahead of the clock moves no watermark. */
    int64_t commit_interval_us; /* How often the sinks of a live job commit. */
    state_budget *budget;       /* May be shared by jobs. NULL for no limit. */
    bool measures_time;         /* Of each operator, for job_get_statistics. */
    bool tests_state;           /* Checkpoints, evicts and restores all state between calls. Very slow. */
    silt_reporter *reporter;
    struct push_hub *pushes;
    struct store_txn *txn;             /* For stored tables. */
    const struct stored_feed *changes; /* What a run of a maintained plan reads of them: see table/changes.h. */
    silt_sink *result_sink;            /* Receives a SELECT's changes. The caller closes it. */
    uint64_t *changed_rows; /* May be NULL. Is raised by the rows inserted, updated or deleted in stored tables. */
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

typedef struct silt_job silt_job;

/* With each default filled in, and each limit applied. */
job_options job_options_settled(const job_options *options);

/* Opens the sources, operators and sinks. The dataflow must outlive the job. */
MUST_USE bool job_open(const silt_dataflow *dataflow, const job_options *options, silt_job **out, silt_error *err);
/* Returns when the sources have ended, on an error, or after job_stop. Reports the totals of what was left out. */
MUST_USE bool job_run(silt_job *job, silt_error *err);
/* Stops reading and lets the rows already under way come out, without closing open windows. job_run then succeeds.
 * Safe from any thread, and from a signal handler. */
void job_stop(silt_job *job);
/* The same, but the rows under way are dropped, however many they would make, and job_run fails. */
void job_abandon(silt_job *job);
/* Safe from any thread. */
job_progress job_get_progress(const silt_job *job);
/* After job_run. */
job_statistics job_get_statistics(const silt_job *job, const dataflow_node *node);
/* Clears *handle. Harmless if it is NULL. */
void job_close(silt_job **handle);
