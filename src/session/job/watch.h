/* session/job/watch.h: looks at a running dataflow now and then, on a thread of its own, and says when that is held
 * back by a watermark. */
#pragma once

#include "runtime/job.h"

typedef struct job_watch job_watch;

typedef struct {
    silt_job *job;
    int node_count;
    const char *subject; /* As in: job "totals". */
    int64_t patience_us; /* 0 if it is never to say so. */
    silt_reporter *reporter;
    void (*tick)(void *context); /* Optional. Called several times a second. */
    void *context;
} watch_request;

/* What the request points to must last until watch_end. */
job_watch *watch_start(const watch_request *request);
/* Clears *handle. Harmless if it is NULL. */
void watch_end(job_watch **handle);
