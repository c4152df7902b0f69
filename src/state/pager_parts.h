/* state/pager_parts.h: the pager from the inside. Private to pager.c and checkpoint.c. */
#pragma once

#include "state/checkpoint.h"
#include "state/segments.h"

#include <setjmp.h>

/* The pager comes in well before the limit, as only it can keep a growing hash table from overshooting. */
#define PAGING_PRESSURE 0.6

/* A page that is not resident, on disk or at the origin is all zeros. */
enum {
    PAGE_RESIDENT = 1,
    PAGE_ON_DISK = 2,   /* The file has its present bytes. */
    PAGE_PINNED = 4,    /* The operator may hold a pointer into it. */
    PAGE_USED = 8,      /* Since the clock's hand last passed. */
    PAGE_CHANGED = 16,  /* Since the last checkpoint. */
    PAGE_WRITABLE = 32, /* All that a write calls for has been done. */
    PAGE_SAVED = 64,
    PAGE_AT_ORIGIN = 128, /* It has not been read since the heap was restored. */
};

typedef struct {
    uint64_t page;
    char *bytes;
} saved_page;

typedef struct {
    jmp_buf exit;
    silt_error *err;
} pager_guard;

struct state_pager {
    state_heap *heap;
    uint8_t *flags;
    uint64_t *slots; /* For each segment, its place in the file. */
    size_t page_count, resident_pages, hand;
    size_t unevictable_pages; /* Pinned pages kept the last eviction from its aim, so the next can wait. */
    VECTOR(uint64_t) pinned;
    page_changes changed;
    bool copies_pages; /* Into `changed`, before they do. */
    page_origin origin;
    pager_guard *guard;
    bool has_savepoint;
    VECTOR(saved_page) saved;
    silt_error *failure; /* Of an eviction in the middle of a call. */
};

static inline char *page_address(const state_pager *pager, uint64_t page) {
    return heap_address(pager->heap, page << PAGE_BITS);
}

/* Gives the heap one, if it has none. */
state_pager *pager_of(state_heap *heap);
uint64_t pager_file_offset(const state_pager *pager, uint64_t page);
void pager_note_change(state_pager *pager, uint64_t page);
/* Makes the page resident if it is at the origin. */
MUST_USE bool pager_fetch(state_pager *pager, uint64_t page, silt_error *err);
/* Makes the heap all zeros, with no change to checkpoint. */
void pager_clear(state_pager *pager);
