/* runtime/direct.h: runs a dataflow on the caller's thread alone, with one key group and no queues. It has the scans,
 * operators and sinks of a job, and gives the same rows in the same order, but is opened once and run many times.
 *
 * A run has a transaction of its own, and its own sources and sinks: direct_begin, direct_feed, direct_advance and
 * direct_end. Operators keep their state from one run to the next, until direct_forget. One thread at a time. */
#pragma once

#include "runtime/job.h"

#include <stdatomic.h>

typedef struct silt_direct silt_direct;

/* Whether it has no use for watermarks or the clock, and no source that is unbounded. */
bool direct_can_run(const silt_dataflow *dataflow);

/* Opens nothing yet. The dataflow must outlive it. Once *must_stop is set, a step fails with SILT_CANCELED. */
silt_direct *direct_new(const silt_dataflow *dataflow, const job_options *options, const atomic_bool *must_stop);
/* Gives it another such flag, or none. */
void direct_watch(silt_direct *self, const atomic_bool *must_stop);
/* Clears *handle. Harmless if it is NULL. */
void direct_free(silt_direct **handle);

/* Starts a run by opening the sources. Of `options` it takes what belongs to one run: `txn`, `changes`, `result_sink`
 * and `changed_rows`. direct_end must follow, also after a failure. */
MUST_USE bool direct_begin(silt_direct *self, const job_options *options, silt_error *err);
/* Whether every source says that it is small. */
bool direct_is_small(const silt_direct *self);
/* Opens the sinks, and reads the sources to their ends, or until no more is wanted. */
MUST_USE bool direct_feed(silt_direct *self, silt_error *err);
/* Ends the step: every operator gives what it held back, and the sinks commit. With `ends_input`, no run can follow
 * without direct_forget. */
MUST_USE bool direct_advance(silt_direct *self, bool ends_input, silt_error *err);
/* Closes the sources and sinks. A run that opened the operators but did not advance them makes it forget. */
void direct_end(silt_direct *self);

/* The next run starts with no state. */
void direct_forget(silt_direct *self);

/* Opens the operators, if that has not happened, so that their heaps can be restored or given savepoints before the
 * first direct_feed. Only during a run. */
MUST_USE bool direct_open_operators(silt_direct *self, silt_error *err);
/* Counts through the heaps of the open operators, in an order that depends only on the dataflow. NULL after the last.
 * They hold all that is kept between runs. Under `tests_state` a step replaces them. */
state_heap *direct_heap_at(const silt_direct *self, size_t index);
