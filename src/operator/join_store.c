#include "operator/join_store.h"

#include "base/error.h"

enum { ROW_OFFSET = 8 };

join_store join_store_open(silt_arena *arena, state_heap *heap, row_layout layout, bool retracts, bool counts_matches) {
    join_store store = {.heap = heap, .form = retracts ? BAGS_SORTED : BAGS_CHAINED, .layout = layout};
    if (!layout.column_count && !counts_matches)
        store.form = BAGS_COUNTED;
    store.items = list_shape_of(heap, ROW_OFFSET + layout.size);
    store.padding = row_of_nulls(arena, &layout);
    return store;
}

join_offers join_store_offer(const join_store *store, const silt_column *columns, size_t count, silt_arena *scratch) {
    if (store->form == BAGS_COUNTED)
        return (join_offers){0};
    const size_t size = store->items.item_size;
    join_offers offers = {.items = arena_alloc(scratch, count * size)};
    rows_encode(&store->layout, columns, count, offers.items + ROW_OFFSET, size);
    if (store->form == BAGS_CHAINED) {
        offers.added = ARENA_ARRAY(scratch, state_ref, count);
        return offers;
    }
    uint64_t *hashes = ARENA_ZEROS(scratch, uint64_t, count);
    if (store->layout.column_count)
        columns_hash(columns, store->layout.column_count, count, hashes);
    for (size_t i = 0; i < count; i++)
        *(int64_t *)(offers.items + i * size) = (int64_t)(hashes[i] >> 1);
    return offers;
}

static int64_t hash_of(const char *item) {
    return *(const int64_t *)item;
}

static uint64_t first_of_hash(const join_store *store, const join_bag *bag, const char *item) {
    return bag->count ? list_count_up_to(&store->items, bag, hash_of(item) - 1) : 0;
}

/* Moves *index on to the next copy of the item's row. False if there is none. */
static bool find_copy(const join_store *store, const join_bag *bag, const char *item, uint64_t *index) {
    for (; *index < bag->count; ++*index) {
        const char *stored = list_read(&store->items, bag, *index);
        TRY(hash_of(stored) == hash_of(item));
        if (row_equal(store->heap, &store->layout, item + ROW_OFFSET, stored + ROW_OFFSET))
            return true;
    }
    return false;
}

void join_store_add_sorted(const join_store *store, join_bag *bag, const char *item) {
    char *stored = list_insert(&store->items, bag, first_of_hash(store, bag, item));
    copy_words(stored, item, store->items.item_size);
    row_keep(store->heap, &store->layout, stored + ROW_OFFSET);
}

bool join_store_remove(const join_store *store, join_bag *bag, const join_offers *offers, size_t row) {
    TRY(bag->count);
    if (store->form == BAGS_COUNTED) {
        bag->count--;
        return true;
    }
    const char *item = offers->items + row * store->items.item_size;
    uint64_t index = first_of_hash(store, bag, item);
    TRY(find_copy(store, bag, item, &index));
    row_release(store->heap, &store->layout, (const char *)list_read(&store->items, bag, index) + ROW_OFFSET);
    list_erase(&store->items, bag, index, 1);
    return true;
}

void join_store_clear(const join_store *store, join_bag *bag) {
    size_t pins = heap_pins(store->heap);
    bag_walk walk = {*bag};
    for (state_ref row = 0; store->form != BAGS_COUNTED && bag_walk_next(store, &walk, &row, 1);) {
        row_release(store->heap, &store->layout, join_store_row(store, row));
        if (store->form == BAGS_CHAINED)
            heap_free(store->heap, row - ROW_OFFSET, store->items.item_size);
        heap_unpin(store->heap, pins);
    }
    if (store->form == BAGS_SORTED)
        list_erase(&store->items, bag, 0, bag->count);
}

void join_store_set_matches(const join_store *store, const join_bag *bag, const join_offers *offers, size_t row,
                            uint32_t matches) {
    if (store->form == BAGS_CHAINED) {
        *HEAP_WRITE(store->heap, uint32_t, offers->added[row] + ROW_OFFSET) = matches;
        return;
    }
    /* Copies all have the same matches, and new ones come first. */
    const char *item = offers->items + row * store->items.item_size;
    for (uint64_t index = first_of_hash(store, bag, item); find_copy(store, bag, item, &index); index++) {
        uint32_t *counter = HEAP_WRITE(store->heap, uint32_t, list_ref(&store->items, bag, index) + ROW_OFFSET);
        if (*counter)
            return;
        *counter = matches;
    }
}

size_t bag_walk_list(const join_store *store, bag_walk *walk, state_ref *rows, size_t count) {
    for (size_t done = 0; done < count;) {
        size_t run = count;
        state_ref first = 0;
        if (store->form == BAGS_SORTED)
            first = list_locate(&store->items, &walk->bag, walk->taken + done, &run);
        run = MIN(run, count - done);
        for (size_t i = 0; i < run; i++)
            rows[done++] = first + i * store->items.item_size + ROW_OFFSET;
    }
    walk->taken += count;
    return count;
}
