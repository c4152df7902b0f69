/* state/checkpoint.h: a heap's changed pages, for whoever keeps its checkpoints, and restoring it a page at a time.
 * All of it is for when the heap is at rest, with no savepoint held. */
#pragma once

#include "state/pager.h"

typedef struct {
    uint64_t page;
    char *before;  /* The page at the last checkpoint, if a copy was made. */
    bool is_empty; /* Known to be all zeros. */
} page_change;

typedef VECTOR(page_change) page_changes;

void page_changes_free(page_changes *changes);

/* Starts to track writes, with every page counted as changed. With `copies_pages` a page is copied before its first
 * change, which takes a pager. Without, a write costs one more store. */
MUST_USE bool heap_track(state_heap *heap, bool copies_pages, silt_error *err);
/* Gives the pages that changed since the last call, in ascending order. `out` is empty. */
void heap_take_changes(state_heap *heap, page_changes *out);
/* *out is NULL if the page is all zeros. It may be `copy`, which has room for a page. */
MUST_USE bool heap_page(state_heap *heap, uint64_t page, char *copy, const char **out, silt_error *err);

typedef struct {
    void *context;
    bool (*read)(void *context, uint64_t page, char *zeros, silt_error *err); /* At most once for a page. */
} page_origin;

/* Replaces the contents of a heap whose operator has just been opened. Only the operator's fixed records are read. */
MUST_USE bool heap_restore(state_heap *heap, page_origin origin, bool copies_pages, silt_error *err);
/* Once a restored heap has read a fair part of its pages, reads the rest and does without its pager, if there is room.
 * Only right after heap_take_changes. */
MUST_USE bool heap_finish_restore(state_heap *heap, silt_error *err);
