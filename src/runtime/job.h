/* runtime/job.h: runs one dataflow, on the caller's thread and as many more as it is given. */
#pragma once

#include "plan/dataflow.h"

enum { JOB_MAX_THREADS = 256, JOB_MAX_BATCH_ROWS = 16384 };

typedef struct {
    int threads;       /* 0 for one for each core. */
    size_t batch_rows; /* 0 for the default. */
    bool fails_on_late;
    int64_t max_future_us; /* On a live source, a time further ahead of the clock moves no watermark. */
    silt_reporter *reporter;
    silt_sink *result_sink; /* Receives a SELECT's changes. The caller closes it. */
} job_options;

typedef struct {
    uint64_t rows_read;
    int64_t watermark; /* WATERMARK_NONE if there is none yet. */
} job_progress;

typedef struct silt_job silt_job;

/* Opens the sources, operators and sinks. The dataflow must outlive the job. */
MUST_USE bool job_open(const silt_dataflow *dataflow, const job_options *options, silt_job **out, silt_error *err);
/* Returns when the sources have ended, on an error, or after job_stop. Reports the totals of what was left out. */
MUST_USE bool job_run(silt_job *job, silt_error *err);
/* Stops reading and lets the rows already under way come out, without closing open windows. job_run then succeeds.
 * Safe from any thread, and from a signal handler. */
void job_stop(silt_job *job);
/* Safe from any thread. */
job_progress job_get_progress(const silt_job *job);
/* Clears *handle. Harmless if it is NULL. */
void job_close(silt_job **handle);
