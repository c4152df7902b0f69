#include "operator/fold.h"

static void fold_free(void *resource) {
    step_fold *fold = resource;
    buffer_free(&fold->entries);
    buffer_free(&fold->arrivals);
    for (size_t i = 0; i < fold->note_count; i++)
        buffer_free(&fold->notes[i]);
    arena_free(&fold->texts);
}

step_fold *fold_new(const operator_context *context, size_t note_count) {
    step_fold *fold = ARENA_NEW(context->arena, step_fold);
    fold->context = context;
    fold->notes = ARENA_ZEROS(context->arena, silt_buffer, note_count);
    fold->note_count = note_count;
    arena_defer(context->arena, fold_free, fold);
    return fold;
}

void fold_add(step_fold *fold, const silt_batch *input, const state_ref *entries, const uint32_t *rows, size_t count) {
    size_t size = count * sizeof(uint64_t);
    items_gather(buffer_reserve(&fold->entries, size), entries, sizeof(state_ref), rows, count);
    fold->entries.length += size;
    fold->count += count;
    if (fold->context->emits_places) {
        uint64_t *arrivals = (uint64_t *)buffer_reserve(&fold->arrivals, size);
        for (size_t i = 0; i < count; i++)
            arrivals[i] = input->places[rows[i]].arrival;
        fold->arrivals.length += size;
    }
}

void fold_close(step_fold *fold, int64_t watermark) {
    fold->is_emitting = true;
    fold->watermark = watermark;
}

static void fold_reset(step_fold *fold) {
    fold->entries.length = 0;
    fold->arrivals.length = 0;
    for (size_t i = 0; i < fold->note_count; i++)
        fold->notes[i].length = 0;
    arena_reset(&fold->texts);
    fold->count = 0;
    fold->emitted = 0;
    fold->is_emitting = false;
}

bool fold_next(step_fold *fold, fold_run *run, operator_flow *flow) {
    if (!fold->is_emitting)
        return false;
    if (fold->emitted == fold->count) {
        fold_reset(fold);
        return false;
    }
    *run = (fold_run){.first = fold->emitted,
                      .count = MIN(fold->count - fold->emitted, fold->context->batch_rows),
                      .entries = (const state_ref *)fold->entries.data + fold->emitted};
    fold->emitted += run->count;
    *flow = FLOW_MORE;
    return true;
}

void fold_label(const step_fold *fold, const fold_run *run, const uint32_t *rows, silt_batch *out) {
    const operator_context *context = fold->context;
    if (!context->emits_watermarks && !context->emits_places)
        return;
    int64_t *due_us = ARENA_ARRAY(context->scratch, int64_t, out->row_count);
    uint64_t *arrivals = ARENA_ZEROS(context->scratch, uint64_t, out->row_count);
    for (size_t i = 0; i < out->row_count; i++)
        due_us[i] = due_after(fold->watermark);
    if (context->emits_places) {
        const uint64_t *noted = (const uint64_t *)fold->arrivals.data + run->first;
        for (size_t i = 0; i < out->row_count; i++)
            arrivals[i] = arrival_after_step(noted[rows[i]]);
    }
    operator_label_due(context, out, due_us, arrivals);
}
