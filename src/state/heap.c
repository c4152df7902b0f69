#include "state/heap.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    EXACT_CLASS_BYTES = 512,
    EXACT_CLASSES = EXACT_CLASS_BYTES / 8 + 1,
    STEPS_PER_DOUBLING = 4,
    LARGE_BYTES = HEAP_SEGMENT_BYTES / 4, /* Anything larger has segments of its own. */
    CLASS_COUNT = EXACT_CLASSES + 10 * STEPS_PER_DOUBLING,
};

/* At ref 0, so that the allocator is saved and undone with the rest. */
typedef struct {
    state_ref next, end;
    uint64_t used_bytes;
    state_ref free_lists[CLASS_COUNT];
} heap_header;

static char *map_segments(size_t count, bool use_huge_pages) {
    size_t size = count * HEAP_SEGMENT_BYTES;
    size_t slack = use_huge_pages ? HEAP_SEGMENT_BYTES : 0;
    char *mapping = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        silt_die("out of memory, asking for %zu bytes of state: %s", size, strerror(errno));
    if (!use_huge_pages)
        return mapping;
    size_t lead = round_up((uintptr_t)mapping, HEAP_SEGMENT_BYTES) - (uintptr_t)mapping;
    if (lead)
        munmap(mapping, lead);
    munmap(mapping + lead + size, slack - lead);
    madvise(mapping + lead, size, MADV_HUGEPAGE);
    return mapping + lead;
}

/* Zeroed segments that are adjacent both in refs and in memory. */
static state_ref add_segments(state_heap *heap, size_t count) {
    size_t first = 0;
    for (size_t i = 0; i < heap->segment_count && i - first < count; i++) {
        if (heap->segments[i])
            first = i + 1;
    }
    if (first + count > heap->segment_count) {
        if (first + count > (size_t)1 << (HEAP_REF_BITS - HEAP_SEGMENT_BITS))
            silt_die("the state of one key group has outgrown 512 GB");
        heap->segment_count = first + count;
        heap->segments = memory_resize(heap->segments, heap->segment_count * sizeof(char *));
    }
    /* Most heaps stay small, and should not pay for a huge page. */
    char *memory = map_segments(count, first > 0);
    for (size_t i = 0; i < count; i++)
        heap->segments[first + i] = memory + i * HEAP_SEGMENT_BYTES;
    return (state_ref)first << HEAP_SEGMENT_BITS;
}

static size_t segments_for(size_t size) {
    return round_up(size, HEAP_SEGMENT_BYTES) >> HEAP_SEGMENT_BITS;
}

state_heap *heap_new(void) {
    state_heap *heap = memory_new(sizeof *heap);
    add_segments(heap, 1);
    *HEAP_WRITE(heap, heap_header, 0) = (heap_header){.next = sizeof(heap_header), .end = HEAP_SEGMENT_BYTES};
    return heap;
}

void heap_destroy(state_heap *heap) {
    if (!heap)
        return;
    for (size_t i = 0; i < heap->segment_count; i++) {
        if (heap->segments[i])
            munmap(heap->segments[i], HEAP_SEGMENT_BYTES);
    }
    free(heap->segments);
    free(heap->retired.items);
    free(heap);
}

/* Rounds *size up to its class. */
static inline size_t size_class(size_t *size) {
    if (*size <= EXACT_CLASS_BYTES) {
        *size = round_up(MAX(*size, 1), 8);
        return *size / 8;
    }
    int power = 63 - __builtin_clzll(*size - 1);
    int step_bits = power - 2;
    *size = round_up(*size, (size_t)1 << step_bits);
    size_t step = (*size >> step_bits) - STEPS_PER_DOUBLING - 1;
    return EXACT_CLASSES + (size_t)(power - __builtin_ctz(EXACT_CLASS_BYTES)) * STEPS_PER_DOUBLING + step;
}

state_ref heap_alloc(state_heap *heap, size_t size) {
    heap_header *header = HEAP_WRITE(heap, heap_header, 0);
    if (UNLIKELY(size > LARGE_BYTES)) {
        header->used_bytes += size;
        return add_segments(heap, segments_for(size));
    }
    state_ref *free_list = &header->free_lists[size_class(&size)];
    header->used_bytes += size;
    state_ref ref = *free_list;
    if (ref) {
        *free_list = *HEAP_READ(heap, state_ref, ref);
        heap_prefetch(heap, *free_list);
        return ref;
    }
    if (UNLIKELY(header->end - header->next < size)) {
        header->next = add_segments(heap, 1);
        header->end = header->next + HEAP_SEGMENT_BYTES;
    }
    ref = header->next;
    header->next += size;
    return ref;
}

state_ref heap_alloc_zeroed(state_heap *heap, size_t size) {
    state_ref ref = heap_alloc(heap, size);
    if (size <= LARGE_BYTES)
        memset(heap_write(heap, ref, size), 0, size);
    return ref;
}

void heap_free(state_heap *heap, state_ref ref, size_t size) {
    heap_header *header = HEAP_WRITE(heap, heap_header, 0);
    if (UNLIKELY(size > LARGE_BYTES)) {
        size_t count = segments_for(size);
        munmap(heap_address(heap, ref), count * HEAP_SEGMENT_BYTES);
        memset(&heap->segments[ref >> HEAP_SEGMENT_BITS], 0, count * sizeof(char *));
    } else {
        state_ref *free_list = &header->free_lists[size_class(&size)];
        *HEAP_WRITE(heap, state_ref, ref) = *free_list;
        *free_list = ref;
    }
    header->used_bytes -= size;
}

void heap_retire(state_heap *heap, state_ref ref, size_t size) {
    VECTOR_PUSH(&heap->retired, (heap_block){ref, size});
}

void heap_settle(state_heap *heap) {
    for (size_t i = 0; i < heap->retired.count; i++)
        heap_free(heap, heap->retired.items[i].ref, heap->retired.items[i].size);
    heap->retired.count = 0;
}

size_t heap_size(state_heap *heap) {
    return HEAP_READ(heap, heap_header, 0)->used_bytes;
}
