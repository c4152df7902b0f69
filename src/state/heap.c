#include "state/heap.h"

#include "state/pager.h"
#include "state/segments.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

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
    uint64_t used_bytes, segment_count, free_segments;
    state_ref free_lists[CLASS_COUNT];
    state_ref free_large[HEAP_REF_BITS - HEAP_SEGMENT_BITS + 1];
} heap_header;

/* Apart from its block, which must stay all zeros. */
typedef struct {
    state_ref block, next;
} large_link;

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

void zero_pages(char *address, size_t size) {
    /* Where the system's pages are larger than ours this may be refused, and the memory is then only cleared. */
    if (size % (size_t)getpagesize() != 0 || madvise(address, size, MADV_DONTNEED) != 0)
        memset(address, 0, size);
}

/* New segments are zeroed, and adjacent both in refs and in memory. */
static void set_segment_count(state_heap *heap, size_t count) {
    if (count > (size_t)1 << (HEAP_REF_BITS - HEAP_SEGMENT_BITS))
        silt_die("the state of one key group has outgrown 512 GB");
    size_t first = heap->segment_count;
    for (size_t i = count; i < first; i++)
        munmap(heap->segments[i], HEAP_SEGMENT_BYTES);
    heap->segments = memory_resize(heap->segments, count * sizeof(char *));
    heap->segment_count = count;
    /* Most heaps stay small, and should not pay for a huge page. */
    char *memory = count > first ? map_segments(count - first, first > 0 && !heap->pager) : NULL;
    for (size_t i = first; i < count; i++)
        heap->segments[i] = memory + (i - first) * HEAP_SEGMENT_BYTES;
    if (heap->pager)
        pager_resize(heap->pager);
    if (heap->written && count > first) {
        /* One more, for a write of no bytes at the very end. */
        heap->written = memory_resize(heap->written, count * SEGMENT_PAGES + 1);
        memset(heap->written + first * SEGMENT_PAGES, PAGE_UNWRITTEN, (count - first) * SEGMENT_PAGES);
    }
}

void heap_note_pages(state_heap *heap, state_ref ref, size_t size, uint8_t fate) {
    size_t first = ref >> PAGE_BITS;
    memset(heap->written + first, fate, ((ref + size - 1) >> PAGE_BITS) - first + 1);
}

void heap_map_as_recorded(state_heap *heap) {
    size_t count = HEAP_READ(heap, heap_header, 0)->segment_count;
    set_segment_count(heap, MAX(count, 1));
}

static state_ref add_segments(state_heap *heap, heap_header *header, size_t count) {
    state_ref ref = header->segment_count << HEAP_SEGMENT_BITS;
    header->segment_count += count;
    set_segment_count(heap, header->segment_count);
    return ref;
}

static state_heap *start_empty(state_heap *heap) {
    *HEAP_WRITE(heap, heap_header, 0) =
        (heap_header){.next = sizeof(heap_header), .end = HEAP_SEGMENT_BYTES, .segment_count = 1};
    return heap;
}

state_heap *heap_new(state_budget *budget) {
    state_heap *heap = memory_new(sizeof *heap);
    heap->budget = budget;
    set_segment_count(heap, 1);
    return start_empty(heap);
}

state_heap *heap_renew(state_heap *heap) {
    if (heap->pager || heap->written || heap->segment_count > 1) {
        state_budget *budget = heap->budget;
        heap_destroy(heap);
        return heap_new(budget);
    }
    memset(heap->segments[0], 0, heap_first_unused(heap));
    heap->retired.count = 0;
    return start_empty(heap);
}

void heap_destroy(state_heap *heap) {
    if (!heap)
        return;
    if (heap->pager)
        pager_free(heap->pager);
    if (heap->budget)
        budget_count(heap->budget, &heap->counted_bytes, 0);
    for (size_t i = 0; i < heap->segment_count; i++)
        munmap(heap->segments[i], HEAP_SEGMENT_BYTES);
    free(heap->segments);
    free(heap->written);
    free(heap->retired.items);
    free(heap);
}

state_ref heap_first_unused(state_heap *heap) {
    return HEAP_READ(heap, heap_header, 0)->next;
}

size_t heap_mapped_bytes(state_heap *heap) {
    const heap_header *header = HEAP_READ(heap, heap_header, 0);
    if (heap->segment_count == 1)
        return round_up(header->next, 64 << 10);
    return (heap->segment_count - header->free_segments) * HEAP_SEGMENT_BYTES;
}

/* A large block takes a power of two of segments. Those that it does not touch cost only addresses. */
static size_t large_class(size_t size) {
    size_t segments = round_up(size, HEAP_SEGMENT_BYTES) >> HEAP_SEGMENT_BITS;
    return segments == 1 ? 0 : (size_t)(64 - __builtin_clzll(segments - 1));
}

static state_ref alloc_large(state_heap *heap, heap_header *header, size_t size) {
    size_t class = large_class(size);
    state_ref link = header->free_large[class];
    header->used_bytes += size;
    if (!link)
        return add_segments(heap, header, (size_t)1 << class);
    large_link found = *HEAP_READ(heap, large_link, link);
    header->free_large[class] = found.next;
    header->free_segments -= (size_t)1 << class;
    header->used_bytes += sizeof found;
    heap_free(heap, link, sizeof found);
    return found.block;
}

static void free_large(state_heap *heap, heap_header *header, state_ref ref, size_t size) {
    size_t class = large_class(size);
    if (heap->pager)
        pager_discard(heap->pager, ref, (size_t)HEAP_SEGMENT_BYTES << class);
    else if (heap->written)
        heap_note_pages(heap, ref, size, PAGE_EMPTIED);
    zero_pages(heap_address(heap, ref), round_up(size, HEAP_SEGMENT_BYTES));
    state_ref link = heap_alloc(heap, sizeof(large_link));
    *HEAP_WRITE(heap, large_link, link) = (large_link){ref, header->free_large[class]};
    header->free_large[class] = link;
    header->free_segments += (size_t)1 << class;
    header->used_bytes -= size + sizeof(large_link);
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
    if (UNLIKELY(size > LARGE_BYTES))
        return alloc_large(heap, header, size);
    state_ref *free_list = &header->free_lists[size_class(&size)];
    header->used_bytes += size;
    state_ref ref = *free_list;
    if (ref) {
        *free_list = *HEAP_READ(heap, state_ref, ref);
        heap_prefetch(heap, *free_list);
        return ref;
    }
    if (UNLIKELY(header->end - header->next < size)) {
        header->next = add_segments(heap, header, 1);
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
        free_large(heap, header, ref, size);
        return;
    }
    state_ref *free_list = &header->free_lists[size_class(&size)];
    *HEAP_WRITE(heap, state_ref, ref) = *free_list;
    *free_list = ref;
    header->used_bytes -= size;
}

void heap_retire(state_heap *heap, state_ref ref, size_t size) {
    VECTOR_PUSH(&heap->retired, (heap_block){ref, size});
}

void heap_settle(state_heap *heap) {
    size_t pins = heap_pins(heap);
    for (size_t i = 0; i < heap->retired.count; i++) {
        heap_free(heap, heap->retired.items[i].ref, heap->retired.items[i].size);
        if (UNLIKELY(heap->pager))
            heap_unpin(heap, pins);
    }
    heap->retired.count = 0;
}

size_t heap_size(state_heap *heap) {
    return HEAP_READ(heap, heap_header, 0)->used_bytes;
}
