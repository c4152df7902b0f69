/* runtime/watermark.h: the watermark of several splits or inputs: the least of those that are neither idle nor ended.
 * If all that have not ended are idle, it is the greatest of theirs. It never goes back. */
#pragma once

#include "operator/operator.h"

typedef struct {
    int64_t least_active, most_idle;
    bool has_idle;
} watermark_combiner;

static inline watermark_combiner watermark_combiner_new(void) {
    return (watermark_combiner){WATERMARK_END, WATERMARK_NONE, false};
}

static inline void watermark_combine(watermark_combiner *self, int64_t watermark, bool is_idle) {
    if (is_idle)
        self->most_idle = MAX(self->most_idle, watermark);
    else
        self->least_active = MIN(self->least_active, watermark);
    self->has_idle |= is_idle;
}

/* Raises *previous to the result. */
static inline operator_progress watermark_combined(const watermark_combiner *self, int64_t *previous) {
    bool is_idle = self->has_idle && self->least_active == WATERMARK_END;
    int64_t watermark = is_idle ? self->most_idle : self->least_active;
    *previous = MAX(*previous, watermark);
    return (operator_progress){.watermark = *previous, .is_idle = is_idle};
}
