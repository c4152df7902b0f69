#include "base/queue.h"

void queue_push(silt_queue *queue, void *item) {
    if (queue->count == queue->capacity) {
        size_t capacity = MAX(queue->capacity * 2, 4);
        void **items = memory_new(capacity * sizeof *items);
        for (size_t i = 0; i < queue->count; i++)
            items[i] = queue_at(queue, i);
        free(queue->items);
        *queue = (silt_queue){items, 0, queue->count, capacity};
    }
    queue->items[(queue->first + queue->count++) & (queue->capacity - 1)] = item;
}

void *queue_pop(silt_queue *queue) {
    if (queue->count == 0)
        return NULL;
    void *item = queue_at(queue, 0);
    queue->first++;
    queue->count--;
    return item;
}

void queue_free(silt_queue *queue) {
    free(queue->items);
    *queue = (silt_queue){0};
}
