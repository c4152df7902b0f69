/* runtime/pipeline.h: one instance of a stage: its root and the stateless operators after it, as a tree. What leaves
 * the stage is packed into a crate. One thread at a time. */
#pragma once

#include "runtime/parcel.h"

typedef struct pipeline pipeline;

/* Lives until `arena` is freed. */
MUST_USE bool pipeline_open(vertex *root, const job_options *options, bool is_live, silt_arena *arena, pipeline **out,
                            silt_error *err);

/* Forgets all state and unfinished work, as if it had just been opened. */
MUST_USE bool pipeline_restart(pipeline *self, silt_error *err);
/* Of its root. NULL if that keeps nothing. */
state_heap *pipeline_heap(const pipeline *self);

/* Each gives the pipeline work, when it is not busy. The rows of a scan are pushed to its own pipeline. */
MUST_USE bool pipeline_push(pipeline *self, int input, const silt_batch *changes, silt_error *err);
MUST_USE bool pipeline_advance(pipeline *self, const operator_progress *progress, silt_error *err);

/* Goes on with that work until it is done, or pauses once the crate holds more than `most_bytes`.
 * Unless that is SIZE_MAX, it also pauses now and then whatever the crate holds. */
MUST_USE bool pipeline_run(pipeline *self, crate *output, size_t most_bytes, silt_error *err);
bool pipeline_is_busy(const pipeline *self);
/* After a run has failed: finds the row of its root's output on which the operators after it fail, if there is one. */
bool pipeline_blame(pipeline *self, crate_pool *pool, silt_batch *out);
/* Under the job's lock, between runs: brings the status of its vertices up to date. */
void pipeline_show(pipeline *self);

/* Whether its root has said FLOW_FINISHED. */
bool pipeline_is_finished(const pipeline *self);
/* Follows the last output of a step. */
MUST_USE bool pipeline_end_step(pipeline *self, int64_t watermark, silt_error *err);
/* Of its root. A scan adds the rows that it read, and its time. */
job_statistics *pipeline_statistics(pipeline *self);

/* The watermark that follows the output of an advance to `watermark`. */
int64_t pipeline_watermark(const pipeline *self, int64_t watermark);
