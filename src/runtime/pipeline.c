#include "runtime/pipeline.h"

#include "base/clock.h"
#include "operator/expiry.h"
#include "state/rehearsal.h"

/* An operator may work long without output, and a stop is only noticed in a pause. */
enum { TURNS_PER_PAUSE = 1024 };

struct pipeline {
    const vertex *vertex;
    const job_options *options;
    job_statistics statistics;
    instance_status latest, shown;
    state_rehearsal rehearsal;
    int64_t next_sweep_us;
    void *state;
    operator_context context;
    silt_arena arena, scratch;
    unsigned turns;
    arena_mark pull_mark;

    pipeline **children; /* For each output, NULL where it leaves the stage. */
    bool is_busy, is_finished;
    operator_flow flow;
    silt_batch output;
    size_t next_output;     /* The first that has not yet finished with `output`. */
    pipeline *failed_child; /* The one that had `output` when it failed. */
};

static void pipeline_close(void *untyped) {
    pipeline *self = untyped;
    arena_free(&self->scratch);
    arena_free(&self->arena);
    heap_destroy(self->context.heap);
    rehearsal_free(&self->rehearsal);
}

static bool open_operator(pipeline *self, state_heap *heap, bool is_live, silt_error *err) {
    const job_options *options = self->options;
    const vertex *node = self->vertex;
    silt_schema *inputs = ARENA_ARRAY(&self->arena, silt_schema, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i].from->schema;
    self->context = (operator_context){
        .arena = &self->arena,
        .scratch = &self->scratch,
        .heap = heap,
        .reporter = options->reporter,
        .inputs = inputs,
        .input_count = node->input_count,
        .output = node->schema,
        .batch_rows = options->batch_rows,
        .emits_watermarks = node->emits_watermarks,
        .emits_places = node->emits_places,
        .is_live = is_live,
        .fails_on_late = options->fails_on_late,
        .ttl_us = node->node ? node->node->ttl_us : 0,
        .txn = options->keeper && !node->root->scan ? &options->keeper->txn : &options->txn,
        .late_log = options->late_log,
        .late_rows = &self->statistics.late_rows,
    };
    return node->type->open(node->spec, &self->context, &self->state, err);
}

bool pipeline_open(vertex *root, const job_options *options, bool is_live, silt_arena *arena, pipeline **out,
                   silt_error *err) {
    pipeline *self = ARENA_NEW(arena, pipeline);
    arena_defer(arena, pipeline_close, self);
    self->vertex = root;
    self->options = options;
    self->statistics.watermark = WATERMARK_NONE;
    ARENA_PUSH(arena, &root->statistics, &self->statistics);
    self->latest = (instance_status){self->statistics, .waiting.awaited = WATERMARK_NONE};
    self->shown = self->latest;
    ARENA_PUSH(arena, &root->statuses, &self->shown);
    if (!root->scan) {
        bool has_state = !root->type->is_stateless && !root->sink;
        TRY(open_operator(self, has_state ? heap_new(options->budget) : NULL, is_live, err));
    }
    self->children = ARENA_ZEROS(arena, pipeline *, root->outputs.count);
    for (size_t i = 0; i < root->outputs.count; i++) {
        if (root->outputs.items[i]->is_local)
            TRY(pipeline_open(root->outputs.items[i]->to, options, is_live, arena, &self->children[i], err));
    }
    *out = self;
    return true;
}

bool pipeline_restart(pipeline *self, silt_error *err) {
    self->is_busy = false;
    self->is_finished = false;
    for (size_t i = 0; i < self->vertex->outputs.count; i++) {
        if (self->children[i])
            TRY(pipeline_restart(self->children[i], err));
    }
    if (!self->context.heap)
        return true;
    arena_reset(&self->scratch);
    arena_reset(&self->arena);
    rehearsal_free(&self->rehearsal);
    return open_operator(self, heap_renew(self->context.heap), self->context.is_live, err);
}

