/* table/row_copies.h: copies of several batches as one, with their types and kinds. Empty when zeroed. */
#pragma once

#include "base/buffer.h"
#include "store/rows.h"

typedef struct {
    silt_batch rows; /* Until the next change. Has no watermarks or places. */
    row_buffer buffer;
    silt_buffer kinds;
    silt_arena arena;
} row_copies;

void row_copies_append(row_copies *copies, const silt_batch *rows);
/* Whether it is time to work off what it holds. */
bool row_copies_are_full(const row_copies *copies);
void row_copies_clear(row_copies *copies);
/* For arena_defer, too. */
void row_copies_free(void *copies);
