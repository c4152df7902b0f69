/* runtime/poller.h: the thread that waits for a live job: on its blocked splits, on the clock, and for a stop. */
#pragma once

#include "runtime/feeder.h"

typedef struct {
    feeder *feeder;
    pthread_mutex_t *lock; /* The job's. */
    pthread_cond_t *news;  /* Signalled whenever a wait ends. */
    int64_t tick_us;       /* How often a step is due even without rows. 0 for never. */
    int wake_fd;

    /* Guarded by the lock. */
    bool clock_is_due, must_end;
} poller;

/* A thread's body, for a poller. */
void *poller_run(void *untyped);
/* Makes it look again at what to wait for. Safe from a signal handler. */
void poller_wake(const poller *self);
