#include "runtime/stage.h"

/* An instance is paused when it has made its share of this much output. */
enum { STAGE_OUTPUT_BYTES = 16 << 20, LEAST_OUTPUT_BYTES = 1 << 20 };

static size_t output_share(const vertex *root) {
    return (size_t)MAX(STAGE_OUTPUT_BYTES / root->group_count, LEAST_OUTPUT_BYTES);
}

static void stage_close(void *untyped) {
    stage *self = untyped;
    exchange_destroy(&self->entrance);
    crate_pool_destroy(&self->pool);
    for (int group = 0; group < self->root->group_count; group++)
        arena_free(&self->instances[group].input_scratch);
}

bool stage_open(vertex *root, const job_options *options, bool is_live, exchange **exchanges, silt_arena *arena,
                stage **out, silt_error *err) {
    stage *self = ARENA_NEW(arena, stage);
    *self = (stage){.root = root, .options = options, .exchanges = exchanges, .is_live = is_live};
    self->instances = ARENA_ZEROS(arena, instance, root->group_count);
    crate_pool_init(&self->pool, 2 * output_share(root));
    exchange_init(&self->entrance, root, is_live, arena);
    arena_defer(arena, stage_close, self);
    for (int i = 0; i < root->input_count; i++)
        exchanges[root->inputs[i].id] = &self->entrance;
    for (int group = 0; group < root->group_count; group++) {
        self->instances[group] = (instance){.stage = self, .group = group, .watermark = WATERMARK_NONE};
        TRY(pipeline_open(root, options, is_live, arena, &self->instances[group].pipeline, err));
    }
    *out = self;
    return true;
}

static bool is_backed_up(const stage *self, int group) {
    for (size_t i = 0; i < self->root->exits.count; i++) {
        const edge *link = self->root->exits.items[i];
        if (exchange_is_backed_up(self->exchanges[link->id], link->input, group))
            return true;
    }
    return false;
}

instance *stage_start_instance(stage *self, int first, int stride) {
    const silt_queue *deliveries = &self->entrance.deliveries;
    for (int group = first; deliveries->count > 0 && group < self->root->group_count; group += stride) {
        instance *candidate = &self->instances[group];
        if (!candidate->is_running && candidate->deliveries_read < deliveries->count && !is_backed_up(self, group)) {
            candidate->is_running = true;
            candidate->delivery = queue_at(deliveries, candidate->deliveries_read);
            return candidate;
        }
    }
    return NULL;
}

/* A split that was idle, or is new, may be behind the watermark that the operator has already acted on. */
static void catch_up_watermarks(instance *self, silt_batch *changes) {
    int64_t *watermarks = ARENA_ARRAY(&self->input_scratch, int64_t, changes->row_count);
    for (size_t i = 0; i < changes->row_count; i++)
        watermarks[i] = MAX(changes->watermarks[i], self->watermark);
    changes->watermarks = watermarks;
}

bool instance_run(instance *self, silt_error *err) {
    const vertex *root = self->stage->root;
    self->output = crate_new(&self->stage->pool);
    for (;;) {
        TRY(pipeline_run(self->pipeline, self->output, output_share(root), err));
        if (pipeline_is_busy(self->pipeline))
            return true;
        int input = 0;
        arena_reset(&self->input_scratch);
        silt_batch *changes = ARENA_NEW(&self->input_scratch, silt_batch);
        if (unpack_next(self->delivery, root, self->group, self->stage->options->batch_rows, &self->cursor,
                        &self->input_scratch, &input, changes)) {
            if (self->stage->is_live && changes->watermarks)
                catch_up_watermarks(self, changes);
            TRY(pipeline_push(self->pipeline, input, changes, err));
        } else if (self->delivery->ends_step && !self->has_advanced) {
            self->has_advanced = true;
            self->watermark = self->delivery->progress.watermark;
            TRY(pipeline_advance(self->pipeline, &self->delivery->progress, err));
        } else {
            self->has_finished_delivery = true;
            return !self->has_advanced || pipeline_end_step(self->pipeline, self->watermark, err);
        }
    }
}

static void ship_output(const instance *self) {
    const stage *owner = self->stage;
    bool ends_step = self->has_finished_delivery && self->delivery->ends_step;
    operator_progress progress = self->delivery->progress;
    if (ends_step)
        progress.watermark = pipeline_watermark(self->pipeline, progress.watermark);
    for (size_t i = 0; i < owner->root->exits.count; i++) {
        const edge *link = owner->root->exits.items[i];
        shipment *shipped = exchange_ship(owner->exchanges[link->id], link->input, self->group, ends_step, progress);
        for (size_t p = 0; p < self->output->parcels.count; p++) {
            if (self->output->parcels.items[p]->edge == link)
                shipment_add(shipped, (parcel_slice){self->output->parcels.items[p], INT64_MIN, INT64_MAX});
        }
    }
}

void instance_finish(instance *self) {
    stage *owner = self->stage;
    ship_output(self);
    crate_release(self->output);
    pipeline_show(self->pipeline);
    self->is_running = false;
    self->is_finished |= pipeline_is_finished(self->pipeline);
    if (!self->has_finished_delivery)
        return;
    self->cursor = (unpack_cursor){0};
    self->has_advanced = false;
    self->has_finished_delivery = false;

    delivery *read = queue_at(&owner->entrance.deliveries, self->deliveries_read++);
    if (--read->groups_left > 0)
        return;
    owner->steps_done += read->ends_step;
    exchange_drop_delivery(&owner->entrance);
    for (int group = 0; group < owner->root->group_count; group++)
        owner->instances[group].deliveries_read--;
}

bool stage_is_finished(const stage *self) {
    for (int group = 0; group < self->root->group_count; group++)
        TRY(self->instances[group].is_finished);
    return true;
}
