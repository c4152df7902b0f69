/* base/queue.h: a first-in, first-out queue of pointers, empty when zeroed. */
#pragma once

#include "base/memory.h"

typedef struct {
    void **items;
    size_t first, count, capacity;
} silt_queue;

/* Counted from the front. NULL past the end. */
static inline void *queue_at(const silt_queue *queue, size_t index) {
    return index < queue->count ? queue->items[(queue->first + index) & (queue->capacity - 1)] : NULL;
}

void queue_push(silt_queue *queue, void *item);
/* NULL if it is empty. */
void *queue_pop(silt_queue *queue);
void queue_free(silt_queue *queue);
