/* operator/row_queue.h: rows that leave in the order in which they came. Adding writes only at the end, so a long
 * queue costs a checkpoint no more than its new rows. */
#pragma once

#include "state/row.h"

typedef struct {
    state_heap *heap;
    state_ref root;
    row_layout row;
    size_t chunk_rows;
} row_queue;

row_queue row_queue_open(state_heap *heap, row_layout row);

/* Copies the rows, with their owner's bytes and their long text. */
void row_queue_add(const row_queue *queue, const char *const *rows, size_t count);
/* NULL if it is empty. */
const char *row_queue_front(const row_queue *queue);

typedef struct {
    const char **rows;
    size_t count;
} queued_rows;

/* Moves up to `most` rows to `arena`. The caller releases them. */
queued_rows row_queue_take(const row_queue *queue, size_t most, silt_arena *arena);