state_heap *pipeline_heap(const pipeline *self) {
    return self->context.heap;
}

/* The operator's clock runs from here until stop_clock. */
static bool before_call(pipeline *self, arena_mark kept, silt_error *err) {
    if (self->options->measures_time)
        self->statistics.time_us -= clock_steady_us();
    arena_rewind(&self->scratch, kept);
    state_heap *heap = self->context.heap;
    if (!heap)
        return true;
    return self->options->tests_state ? rehearse_eviction(&self->rehearsal, heap, err) : heap_rest(heap, err);
}

typedef struct {
    pipeline *self;
    int input;
    const silt_batch *changes;
    const operator_progress *progress;
} operator_call;

static bool call_push(void *untyped, silt_error *err) {
    const operator_call *call = untyped;
    return call->self->vertex->type->push(call->self->state, call->input, call->changes, err);
}

static bool call_advance(void *untyped, silt_error *err) {
    const operator_call *call = untyped;
    return call->self->vertex->type->advance(call->self->state, call->progress, err);
}

static bool call_pull(void *untyped, silt_error *err) {
    pipeline *self = untyped;
    return self->vertex->type->pull(self->state, &self->output, &self->flow, err);
}

static bool call_sweep(void *untyped, silt_error *err) {
    pipeline *self = untyped;
    return expiry_sweep(&self->context, &self->next_sweep_us, err);
}

static void stop_clock(pipeline *self) {
    if (self->options->measures_time)
        self->statistics.time_us += clock_steady_us();
}

static void await_output(pipeline *self) {
    stop_clock(self);
    self->pull_mark = arena_here(&self->scratch);
    self->is_busy = true;
    self->flow = FLOW_MORE;
    self->next_output = self->vertex->outputs.count;
}

bool pipeline_push(pipeline *self, int input, const silt_batch *changes, silt_error *err) {
    if (self->vertex->scan) {
        arena_reset(&self->scratch);
        self->statistics.rows_out += changes->row_count;
        self->is_busy = true;
        self->output = *changes;
        self->next_output = 0;
        return true;
    }
    self->statistics.rows_in += changes->row_count;
    TRY(before_call(self, (arena_mark){0}, err));
    TRY(heap_guard(self->context.heap, call_push, &(operator_call){self, input, changes}, err));
    await_output(self);
    return true;
}

bool pipeline_advance(pipeline *self, const operator_progress *progress, silt_error *err) {
    if (!self->vertex->type->advance)
        return true;
    TRY(before_call(self, (arena_mark){0}, err));
    TRY(heap_guard(self->context.heap, call_advance, &(operator_call){self, .progress = progress}, err));
    await_output(self);
    return true;
}

static bool pull(pipeline *self, silt_error *err) {
    TRY(before_call(self, self->pull_mark, err));
    self->output = (silt_batch){0};
    self->flow = FLOW_DONE;
    TRY(heap_guard(self->context.heap, call_pull, self, err));
    stop_clock(self);
    self->is_finished |= self->flow == FLOW_FINISHED;
    self->statistics.rows_out += self->output.row_count;
    if (self->output.row_count > 0)
        self->next_output = 0;
    return true;
}

static bool run(pipeline *self, crate *output, size_t most_bytes, silt_error *err) {
    for (;;) {
        for (; self->next_output < self->vertex->outputs.count; self->next_output++) {
            pipeline *child = self->children[self->next_output];
            if (!child) {
                crate_pack(output, self->vertex->outputs.items[self->next_output], &self->output, &self->scratch);
                continue;
            }
            if ((!child->is_busy && !pipeline_push(child, 0, &self->output, err)) ||
                !pipeline_run(child, output, most_bytes, err)) {
                self->failed_child = child;
                return false;
            }
            if (child->is_busy)
                return true;
        }
        self->is_busy = self->flow == FLOW_MORE;
        if (!self->is_busy || arena_used(&output->arena) > most_bytes)
            return true;
        if (most_bytes != SIZE_MAX && ++self->turns % TURNS_PER_PAUSE == 0)
            return true;
        TRY(pull(self, err));
    }
}

