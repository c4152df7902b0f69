#include "operator/join_store.h"

#include "base/error.h"

enum { ROW_OFFSET = 8 }; /* In an item of a sorted bag. */

/* Packed text starts with a byte, which is its length or one of these. */
enum { PACKED_LONG = 254 /* Four bytes of length follow. */, PACKED_NULL = 255 };

join_store join_store_open(silt_arena *arena, state_heap *heap, row_layout columns, int packable_count, bool retracts,
                           bool counts_matches) {
    join_store store = {.heap = heap, .form = retracts ? BAGS_SORTED : BAGS_CHAINED, .counts_matches = counts_matches};
    if (!columns.column_count && !counts_matches)
        store.form = BAGS_COUNTED;
    store.packed_count = retracts ? 0 : packable_count;
    store.layout = row_layout_of(arena, columns.types, columns.column_count - store.packed_count);
    store.packed_types = columns.types + store.layout.column_count;
    store.items = list_shape_of(heap, ROW_OFFSET + store.layout.size);
    char *padding = arena_alloc(arena, store.layout.size + (size_t)store.packed_count);
    memcpy(padding, row_of_nulls(arena, &store.layout), store.layout.size);
    memset(padding + store.layout.size, PACKED_NULL, (size_t)store.packed_count);
    store.padding = padding;
    return store;
}

static size_t *packed_sizes(const join_store *store, const silt_column *packed, size_t count, silt_arena *scratch) {
    size_t *sizes = ARENA_ARRAY(scratch, size_t, count);
    for (size_t i = 0; i < count; i++)
        sizes[i] = store->layout.size + (size_t)store->packed_count;
    for (int c = 0; c < store->packed_count; c++) {
        for (size_t i = 0; i < count; i++) {
            size_t length = column_is_null(&packed[c], i) ? 0 : packed[c].texts[i].length;
            sizes[i] += length + (length >= PACKED_LONG ? sizeof(uint32_t) : 0);
        }
    }
    return sizes;
}

void join_store_pack(const join_store *store, const join_offers *offers, size_t row, char *out) {
    for (int c = 0; c < store->packed_count; c++) {
        const silt_text *text = &offers->packed[c].texts[row];
        if (column_is_null(&offers->packed[c], row)) {
            *out++ = (char)PACKED_NULL;
            continue;
        }
        const uint32_t length = text->length;
        *out++ = (char)MIN(length, PACKED_LONG);
        if (length >= PACKED_LONG)
            out = mempcpy(out, &length, sizeof length);
        out = mempcpy(out, text_data(text), length);
    }
}

state_ref join_store_load_packed(const join_store *store, state_ref row) {
    state_ref at = row + store->layout.size;
    for (int c = 0; c < store->packed_count; c++) {
        uint32_t length = *HEAP_READ(store->heap, uint8_t, at++);
        if (length == PACKED_NULL || !length)
            continue;
        if (length == PACKED_LONG) {
            memcpy(&length, heap_read(store->heap, at, sizeof length), sizeof length);
            at += sizeof length;
        }
        heap_read(store->heap, at, length);
        at += length;
    }
    return at;
}

static void unpack(const join_store *store, const char *const *rows, size_t count, silt_arena *arena,
                   silt_column *out) {
    for (int c = 0; c < store->packed_count; c++)
        out[c] = column_new(arena, store->packed_types[c], count);
    for (size_t i = 0; i < count; i++) {
        const char *next = rows[i] + store->layout.size;
        for (int c = 0; c < store->packed_count; c++) {
            uint32_t length = (uint8_t)*next++;
            if (UNLIKELY(length == PACKED_NULL)) {
                length = 0;
                column_set_null(arena, &out[c], count, i);
            } else if (length == PACKED_LONG) {
                memcpy(&length, next, sizeof length);
                next += sizeof length;
            }
            out[c].texts[i] = text_view(next, length);
            next += length;
        }
    }
}

void join_store_decode(const join_store *store, const char *const *rows, size_t count, int column_count,
                       silt_arena *arena, silt_column *out) {
    row_layout layout = store->layout;
    layout.column_count = MIN(layout.column_count, column_count);
    if (layout.column_count)
        rows_decode(store->heap, &layout, rows, count, arena, out);
    if (column_count > layout.column_count)
        unpack(store, rows, count, arena, out + layout.column_count);
}

join_offers join_store_offer(const join_store *store, const silt_column *columns, size_t count, silt_arena *scratch) {
    if (store->form == BAGS_COUNTED)
        return (join_offers){0};
    const size_t size = store->items.item_size;
    join_offers offers = {.items = arena_alloc(scratch, count * size)};
    if (store->form == BAGS_CHAINED) {
        rows_encode(&store->layout, columns, count, offers.items, store->layout.size);
        offers.added = ARENA_ARRAY(scratch, state_ref, count);
        offers.packed = columns + store->layout.column_count;
        offers.sizes = store->packed_count ? packed_sizes(store, offers.packed, count, scratch) : NULL;
        return offers;
    }
    rows_encode(&store->layout, columns, count, offers.items + ROW_OFFSET, size);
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

static void free_chained(const join_store *store, state_ref row) {
    bool has_lead = store->counts_matches || *HEAP_READ(store->heap, uint32_t, row) == LINK_IS_BEFORE_ROW;
    state_ref start = row - (has_lead ? sizeof(state_ref) : 0);
    heap_free(store->heap, start, join_store_load_packed(store, row) - start);
}

void join_store_clear(const join_store *store, join_bag *bag) {
    size_t pins = heap_pins(store->heap);
    bag_walk walk = {*bag};
    for (state_ref row = 0; store->form != BAGS_COUNTED && bag_walk_next(store, &walk, &row, 1);) {
        row_release(store->heap, &store->layout, join_store_row(store, row));
        if (store->form == BAGS_CHAINED)
            free_chained(store, row);
        heap_unpin(store->heap, pins);
    }
    if (store->form == BAGS_SORTED)
        list_erase(&store->items, bag, 0, bag->count);
}

void join_store_set_matches(const join_store *store, const join_bag *bag, const join_offers *offers, size_t row,
                            uint32_t matches) {
    if (store->form == BAGS_CHAINED) {
        *HEAP_WRITE(store->heap, uint32_t, offers->added[row]) = matches;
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
