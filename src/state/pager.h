/* state/pager.h: checkpoints, undo and spilling, for any heap. All three work on pages of 4 KB.
 * A heap has no pager, and pays for none, until one of them is first needed. */
#pragma once

#include "state/budget.h"
#include "state/heap.h"

enum { PAGE_BITS = HEAP_PAGE_BITS, PAGE_BYTES = HEAP_PAGE_BYTES, SEGMENT_PAGES = HEAP_SEGMENT_BYTES / PAGE_BYTES };

/* The runtime calls this between an operator's calls, when nothing points into the heap. It frees retired blocks and,
 * if the budget is overdrawn, moves this heap's share of cold pages to disk. */
MUST_USE bool heap_rest(state_heap *heap, silt_error *err);
/* The same, but every page goes to disk. */
MUST_USE bool heap_evict_all(state_heap *heap, silt_error *err);

/* A checkpoint is the latest bytes of each page, so checkpoints are merged by keeping the last of each number. */
typedef struct {
    void *context;
    bool (*put)(void *context, uint64_t page, const char *bytes, silt_error *err); /* NULL bytes are all zeros. */
} page_writer;

/* Writes the pages that changed since the last checkpoint or restore. Not while a savepoint is held. */
MUST_USE bool heap_checkpoint(state_heap *heap, const page_writer *writer, silt_error *err);
/* To restore, open the operator on a new heap and then load the checkpoint's pages, starting with page 0. */
MUST_USE bool heap_load_page(state_heap *heap, uint64_t page, const char *bytes, silt_error *err);

/* A heap that was loaded from an archive reads its pages in the middle of an operator's work. If one cannot be read,
 * `work` is abandoned there and this fails. `heap` may be NULL. */
typedef bool (*heap_work)(void *context, silt_error *err);
MUST_USE bool heap_guard(state_heap *heap, heap_work work, void *context, silt_error *err);

/* One savepoint at a time. It holds a copy of each page that is written until it ends, one way or the other. */
void heap_savepoint(state_heap *heap);
void heap_undo(state_heap *heap);
void heap_keep_changes(state_heap *heap);
