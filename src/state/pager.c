#include "state/pager.h"

#include "state/pager_parts.h"

#include <sys/mman.h>

#define NO_SLOT UINT64_MAX

enum { MOST_COPIED_PAGES = 8192 };

uint64_t pager_file_offset(const state_pager *pager, uint64_t page) {
    return pager->slots[page / SEGMENT_PAGES] + page % SEGMENT_PAGES * PAGE_BYTES;
}

static void count_resident(state_pager *pager) {
    if (pager->heap->budget)
        budget_count(pager->heap->budget, &pager->heap->counted_bytes, pager->resident_pages * PAGE_BYTES);
}

void pager_resize(state_pager *pager) {
    size_t old_segments = pager->page_count / SEGMENT_PAGES;
    size_t segments = pager->heap->segment_count;
    for (size_t page = segments * SEGMENT_PAGES; page < pager->page_count; page++)
        pager->resident_pages -= pager->flags[page] & PAGE_RESIDENT;
    for (size_t segment = segments; segment < old_segments; segment++) {
        if (pager->slots[segment] != NO_SLOT)
            budget_return_slot(pager->heap->budget, pager->slots[segment]);
    }
    pager->page_count = segments * SEGMENT_PAGES;
    pager->flags = memory_resize(pager->flags, pager->page_count);
    pager->slots = memory_resize(pager->slots, segments * sizeof *pager->slots);
    for (size_t segment = old_segments; segment < segments; segment++) {
        memset(pager->flags + segment * SEGMENT_PAGES, 0, SEGMENT_PAGES);
        pager->slots[segment] = NO_SLOT;
    }
}

void pager_note_change(state_pager *pager, uint64_t page) {
    if (!(pager->flags[page] & PAGE_CHANGED))
        VECTOR_PUSH(&pager->changed, (page_change){page});
    pager->flags[page] |= PAGE_CHANGED;
}

state_pager *pager_of(state_heap *heap) {
    if (heap->pager)
        return heap->pager;
    state_pager *pager = memory_new(sizeof *pager);
    pager->heap = heap;
    pager_resize(pager);
    uint64_t unused_from = round_up(heap_first_unused(heap), PAGE_BYTES) >> PAGE_BITS;
    uint64_t unused_to = round_up(unused_from, SEGMENT_PAGES);
    for (uint64_t page = 0; page < pager->page_count; page++) {
        if (page % SEGMENT_PAGES == 0)
            madvise(page_address(pager, page), HEAP_SEGMENT_BYTES, MADV_NOHUGEPAGE);
        if (page >= unused_from && page < unused_to)
            continue;
        pager->flags[page] = PAGE_RESIDENT;
        pager->resident_pages++;
        if (!heap->written || heap->written[page])
            pager_note_change(pager, page);
    }
    free(heap->written);
    heap->written = NULL;
    heap->pager = pager;
    return pager;
}

static void end_savepoint(state_pager *pager) {
    for (size_t i = 0; i < pager->saved.count; i++) {
        pager->flags[pager->saved.items[i].page] &= ~PAGE_SAVED;
        free(pager->saved.items[i].bytes);
    }
    pager->saved.count = 0;
    pager->has_savepoint = false;
}

void pager_free(state_pager *pager) {
    end_savepoint(pager);
    for (size_t segment = 0; segment < pager->page_count / SEGMENT_PAGES; segment++) {
        if (pager->slots[segment] != NO_SLOT)
            budget_return_slot(pager->heap->budget, pager->slots[segment]);
    }
    free(pager->flags);
    free(pager->slots);
    free(pager->pinned.items);
    page_changes_free(&pager->changed);
    free(pager->saved.items);
    free(pager->failure);
    free(pager);
}

bool pager_fetch(state_pager *pager, uint64_t page, silt_error *err) {
    if (!(pager->flags[page] & PAGE_AT_ORIGIN))
        return true;
    TRY(pager->origin.read(pager->origin.context, page, page_address(pager, page), err));
    pager->flags[page] = (pager->flags[page] & ~PAGE_AT_ORIGIN) | PAGE_RESIDENT;
    pager->resident_pages++;
    return true;
}

static void fetch_or_abandon(state_pager *pager, uint64_t page) {
    silt_error err;
    if (pager_fetch(pager, page, &err))
        return;
    if (!pager->guard)
        silt_die("%s", err.message);
    *pager->guard->err = err;
    longjmp(pager->guard->exit, 1);
}

static bool run_guarded(state_pager *pager, heap_work work, void *context, silt_error *err) {
    pager_guard guard = {.err = err};
    pager->guard = &guard;
    if (setjmp(guard.exit) != 0) {
        pager->guard = NULL;
        return false;
    }
    bool is_done = work(context, err);
    pager->guard = NULL;
    return is_done;
}

