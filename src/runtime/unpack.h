/* runtime/unpack.h: one key group's share of a delivery, as dense batches. */
#pragma once

#include "runtime/exchange.h"

/* At the start when zeroed. */
typedef struct {
    int list;
    size_t next_ref;
    size_t next_slice;
    uint32_t rows_taken; /* Of that slice. */
} unpack_cursor;

/* Gives the next batch, of at most `most_rows`, and its input. False when there are no more.
 * The batch borrows from the delivery and from `scratch`. */
bool unpack_next(const delivery *from, const vertex *consumer, int group, size_t most_rows, unpack_cursor *cursor,
                 silt_arena *scratch, int *input, silt_batch *out);
