/* runtime/stage.h: a keyed operator with its exchange, and an instance for each key group.
 * All but instance_run is called under the job's lock. */
#pragma once

#include "runtime/pipeline.h"
#include "runtime/unpack.h"

typedef struct stage stage;

typedef struct {
    stage *stage;
    int group;
    pipeline *pipeline;
    silt_arena input_scratch;
    bool is_running, is_finished;
    size_t deliveries_read; /* Of those still in the exchange. */

    int64_t watermark; /* Of its last step. */
    const delivery *delivery;
    unpack_cursor cursor;
    bool has_advanced, has_finished_delivery;
    crate *output;
} instance;

struct stage {
    vertex *root;
    const job_options *options;
    exchange entrance;
    exchange *const *exchanges; /* The job's, by edge. */
    instance *instances;
    crate_pool pool;
    uint64_t steps_done;
    bool is_live;
};

/* Lives until `arena` is freed, and enters itself in `exchanges`. */
MUST_USE bool stage_open(vertex *root, const job_options *options, bool is_live, exchange **exchanges,
                         silt_arena *arena, stage **out, silt_error *err);

/* An instance that has work and room for its output, or NULL. It looks at every `stride`th group from `first`. */
instance *stage_start_instance(stage *self, int first, int stride);
/* Works on the delivery until that is finished, or the instance is paused. */
MUST_USE bool instance_run(instance *self, silt_error *err);
/* Ships the output of a run that went well. */
void instance_finish(instance *self);
/* Whether every key group has said FLOW_FINISHED. */
bool stage_is_finished(const stage *self);
