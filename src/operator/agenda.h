/* operator/agenda.h: entries of a table that wait for a time, each with the arrival of the row that it stems from.
 * Times are rounded up to a millisecond. Where order matters, entries come due by time and then as they were added. */
#pragma once

#include "base/clock.h"
#include "operator/operator.h"
#include "state/timers.h"

typedef struct {
    const operator_context *context;
    state_timers timers;
} entry_agenda;

entry_agenda agenda_open(const operator_context *context);

static inline int64_t agenda_tick(int64_t due_us) {
    return due_us / US_PER_MS + (due_us % US_PER_MS > 0);
}

/* Adds entries[rows[i]], which stems from row rows[i] of `input`, to be due at due_us[i]. */
void agenda_add(const entry_agenda *agenda, const silt_batch *input, const state_ref *entries, const uint32_t *rows,
                const int64_t *due_us, size_t count);

typedef struct {
    size_t count;
    state_ref *entries;
    int64_t *due_us;
    uint64_t *arrivals;
} due_entries;

/* Removes a batch of the entries that are due at or before `now_us`. Asks for another pull if there may be more. */
due_entries agenda_take(const entry_agenda *agenda, int64_t now_us, operator_flow *flow);
/* Keeps only the listed ones, whose positions rise. */
void due_entries_keep(due_entries *due, const uint32_t *positions, size_t count);
