/* table/row_buffer.h: copies of several batches as one. Empty when zeroed. */
#pragma once

#include "column/batch.h"

typedef struct {
    silt_batch rows; /* Until the next change. Has `kinds`, but no watermarks or places. */
    size_t capacity;
    silt_arena arena;
} row_buffer;

void row_buffer_append(row_buffer *buffer, const silt_batch *rows);
/* Whether it is time to work off what it holds. */
bool row_buffer_is_full(const row_buffer *buffer);
void row_buffer_clear(row_buffer *buffer);
/* For arena_defer, too. */
void row_buffer_free(void *buffer);
