/* base/clock.h: the wall clock, for values, and a steady clock, for durations. */
#pragma once

#include "base/macros.h"

#include <time.h>

#define US_PER_MS INT64_C(1000)
#define US_PER_SECOND INT64_C(1000000)
#define US_PER_MINUTE (60 * US_PER_SECOND)
#define US_PER_HOUR (60 * US_PER_MINUTE)
#define US_PER_DAY (24 * US_PER_HOUR)

static inline int64_t clock_read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * US_PER_SECOND + now.tv_nsec / 1000;
}

static inline int64_t clock_wall_us(void) {
    return clock_read_us(CLOCK_REALTIME);
}

static inline int64_t clock_steady_us(void) {
    return clock_read_us(CLOCK_MONOTONIC);
}
