/* state/list.h: a sequence of fixed-size items that lives in a record: a key's rows, versions or ordered values.
 * A short list is one small block, and a long one is a counted B-tree, so one key can outgrow memory. Items are found
 * by position or, in a list that its owner keeps sorted, by search. Each operation takes logarithmic time. A change to
 * the list moves its items. */
#pragma once

#include "state/heap.h"

/* Empty when zeroed. An empty list owns no memory. */
typedef struct {
    uint64_t root : 48, height : 4, root_capacity : 12;
    uint64_t count;
} state_list;

typedef struct {
    state_heap *heap;
    size_t item_size; /* A multiple of 8. */
    size_t leaf_capacity;
} list_shape;

list_shape list_shape_of(state_heap *heap, size_t item_size);

/* The ref of the item at `index`. If `run` is not NULL, it gets the number of items that are adjacent from there on. */
state_ref list_locate(const list_shape *shape, const state_list *list, uint64_t index, size_t *run);

static inline state_ref list_ref(const list_shape *shape, const state_list *list, uint64_t index) {
    return list->height == 0 ? list->root + index * shape->item_size : list_locate(shape, list, index, NULL);
}

static inline const void *list_read(const list_shape *shape, const state_list *list, uint64_t index) {
    return heap_read(shape->heap, list_ref(shape, list, index), shape->item_size);
}

static inline void *list_write(const list_shape *shape, const state_list *list, uint64_t index) {
    return heap_write(shape->heap, list_ref(shape, list, index), shape->item_size);
}

/* Makes room for an item before `index`, or at the end if that is the count. The caller fills it in. */
void *list_insert(const list_shape *shape, state_list *list, uint64_t index);
/* The caller has released what these items own. */
void list_erase(const list_shape *shape, state_list *list, uint64_t first, uint64_t count);

/* The number of leading items for which `precedes` holds. It must hold for no later item. */
uint64_t list_search(const list_shape *shape, const state_list *list, bool (*precedes)(const void *item, void *context),
                     void *context);
/* For items that are sorted by a leading int64_t: how many are at most `value`. */
uint64_t list_count_up_to(const list_shape *shape, const state_list *list, int64_t value);
