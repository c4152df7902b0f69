/* session/jobs.h: the dataflows that a session's statement or cursor is running. Those that go on by themselves are the
 * database's: see job/. Stopping, failing and asking for progress are safe from any thread. */
#pragma once

#include "runtime/job.h"
#include "silt.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct session_job session_job;

typedef struct {
    pthread_mutex_t lock;
    VECTOR(session_job *) jobs;
    atomic_bool is_stopping; /* Also stops any job that starts, until jobs_settle. */
    bool has_failed;         /* In the background, with `failure`. */
    silt_error failure;
    struct store_pin *follower;     /* Of a SUBSCRIBE that is under way. */
    void (*on_stop)(void *context); /* Optional. */
    void *context;
} job_set;

void jobs_init(job_set *set);
/* None is open. */
void jobs_free(job_set *set);

/* Opens a job, with a reporter of its own for the notices that go to `reporter`. */
MUST_USE bool jobs_open(job_set *set, const silt_dataflow *dataflow, job_options options, session_job **out,
                        silt_error *err);
/* An open job is given to one of these three. */
void jobs_discard(job_set *set, session_job *job);
MUST_USE bool jobs_run(job_set *set, session_job *job, silt_error *err);
/* Also fills in the statistics of each node. */
MUST_USE bool jobs_measure(job_set *set, session_job *job, const silt_dataflow *dataflow, job_statistics *out,
                           silt_error *err);
/* Before it runs: has a live query say when a watermark has held it back for this long. */
void jobs_watch(session_job *job, int64_t patience_us);

/* Keeps the first failure of a job in the background, and stops the set's own, but does not call `on_stop`. */
void jobs_fail(job_set *set, const silt_error *failure);
/* Gives that failure, and whether the set was stopped. Afterwards jobs can run again. */
MUST_USE bool jobs_settle(job_set *set, bool *was_stopped, silt_error *err);
void jobs_stop(job_set *set);
void jobs_abandon(job_set *set);
/* The pin, which may be NULL, is woken when the set is stopped, and when one of its jobs ends. */
void jobs_set_follower(job_set *set, struct store_pin *pin);
bool jobs_are_stopping(job_set *set);
silt_progress jobs_progress(job_set *set);
/* `started_us` is by the steady clock. */
void progress_add(silt_progress *total, const silt_job *job, const silt_dataflow *dataflow, int64_t started_us);
