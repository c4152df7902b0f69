/* state/segments.h: what the heap's allocator and its pager ask of each other. Private to the two. */
#pragma once

#include "state/heap.h"

/* Gives whole pages back to the system. They then read as zeros. */
void zero_pages(char *address, size_t size);

/* From here to the end of its segment, nothing was ever allocated. */
state_ref heap_first_unused(state_heap *heap);
/* The memory that a heap without a pager holds. */
size_t heap_mapped_bytes(state_heap *heap);
/* Adds or drops segments to match the heap's first page, after that was replaced. */
void heap_map_as_recorded(state_heap *heap);

/* Follows a change in the number of segments. */
void pager_resize(state_pager *pager);
/* These whole pages are about to become zeros. */
void pager_discard(state_pager *pager, state_ref ref, size_t size);
void pager_free(state_pager *pager);
