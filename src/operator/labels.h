/* operator/labels.h: labels for output that stems from no one row. */
#pragma once

#include "operator/fold.h"

/* All of `out` follows the rows of that watermark. */
static inline void operator_label_at(const operator_context *context, silt_batch *out, int64_t watermark) {
    if (!context->emits_watermarks && !context->emits_places)
        return;
    int64_t *due_us = ARENA_ARRAY(context->scratch, int64_t, out->row_count);
    for (size_t i = 0; i < out->row_count; i++)
        due_us[i] = due_after(watermark);
    operator_label_due(context, out, due_us, ARENA_ZEROS(context->scratch, uint64_t, out->row_count));
}
