/* base/deadline.h: waiting until a time of the steady clock, where INT64_MAX is never. */
#pragma once

#include "base/clock.h"

#include <pthread.h>

/* A negative timeout has no end. */
static inline int64_t deadline_after_ms(int timeout_ms) {
    return timeout_ms < 0 ? INT64_MAX : clock_steady_us() + timeout_ms * US_PER_MS;
}

/* False if the time has come. */
static inline bool deadline_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until_us) {
    if (until_us == INT64_MAX)
        return pthread_cond_wait(condition, lock) == 0;
    struct timespec until = {until_us / US_PER_SECOND, until_us % US_PER_SECOND * 1000};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}
