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
    row_layout layout;
    list_shape items;    /* An item is a link or a hash, and then a row. */
    const char *padding; /* A row of NULLs. */
} join_store;

/* With `counts_matches`, a row's owner's bytes say how many rows of the other side it matches. */
join_store join_store_open(silt_arena *arena, state_heap *heap, row_layout layout, bool retracts, bool counts_matches);

/* A batch's rows, ready to be added or removed. */
typedef struct {
    char *items;
    state_ref *added; /* Where each went, in a chain. */
} join_offers;

join_offers join_store_offer(const join_store *store, const silt_column *columns, size_t count, silt_arena *scratch);

void join_store_add_sorted(const join_store *store, join_bag *bag, const char *item);

static inline void join_store_add(const join_store *store, join_bag *bag, const join_offers *offers, size_t row) {
    const size_t size = store->items.item_size;
    if (store->form == BAGS_SORTED) {
        join_store_add_sorted(store, bag, offers->items + row * size);
        return;
    }
    bag->count++;
    if (store->form == BAGS_COUNTED)
        return;
    state_ref ref = heap_alloc(store->heap, size);
    char *item = heap_write(store->heap, ref, size);
    *(state_ref *)item = bag->root;
    copy_words(item + sizeof(state_ref), offers->items + row * size + sizeof(state_ref), store->layout.size);
    row_keep(store->heap, &store->layout, item + sizeof(state_ref));
    bag->root = offers->added[row] = ref;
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

/* Lists the refs of up to `capacity` more rows, and returns how many. */
static inline size_t bag_walk_next(const join_store *store, bag_walk *walk, state_ref *rows, size_t capacity) {
    size_t count = MIN(capacity, walk->bag.count - walk->taken);
    if (store->form != BAGS_CHAINED)
        return bag_walk_list(store, walk, rows, count);
    for (size_t i = 0; i < count; i++) {
        state_ref item = walk->bag.root;
        rows[i] = item + sizeof(state_ref);
        if (++walk->taken < walk->bag.count)
            walk->bag.root = *HEAP_READ(store->heap, state_ref, item);
    }
    return count;
}

static inline bool bag_walk_is_done(const bag_walk *walk) {
    return walk->taken == walk->bag.count;
}

static inline const char *join_store_row(const join_store *store, state_ref row) {
    return store->form == BAGS_COUNTED ? store->padding : heap_read(store->heap, row, store->layout.size);
}
