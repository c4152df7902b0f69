/* operator/probe_history.h: the probe rows that a temporal join has joined, so that late versions can revise them.
 * They are only appended to a queue, until a late version or a retraction needs them by key and time. */
#pragma once

#include "operator/versions.h"
#include "operator/waiting_room.h"

typedef struct probe_history probe_history;

/* Its rows are those of `probes`. Both outlive it. */
probe_history *probe_history_open(const operator_context *context, const waiting_room *probes,
                                  const version_store *versions);

/* Adds or takes back each row that is not left out. A retraction that has no row is counted, and left out. */
void probe_history_apply(probe_history *self, const char *const *rows, const uint8_t *kinds, size_t count,
                         bool *is_left_out);

/* Applies the changes to the versions. probe_history_next then gives the rows whose version they change, from the
 * horizon on, and nothing may be added until it has. */
void probe_history_revise(probe_history *self, const version_changes *changes, const uint64_t *arrivals,
                          int64_t horizon_us);

typedef struct {
    silt_batch probes;
    const char **versions[2]; /* Of each, before and after. NULL where there is none. */
    uint64_t *arrivals;       /* Of the change that revises each. */
} revised_probes;

/* False if there are no more. */
bool probe_history_next(probe_history *self, revised_probes *out);

/* Frees some of the rows before that time. Returns whether to call again. */
bool probe_history_forget(probe_history *self, int64_t horizon_us);
