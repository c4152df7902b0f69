/* state/heap.h: all that one operator remembers for one key group, as pointer-free pages.
 *
 * State is addressed by offset, and every access says whether it writes. That is all that checkpoints, undo and
 * spilling need, so they work on pages, below the containers, and neither a container nor an operator has code for
 * them. A pointer into the heap is good until the operator's present call returns; across calls, keep the ref. One
 * thread at a time. */
#pragma once

#include "base/memory.h"

typedef uint64_t state_ref; /* A multiple of 8, and 0 for none. */

enum { HEAP_SEGMENT_BITS = 21, HEAP_SEGMENT_BYTES = 1 << HEAP_SEGMENT_BITS, HEAP_REF_BITS = 39 };
enum { HEAP_PAGE_BITS = 12, HEAP_PAGE_BYTES = 1 << HEAP_PAGE_BITS };
enum { PAGE_UNWRITTEN, PAGE_WRITTEN, PAGE_EMPTIED };

typedef struct state_pager state_pager;
typedef struct state_budget state_budget;

typedef struct {
    state_ref ref;
    size_t size;
} heap_block;

typedef struct state_heap {
    char **segments;
    size_t segment_count;
    state_pager *pager; /* Present while pages are tracked or may be absent. */
    uint8_t *written;   /* Instead of a pager, while only writes are tracked: what has become of each page. */
    uint64_t keeper;    /* Names whoever holds its last checkpoint. 0 for nobody. */
    VECTOR(heap_block) retired;
    state_budget *budget;
    size_t counted_bytes;
} state_heap;

/* Without a budget, which may be NULL, it never spills. */
state_heap *heap_new(state_budget *budget);
void heap_destroy(state_heap *heap);
/* An empty heap in the place of this one, whose memory it reuses if that is little. */
state_heap *heap_renew(state_heap *heap);

/* For a container that checks `pager` itself, once for a whole batch. */
static inline char *heap_address(const state_heap *heap, state_ref ref) {
    return heap->segments[ref >> HEAP_SEGMENT_BITS] + (ref & (HEAP_SEGMENT_BYTES - 1));
}

void pager_touch(state_pager *pager, state_ref ref, size_t size, bool writes);

static inline const void *heap_read(state_heap *heap, state_ref ref, size_t size) {
    if (UNLIKELY(heap->pager))
        pager_touch(heap->pager, ref, size, false);
    return heap_address(heap, ref);
}

void heap_note_pages(state_heap *heap, state_ref ref, size_t size, uint8_t fate);

static inline void *heap_write(state_heap *heap, state_ref ref, size_t size) {
    if (heap->written) {
        if (LIKELY(ref % HEAP_PAGE_BYTES + size <= HEAP_PAGE_BYTES))
            heap->written[ref >> HEAP_PAGE_BITS] = PAGE_WRITTEN;
        else
            heap_note_pages(heap, ref, size, PAGE_WRITTEN);
    } else if (UNLIKELY(heap->pager)) {
        pager_touch(heap->pager, ref, size, true);
    }
    return heap_address(heap, ref);
}

#define HEAP_READ(heap, T, ref) ((const T *)heap_read(heap, ref, sizeof(T)))
#define HEAP_WRITE(heap, T, ref) ((T *)heap_write(heap, ref, sizeof(T)))

static inline void heap_prefetch(const state_heap *heap, state_ref ref) {
    __builtin_prefetch(heap_address(heap, ref));
}

/* Blocks are aligned to 8 bytes, so a 128-bit number in one is declared as state_int128. */
typedef int128 state_int128 __attribute__((aligned(8)));

state_ref heap_alloc(state_heap *heap, size_t size);
/* An operator allocates its fixed records with this when it opens, so that they are at the same refs on every run. */
state_ref heap_alloc_zeroed(state_heap *heap, size_t size);
void heap_free(state_heap *heap, state_ref ref, size_t size);
/* Frees the block once the operator's output has been consumed, so that text in that output may point into it. */
void heap_retire(state_heap *heap, state_ref ref, size_t size);
/* Frees what was retired. */
void heap_settle(state_heap *heap);
/* What a call has touched stays in memory until it returns. So a loop over more state than a batch's worth takes
 * heap_pins before it starts, and calls heap_unpin as it goes: the pointers that it got since are then no longer good.
 */
size_t heap_pins(const state_heap *heap);
void heap_unpin(state_heap *heap, size_t pins);
/* Bytes in use. */
size_t heap_size(state_heap *heap);
