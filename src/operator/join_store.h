/* operator/join_store.h: the rows that one side of a regular join keeps, in a bag for each key. */
#pragma once

#include "state/list.h"
#include "state/row.h"

typedef enum {
    BAGS_COUNTED, /* Rows have no columns, so a bag is just its count. */
    BAGS_CHAINED, /* Rows are only added. Each is written once, at the heap's end, and links to the one before it. */
    BAGS_SORTED,  /* Rows are taken back too, and are found in a list that is sorted by their hash. */
} bag_form;

/* `count` means the same in every form. A chain starts at `root`. */
typedef state_list join_bag;

typedef struct {
    state_heap *heap;
    bag_form form;
    bool counts_matches; /* A row's owner's bytes say how many rows of the other side it matches. */
    row_layout layout;
    /* In a chain, the last columns may be text that is packed after the row, which takes less room than cells. */
    const silt_type **packed_types;
    int packed_count;
    list_shape items;    /* A hash and then a row, in a sorted bag. */
    const char *padding; /* A row of NULLs. */
} join_store;

/* The last `packable_count` columns are text that is only ever read together with all the others. */
join_store join_store_open(silt_arena *arena, state_heap *heap, row_layout columns, int packable_count, bool retracts,
                           bool counts_matches);

/* A batch's rows, ready to be added or removed. */
typedef struct {
    char *items;
    const silt_column *packed;
    size_t *sizes;    /* Of each row with its packed text. */
    state_ref *added; /* Where each went, in a chain. */
} join_offers;

join_offers join_store_offer(const join_store *store, const silt_column *columns, size_t count, silt_arena *scratch);

void join_store_add_sorted(const join_store *store, join_bag *bag, const char *item);
void join_store_pack(const join_store *store, const join_offers *offers, size_t row, char *out);

/* A link is in the owner's bytes, in words, if those are free and it fits. Otherwise it is in the word before the row.
 */
#define LINK_IS_BEFORE_ROW UINT32_MAX

static inline void join_store_add(const join_store *store, join_bag *bag, const join_offers *offers, size_t row) {
    if (store->form == BAGS_SORTED) {
        join_store_add_sorted(store, bag, offers->items + row * store->items.item_size);
        return;
    }
    bag->count++;
    if (store->form == BAGS_COUNTED)
        return;
    const state_ref link = bag->root;
    const size_t lead = store->counts_matches || link / 8 >= LINK_IS_BEFORE_ROW ? sizeof link : 0;
    const size_t size = lead + (store->packed_count ? offers->sizes[row] : store->layout.size);
    state_ref ref = heap_alloc(store->heap, size);
    char *item = heap_write(store->heap, ref, size);
    char *stored = item + lead;
    *(state_ref *)item = link;
    copy_words(stored, offers->items + row * store->layout.size, store->layout.size);
    if (!store->counts_matches)
        *(uint32_t *)stored = lead ? LINK_IS_BEFORE_ROW : (uint32_t)(link / 8);
    if (store->packed_count)
        join_store_pack(store, offers, row, stored + store->layout.size);
    row_keep(store->heap, &store->layout, stored);
    bag->root = offers->added[row] = ref + lead;
}

void join_store_clear(const join_store *store, join_bag *bag);
/* False if the bag has no such row. */
bool join_store_remove(const join_store *store, join_bag *bag, const join_offers *offers, size_t row);
/* For a row that was added from these offers, and may have been removed since. */
void join_store_set_matches(const join_store *store, const join_bag *bag, const join_offers *offers, size_t row,
                            uint32_t matches);

/* A walk over a bag that does not change meanwhile. It starts as a copy of the bag, and may be kept across calls. */
typedef struct {
    join_bag bag;
    uint64_t taken;
} bag_walk;

size_t bag_walk_list(const join_store *store, bag_walk *walk, state_ref *rows, size_t count);

static inline state_ref chain_link(const join_store *store, state_ref row) {
    uint32_t words = store->counts_matches ? LINK_IS_BEFORE_ROW : *HEAP_READ(store->heap, uint32_t, row);
    return words == LINK_IS_BEFORE_ROW ? *HEAP_READ(store->heap, state_ref, row - sizeof(state_ref))
                                       : (state_ref)words * 8;
}

/* Lists the refs of up to `capacity` more rows, and returns how many. */
static inline size_t bag_walk_next(const join_store *store, bag_walk *walk, state_ref *rows, size_t capacity) {
    size_t count = MIN(capacity, walk->bag.count - walk->taken);
    if (store->form != BAGS_CHAINED)
        return bag_walk_list(store, walk, rows, count);
    for (size_t i = 0; i < count; i++) {
        rows[i] = walk->bag.root;
        if (++walk->taken < walk->bag.count)
            walk->bag.root = chain_link(store, rows[i]);
    }
    return count;
}

static inline bool bag_walk_is_done(const bag_walk *walk) {
    return walk->taken == walk->bag.count;
}

/* Makes the text that is packed after a row readable, and returns where it ends. */
state_ref join_store_load_packed(const join_store *store, state_ref row);

static inline const char *join_store_row(const join_store *store, state_ref row) {
    if (store->form == BAGS_COUNTED)
        return store->padding;
    if (UNLIKELY(store->heap->pager))
        join_store_load_packed(store, row);
    return heap_read(store->heap, row, store->layout.size);
}

/* Gives the first `column_count` columns of these rows: all of them, or only some that are not packable. */
void join_store_decode(const join_store *store, const char *const *rows, size_t count, int column_count,
                       silt_arena *arena, silt_column *out);
