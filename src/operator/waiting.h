/* operator/waiting.h: an operator's answer to `waiting`, from where it keeps what is due. */
#pragma once

#include "base/clock.h"
#include "operator/operator.h"
#include "state/timers.h"

/* For ticks of which there are this many in a millisecond. */
static inline operator_waiting waiting_in_timers(const state_timers *timers, int64_t ticks_per_ms) {
    int64_t due_ms = floor_divide(timers_likely_next(timers), ticks_per_ms);
    operator_waiting waiting = {timers_count(timers), WATERMARK_END};
    if (due_ms > INT64_MIN / US_PER_MS && due_ms < INT64_MAX / US_PER_MS)
        waiting.awaited = due_ms * US_PER_MS;
    return waiting;
}

static inline operator_waiting waiting_in_both(operator_waiting a, operator_waiting b) {
    return (operator_waiting){a.rows + b.rows, MIN(a.awaited, b.awaited)};
}