bool heap_guard(state_heap *heap, heap_work work, void *context, silt_error *err) {
    if (heap && heap->pager && heap->pager->origin.read)
        return run_guarded(heap->pager, work, context, err);
    return work(context, err);
}

static void bring_in(state_pager *pager, uint64_t page) {
    if (UNLIKELY(pager->flags[page] & PAGE_AT_ORIGIN))
        fetch_or_abandon(pager, page);
    if (pager->flags[page] & PAGE_RESIDENT)
        return;
    if (pager->flags[page] & PAGE_ON_DISK)
        budget_read(pager->heap->budget, pager_file_offset(pager, page), page_address(pager, page), PAGE_BYTES);
    pager->flags[page] |= PAGE_RESIDENT;
    pager->resident_pages++;
}

static char *copy_page(const state_pager *pager, uint64_t page) {
    return memcpy(memory_resize(NULL, PAGE_BYTES), page_address(pager, page), PAGE_BYTES);
}

static void prepare_change(state_pager *pager, uint64_t page) {
    if (pager->has_savepoint && !(pager->flags[page] & PAGE_SAVED)) {
        bring_in(pager, page);
        VECTOR_PUSH(&pager->saved, (saved_page){page, copy_page(pager, page)});
        pager->flags[page] |= PAGE_SAVED;
    }
    if (pager->copies_pages && (pager->flags[page] & (PAGE_CHANGED | PAGE_RESIDENT)) == PAGE_RESIDENT &&
        pager->changed.count < MOST_COPIED_PAGES) {
        VECTOR_PUSH(&pager->changed, (page_change){page, copy_page(pager, page)});
        pager->flags[page] |= PAGE_CHANGED;
    }
    pager_note_change(pager, page);
    pager->flags[page] &= ~PAGE_ON_DISK;
}

void pager_touch(state_pager *pager, state_ref ref, size_t size, bool writes) {
    const uint8_t ready = writes ? PAGE_WRITABLE : PAGE_PINNED;
    for (uint64_t page = ref >> PAGE_BITS; page << PAGE_BITS < ref + size; page++) {
        if (LIKELY(pager->flags[page] & ready))
            continue;
        bring_in(pager, page);
        if (!(pager->flags[page] & PAGE_PINNED))
            VECTOR_PUSH(&pager->pinned, page);
        if (writes)
            prepare_change(pager, page);
        pager->flags[page] |= PAGE_PINNED | PAGE_USED | ready;
    }
}

void pager_discard(state_pager *pager, state_ref ref, size_t size) {
    for (uint64_t page = ref >> PAGE_BITS; page << PAGE_BITS < ref + size; page++) {
        if (!(pager->flags[page] & (PAGE_RESIDENT | PAGE_ON_DISK | PAGE_AT_ORIGIN)))
            continue;
        prepare_change(pager, page);
        pager->resident_pages -= pager->flags[page] & PAGE_RESIDENT;
        pager->flags[page] &= PAGE_CHANGED | PAGE_SAVED;
    }
}

static void unpin(state_pager *pager, size_t kept) {
    while (pager->pinned.count > kept)
        pager->flags[pager->pinned.items[--pager->pinned.count]] &= ~(PAGE_PINNED | PAGE_WRITABLE);
}

/* Adjacent resident pages of one segment. */
static bool evict_run(state_pager *pager, uint64_t first, uint64_t end, silt_error *err) {
    uint64_t *slot = &pager->slots[first / SEGMENT_PAGES];
    if (*slot == NO_SLOT)
        TRY(budget_take_slot(pager->heap->budget, slot, err));
    for (uint64_t page = first; page < end; page++) {
        uint64_t start = page;
        while (page < end && !(pager->flags[page] & PAGE_ON_DISK))
            page++;
        TRY(budget_write(pager->heap->budget, pager_file_offset(pager, start), page_address(pager, start),
                         (page - start) * PAGE_BYTES, err));
    }
    for (uint64_t page = first; page < end; page++)
        pager->flags[page] = (pager->flags[page] & ~PAGE_RESIDENT) | PAGE_ON_DISK;
    pager->resident_pages -= end - first;
    zero_pages(page_address(pager, first), (end - first) * PAGE_BYTES);
    return true;
}

/* The clock algorithm: the hand spares a page that was used since it last came by. */
static bool evict(state_pager *pager, size_t kept_pages, silt_error *err) {
    const uint8_t telling = PAGE_RESIDENT | PAGE_PINNED | PAGE_USED;
    for (size_t passed = 0; pager->resident_pages > kept_pages && passed <= 2 * pager->page_count;) {
        uint64_t first = pager->hand % pager->page_count;
        uint64_t segment_end = (first / SEGMENT_PAGES + 1) * SEGMENT_PAGES;
        uint64_t end = first;
        while (end < segment_end && (pager->flags[end] & telling) == PAGE_RESIDENT)
            end++;
        if (end > first)
            TRY(evict_run(pager, first, end, err));
        else
            pager->flags[end++] &= ~PAGE_USED;
        passed += end - first;
        pager->hand = end;
    }
    count_resident(pager);
    return true;
}

