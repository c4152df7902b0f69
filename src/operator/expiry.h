/* operator/expiry.h: table.exec.state.ttl. An operator names the table whose keys may expire, and the runtime sweeps it
 * between steps. A key goes some time after its last row, by the wall clock, and never before the time to live is up.
 */
#pragma once

#include "operator/operator.h"
#include "state/table.h"

/* Frees what the entry's record owns, before the entry is removed. False keeps the entry for now. */
typedef bool (*expiry_release)(void *owner, state_ref entry);

/* Called when the operator opens, while the table is empty. Does nothing without a time to live.
 * `release` is NULL if records own nothing. */
void expiry_watch(operator_context *context, state_table *table, expiry_release release, void *owner);

/* Removes and counts the keys that have expired, if a sweep is due at *next_sweep_us, which it then moves on. */
MUST_USE bool expiry_sweep(const operator_context *context, int64_t *next_sweep_us, silt_error *err);
