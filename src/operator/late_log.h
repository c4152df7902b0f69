/* operator/late_log.h: the latest late rows of a job. Safe from any thread. */
#pragma once

#include "base/buffer.h"
#include "column/batch.h"

#include <pthread.h>

enum { LATE_LOG_ROWS = 100 };

typedef struct {
    const char *table, *fate;
    silt_buffer text;
    int64_t time_us, watermark, seen_us;
} late_entry;

typedef struct late_log {
    pthread_mutex_t lock;
    late_entry entries[LATE_LOG_ROWS]; /* A ring. */
    uint64_t count;                    /* Of all that were ever added. */
} late_log;

/* Lives until `arena` is freed. */
late_log *late_log_new(silt_arena *arena);

/* Appends a row's values, for a user to recognise it by. Long ones are cut short. */
void row_describe(silt_buffer *out, const silt_batch *rows, size_t row);