/* Each heap gives up the same fraction, and a little more than it must so that this is not done at every call. */
static bool obey_budget(state_pager *pager, silt_error *err) {
    const size_t least_pages = 64;
    const double target_pressure = 0.9;
    count_resident(pager);
    double pressure = pager->heap->budget ? budget_pressure(pager->heap->budget) : 0;
    if (pressure <= 1 || pager->resident_pages <= least_pages + pager->unevictable_pages)
        return true;
    size_t kept_pages = (size_t)((double)pager->resident_pages * target_pressure / pressure);
    kept_pages = MAX(kept_pages, least_pages);
    TRY(evict(pager, kept_pages, err));
    pager->unevictable_pages = pager->resident_pages > kept_pages ? pager->resident_pages : 0;
    return true;
}

size_t heap_pins(const state_heap *heap) {
    return heap->pager ? heap->pager->pinned.count : 0;
}

void heap_unpin(state_heap *heap, size_t pins) {
    state_pager *pager = heap->pager;
    if (!pager)
        return;
    unpin(pager, pins);
    pager->unevictable_pages = MIN(pager->unevictable_pages, pins);
    silt_error err;
    if (!pager->failure && !obey_budget(pager, &err))
        pager->failure = memcpy(memory_new(sizeof err), &err, sizeof err);
}

static bool settle(void *heap, silt_error *err) {
    (void)err;
    heap_settle(heap);
    return true;
}

bool heap_rest(state_heap *heap, silt_error *err) {
    heap_unpin(heap, 0);
    TRY(!heap->retired.count || heap_guard(heap, settle, heap, err));
    if (!heap->pager && heap->budget) {
        budget_count(heap->budget, &heap->counted_bytes, heap_mapped_bytes(heap));
        if (heap->segment_count > 1 && budget_pressure(heap->budget) > PAGING_PRESSURE)
            pager_of(heap);
    }
    heap_unpin(heap, 0);
    if (!heap->pager || !heap->pager->failure)
        return true;
    *err = *heap->pager->failure;
    return false;
}

bool heap_evict_all(state_heap *heap, silt_error *err) {
    TRY(heap_rest(heap, err));
    return evict(pager_of(heap), 0, err);
}

void pager_clear(state_pager *pager) {
    unpin(pager, 0);
    for (uint64_t page = 0; page < pager->page_count; page += SEGMENT_PAGES)
        zero_pages(page_address(pager, page), HEAP_SEGMENT_BYTES);
    memset(pager->flags, 0, pager->page_count);
    pager->resident_pages = 0;
    page_changes_free(&pager->changed);
    pager->heap->keeper = 0;
    pager->heap->retired.count = 0;
}

bool heap_load_page(state_heap *heap, uint64_t page, const char *bytes, silt_error *err) {
    state_pager *pager = pager_of(heap);
    if (page >= pager->page_count)
        return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "a checkpoint has a page beyond the end of its state");
    if (page == 0)
        pager_clear(pager);
    bring_in(pager, page);
    memcpy(page_address(pager, page), bytes, PAGE_BYTES);
    pager->flags[page] &= ~PAGE_ON_DISK;
    if (page == 0)
        heap_map_as_recorded(heap);
    return obey_budget(pager, err);
}

void heap_savepoint(state_heap *heap) {
    heap_settle(heap);
    state_pager *pager = pager_of(heap);
    assert(!pager->has_savepoint);
    unpin(pager, 0);
    pager->has_savepoint = true;
}

void heap_keep_changes(state_heap *heap) {
    end_savepoint(heap->pager);
}

void heap_undo(state_heap *heap) {
    state_pager *pager = heap->pager;
    heap->retired.count = 0;
    for (size_t i = 0; i < pager->saved.count; i++) {
        const saved_page *saved = &pager->saved.items[i];
        memcpy(heap_write(heap, saved->page << PAGE_BITS, PAGE_BYTES), saved->bytes, PAGE_BYTES);
    }
    end_savepoint(pager);
    unpin(pager, 0);
    heap_map_as_recorded(heap);
    unpin(pager, 0);
    size_t kept = 0;
    for (size_t i = 0; i < pager->changed.count; i++) {
        if (pager->changed.items[i].page < pager->page_count)
            pager->changed.items[kept++] = pager->changed.items[i];
        else
            free(pager->changed.items[i].before);
    }
    pager->changed.count = kept;
}
