/* session/jobs.h: the dataflows that a session is running, in the foreground or on threads of their own.
 * Stopping and asking for progress are safe from any thread; the rest is for the session's. */
#pragma once

#include "runtime/job.h"
#include "silt.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct session_job session_job;

typedef struct {
    pthread_mutex_t lock;
    VECTOR(session_job *) jobs;
    atomic_bool is_stopping; /* Also stops any job that starts, until jobs_wait. */
    bool has_failed;         /* In the background, with `failure`. */
    silt_error failure;
    struct store_pin *follower; /* Of a SUBSCRIBE that is under way. */
} job_set;

void jobs_init(job_set *set);
/* Stops them, and waits. */
void jobs_free(job_set *set);

/* Opens a job, with a reporter of its own for the notices that go to `reporter`. */
MUST_USE bool jobs_open(job_set *set, const silt_dataflow *dataflow, job_options options, session_job **out,
                        silt_error *err);
/* An open job is given to one of these four. */
void jobs_discard(job_set *set, session_job *job);
MUST_USE bool jobs_run(job_set *set, session_job *job, silt_error *err);
/* Also fills in the statistics of each node. */
MUST_USE bool jobs_measure(job_set *set, session_job *job, const silt_dataflow *dataflow, job_statistics *out,
                           silt_error *err);
/* Takes `arena`, which holds the dataflow and `name`, and leaves it empty. */
MUST_USE bool jobs_start(job_set *set, session_job *job, const char *name, silt_arena *arena, silt_error *err);

/* Waits for all of them, and gives the first failure. Afterwards jobs can run again. */
MUST_USE bool jobs_wait(job_set *set, bool *was_stopped, silt_error *err);
void jobs_stop(job_set *set);
void jobs_abandon(job_set *set);
/* The pin, which may be NULL, is woken when the set is stopped, and when one of its jobs ends. */
void jobs_set_follower(job_set *set, struct store_pin *pin);
bool jobs_are_stopping(job_set *set);
/* Of those in the background. */
const char **jobs_running_names(job_set *set, silt_arena *arena, size_t *count);
silt_progress jobs_progress(job_set *set);
