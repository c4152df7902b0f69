#include "state/pager_parts.h"

#include <sys/mman.h>

enum { READ_SHARE_TO_FINISH = 8 };

void page_changes_free(page_changes *changes) {
    for (size_t i = 0; i < changes->count; i++)
        free(changes->items[i].before);
    free(changes->items);
    *changes = (page_changes){0};
}

static size_t page_count(const state_heap *heap) {
    return heap->segment_count * SEGMENT_PAGES;
}

static void track_without_pager(state_heap *heap, uint8_t fate) {
    heap->written = memory_resize(heap->written, page_count(heap) + 1);
    memset(heap->written, fate, page_count(heap));
}

bool heap_track(state_heap *heap, bool copies_pages, silt_error *err) {
    if (!heap->pager && !copies_pages) {
        uint64_t unused_from = round_up(heap_first_unused(heap), PAGE_BYTES) >> PAGE_BITS;
        track_without_pager(heap, PAGE_WRITTEN);
        memset(heap->written + unused_from, PAGE_EMPTIED, round_up(unused_from, SEGMENT_PAGES) - unused_from);
        return true;
    }
    state_pager *pager = pager_of(heap);
    pager->copies_pages = copies_pages;
    page_changes_free(&pager->changed);
    for (uint64_t page = 0; page < pager->page_count; page++) {
        TRY(pager_fetch(pager, page, err));
        pager->flags[page] &= ~PAGE_CHANGED;
        pager_note_change(pager, page);
    }
    return true;
}

static int compare_pages(const void *a, const void *b) {
    uint64_t left = ((const page_change *)a)->page, right = ((const page_change *)b)->page;
    return (left > right) - (left < right);
}

void heap_take_changes(state_heap *heap, page_changes *out) {
    state_pager *pager = heap->pager;
    if (!pager) {
        for (uint64_t page = 0; page < page_count(heap); page++) {
            if (heap->written[page])
                VECTOR_PUSH(out, (page_change){.page = page, .is_empty = heap->written[page] == PAGE_EMPTIED});
        }
        memset(heap->written, PAGE_UNWRITTEN, page_count(heap));
        return;
    }
    assert(!pager->has_savepoint);
    *out = pager->changed;
    pager->changed = (page_changes){0};
    for (size_t i = 0; i < out->count; i++)
        pager->flags[out->items[i].page] &= ~PAGE_CHANGED;
    if (out->count > 1)
        qsort(out->items, out->count, sizeof *out->items, compare_pages);
}

bool heap_page(state_heap *heap, uint64_t page, char *copy, const char **out, silt_error *err) {
    state_pager *pager = heap->pager;
    const char *bytes = NULL;
    TRY(!pager || pager_fetch(pager, page, err));
    if (!pager || pager->flags[page] & PAGE_RESIDENT) {
        bytes = heap_address(heap, page << PAGE_BITS);
    } else if (pager->flags[page] & PAGE_ON_DISK) {
        budget_read(heap->budget, pager_file_offset(pager, page), copy, PAGE_BYTES);
        bytes = copy;
    }
    bool is_zeros = !bytes || (bytes[0] == 0 && memcmp(bytes, bytes + 1, PAGE_BYTES - 1) == 0);
    *out = is_zeros ? NULL : bytes;
    return true;
}

bool heap_checkpoint(state_heap *heap, const page_writer *writer, silt_error *err) {
    TRY(heap_rest(heap, err));
    pager_of(heap);
    /* An archive has taken changes that this writer has not seen. */
    TRY(!heap->keeper || heap_track(heap, false, err));
    heap->keeper = 0;
    SCOPED(page_changes_free) page_changes changes = {0};
    heap_take_changes(heap, &changes);
    for (size_t i = 0; i < changes.count; i++) {
        char copy[PAGE_BYTES];
        const char *bytes;
        TRY(heap_page(heap, changes.items[i].page, copy, &bytes, err));
        TRY(writer->put(writer->context, changes.items[i].page, bytes, err));
    }
    return true;
}

bool heap_restore(state_heap *heap, page_origin origin, bool copies_pages, silt_error *err) {
    state_ref fixed_end = MIN(heap_first_unused(heap), HEAP_SEGMENT_BYTES);
    state_pager *pager = pager_of(heap);
    pager_clear(pager);
    pager->origin = origin;
    pager->copies_pages = copies_pages;
    pager->flags[0] = PAGE_AT_ORIGIN;
    TRY(pager_fetch(pager, 0, err));
    heap_map_as_recorded(heap);
    memset(pager->flags + 1, PAGE_AT_ORIGIN, pager->page_count - 1);
    for (uint64_t page = 1; page << PAGE_BITS < fixed_end; page++)
        TRY(pager_fetch(pager, page, err));
    return true;
}

bool heap_finish_restore(state_heap *heap, silt_error *err) {
    state_pager *pager = heap->pager;
    if (!pager || !pager->origin.read || pager->resident_pages * READ_SHARE_TO_FINISH < pager->page_count ||
        (heap->budget && budget_pressure(heap->budget) * READ_SHARE_TO_FINISH > PAGING_PRESSURE))
        return true;
    for (uint64_t page = 0; page < pager->page_count; page++) {
        if (pager->flags[page] & PAGE_ON_DISK)
            return true;
    }
    for (size_t segment = 1; segment < heap->segment_count; segment++)
        madvise(heap->segments[segment], HEAP_SEGMENT_BYTES, MADV_HUGEPAGE);
    for (uint64_t page = 0; page < pager->page_count; page++)
        TRY(pager_fetch(pager, page, err));
    pager_free(pager);
    heap->pager = NULL;
    track_without_pager(heap, PAGE_UNWRITTEN);
    return true;
}
