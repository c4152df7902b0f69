#include "state/rehearsal.h"

static bool keep_page(void *context, uint64_t page, const char *bytes, silt_error *err) {
    (void)err;
    state_rehearsal *self = context;
    while (self->pages.count <= page)
        VECTOR_PUSH(&self->pages, NULL);
    free(self->pages.items[page]);
    self->pages.items[page] = bytes ? memcpy(memory_resize(NULL, PAGE_BYTES), bytes, PAGE_BYTES) : NULL;
    return true;
}

bool rehearse_restore(const state_rehearsal *self, state_heap *heap, silt_error *err) {
    for (size_t page = 0; page < self->pages.count; page++) {
        if (self->pages.items[page])
            TRY(heap_load_page(heap, page, self->pages.items[page], err));
    }
    return true;
}

bool rehearse_eviction(state_rehearsal *self, state_heap *heap, silt_error *err) {
    TRY(heap_checkpoint(heap, &(page_writer){self, keep_page}, err));
    TRY(rehearse_restore(self, heap, err));
    heap_savepoint(heap);
    heap_alloc_zeroed(heap, PAGE_BYTES);
    heap_undo(heap);
    return heap_evict_all(heap, err);
}

void rehearsal_free(state_rehearsal *self) {
    for (size_t page = 0; page < self->pages.count; page++)
        free(self->pages.items[page]);
    free(self->pages.items);
    *self = (state_rehearsal){0};
}