bool pipeline_run(pipeline *self, crate *output, size_t most_bytes, silt_error *err) {
    if (!self->is_busy || run(self, output, most_bytes, err))
        return true;
    self->is_busy = false; /* A head stage goes on to other pieces after an error. */
    return false;
}

bool pipeline_blame(pipeline *self, crate_pool *pool, silt_batch *out) {
    pipeline *child = self->failed_child;
    for (size_t row = 0; child && row < self->output.row_count; row++) {
        *out = batch_slice(&self->scratch, &self->output, row, 1);
        crate *ignored = crate_new(pool);
        silt_error err;
        bool went_well = pipeline_restart(child, &err) && pipeline_push(child, 0, out, &err) &&
                         pipeline_run(child, ignored, SIZE_MAX, &err);
        crate_release(ignored);
        if (!went_well)
            return true;
    }
    return false;
}

bool pipeline_is_busy(const pipeline *self) {
    return self->is_busy;
}

bool pipeline_is_finished(const pipeline *self) {
    return self->is_finished;
}

/* Shows that the operator keeps nothing outside its heap from one step to the next. */
static bool reopen_from_checkpoint(pipeline *self, silt_error *err) {
    TRY(rehearse_eviction(&self->rehearsal, self->context.heap, err));
    arena_free(&self->scratch);
    arena_free(&self->arena);
    heap_destroy(self->context.heap);
    TRY(open_operator(self, heap_new(self->options->budget), self->context.is_live, err));
    return rehearse_restore(&self->rehearsal, self->context.heap, err);
}

static bool call_waiting(void *untyped, silt_error *err) {
    (void)err;
    pipeline *self = untyped;
    operator_waiting waiting = self->vertex->type->waiting(self->state);
    if (waiting.rows == 0)
        waiting.awaited = WATERMARK_NONE;
    self->latest.waiting = waiting;
    return true;
}

static bool note_waiting(pipeline *self, bool has_moved, silt_error *err) {
    TRY(heap_guard(self->context.heap, call_waiting, self, err));
    if (self->latest.waiting.rows == 0)
        self->latest.waiting_since_us = 0;
    else if (has_moved || !self->latest.waiting_since_us)
        self->latest.waiting_since_us = clock_wall_us();
    return true;
}

void pipeline_show(pipeline *self) {
    self->shown = self->latest;
    self->shown.statistics = self->statistics;
    for (size_t i = 0; i < self->vertex->outputs.count; i++) {
        if (self->children[i])
            pipeline_show(self->children[i]);
    }
}

bool pipeline_end_step(pipeline *self, int64_t watermark, silt_error *err) {
    bool has_moved = watermark != self->statistics.watermark;
    if (watermark != WATERMARK_END)
        self->statistics.watermark = watermark;
    if (!self->context.heap)
        return true;
    TRY(heap_guard(self->context.heap, call_sweep, self, err));
    size_t state_bytes = heap_size(self->context.heap);
    self->statistics.state_bytes = MAX(self->statistics.state_bytes, state_bytes);
    self->latest.state_bytes = state_bytes;
    if (self->vertex->type->waiting && self->vertex->reads_watermarks && self->options->late_log)
        TRY(note_waiting(self, has_moved, err));
    return self->options->tests_state ? reopen_from_checkpoint(self, err) : heap_rest(self->context.heap, err);
}

job_statistics *pipeline_statistics(pipeline *self) {
    return &self->statistics;
}

int64_t pipeline_watermark(const pipeline *self, int64_t watermark) {
    const operator_type *type = self->vertex->type;
    return type->hold_back ? type->hold_back(self->state, watermark) : watermark;
}
