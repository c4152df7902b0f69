/* operator/fold.h: the entries that a step has touched, for an operator that emits one change for each at its end.
 * They are listed by first touch, which is the same order for any number of key groups. Nothing here outlives a step.
 */
#pragma once

#include "base/buffer.h"
#include "operator/operator.h"

typedef struct {
    const operator_context *context;
    silt_buffer entries, arrivals;
    silt_buffer *notes; /* What the operator keeps about each entry, an item of fixed size in each buffer. */
    size_t note_count;
    silt_arena texts; /* For what the notes point to. */

    size_t count, emitted;
    bool is_emitting;
    int64_t watermark;
} step_fold;

/* Lives as long as the operator. */
step_fold *fold_new(const operator_context *context, size_t note_count);

/* Lists entries[rows[i]], which row rows[i] of `input` was the first to touch. The caller appends to its notes. */
void fold_add(step_fold *fold, const silt_batch *input, const state_ref *entries, const uint32_t *rows, size_t count);
/* Ends the step. */
void fold_close(step_fold *fold, int64_t watermark);

typedef struct {
    size_t first, count;
    const state_ref *entries;
} fold_run;

/* The next entries of a step that has ended. False if there are none. Notes stay readable until the next call. */
bool fold_next(step_fold *fold, fold_run *run, operator_flow *flow);
/* Labels row i of `out`, which is about entry rows[i] of the run. */
void fold_label(const step_fold *fold, const fold_run *run, const uint32_t *rows, silt_batch *out);

/* For output at the end of a step: puts it after what the operator gave as rows came, though those may have been
 * labelled with the end of the step too. */
static inline uint64_t arrival_after_step(uint64_t arrival) {
    return arrival | UINT64_C(1) << 62;
}

/* The time at which output is due that follows all rows up to this watermark. */
static inline int64_t due_after(int64_t watermark) {
    return watermark == WATERMARK_END ? WATERMARK_END : watermark + 1;
}
