/* operator/schedule.h: an agenda for things that are put off, or come due again. Where order matters they come due by
 * time and then by arrival, whenever they were added. That takes a tree; otherwise it is a timer wheel. */
#pragma once

#include "operator/operator.h"
#include "state/list.h"
#include "state/timers.h"

typedef struct {
    int64_t due_us; /* A whole millisecond. */
    state_ref ref;
    uint64_t arrival; /* 0 unless order matters. */
} schedule_item;

typedef struct {
    const operator_context *context;
    state_timers timers;
    list_shape items;
    state_ref sorted; /* A state_list, if order matters. */
} state_schedule;

state_schedule schedule_open(const operator_context *context);
void schedule_add(const state_schedule *schedule, const schedule_item *items, size_t count);
/* Removes up to `capacity` items that are due at or before `now_us`, and returns how many. Where order matters they
 * are all due at the same time, so that what the caller adds for a later one is still in time. */
size_t schedule_take(const state_schedule *schedule, int64_t now_us, schedule_item *out, size_t capacity);

operator_waiting schedule_waiting(const state_schedule *schedule);

static inline uint64_t schedule_arrival(const state_schedule *schedule, const silt_batch *input, size_t row) {
    return schedule->sorted ? input->places[row].arrival : 0;
}
