#include "runtime/sink_operators.h"

#include "base/clock.h"

typedef struct {
    const void *spec;
    operator_context *context;
    silt_batch result;
} sink_state;

static bool sink_open(const void *spec, operator_context *context, void **state, silt_error *err) {
    (void)err;
    *state = arena_copy(context->arena, &(sink_state){spec, context}, sizeof(sink_state));
    return true;
}

static bool sink_pull(void *state, silt_batch *out, operator_flow *flow, silt_error *err) {
    (void)flow;
    (void)err;
    *out = ((sink_state *)state)->result;
    return true;
}

static silt_sink *sink_of(const sink_state *self) {
    return ((const sink_spec *)self->spec)->sink;
}

static bool encode_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    sink_state *self = state;
    const silt_encoder *encoder = sink_of(self)->encoder;
    silt_arena *scratch = self->context->scratch;
    self->result = batch_new(scratch, 1 + encoder->gives_address, changes->row_count);
    self->result.kinds = changes->kinds;
    batch_follow(scratch, &self->result, changes, NULL);
    return encoder->encode(encoder, changes, scratch, self->result.columns, err);
}

static bool write_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)input;
    ((sink_spec *)((sink_state *)state)->spec)->has_news = true;
    return sink_of(state)->write(sink_of(state), changes, err);
}

bool sinks_commit(sink_spec *const *specs, size_t count, bool is_last, silt_error *err) {
    silt_buffer *pending = memory_new(count * sizeof *pending);
    bool went_well = true;
    for (size_t i = 0; went_well && i < count; i++)
        went_well = specs[i]->sink->prepare(specs[i]->sink, specs[i]->watermark, is_last, &pending[i], err);
    for (size_t i = 0; i < count; i++) {
        silt_sink *sink = specs[i]->sink;
        went_well = went_well && sink->commit(sink, buffer_string(&pending[i]), pending[i].length, err);
        buffer_free(&pending[i]);
    }
    free(pending);
    return went_well;
}

static bool write_advance(void *state, const operator_progress *progress, silt_error *err) {
    const sink_state *self = state;
    sink_spec *spec = (sink_spec *)self->spec;
    if (spec->sink->flush)
        TRY(spec->sink->flush(spec->sink, err));
    spec->watermark = progress->watermark;
    if (!spec->sink->prepare || spec->is_kept || !self->context->is_live || clock_steady_us() < spec->next_commit_us)
        return true;
    spec->next_commit_us = clock_steady_us() + spec->commit_interval_us;
    return sinks_commit(&spec, 1, false, err);
}

static bool discard_push(void *state, int input, const silt_batch *changes, silt_error *err) {
    (void)state;
    (void)input;
    (void)changes;
    (void)err;
    return true;
}

const operator_type discard_operator = {
    .name = "Discard", .is_stateless = true, .open = sink_open, .push = discard_push, .pull = sink_pull};
const operator_type encode_operator = {
    .name = "Encode", .is_stateless = true, .open = sink_open, .push = encode_push, .pull = sink_pull};
const operator_type write_operator = {
    .name = "Write", .open = sink_open, .push = write_push, .advance = write_advance, .pull = sink_pull};
