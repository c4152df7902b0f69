#include "operator/join_range.h"

typedef struct {
    int64_t start, greatest_end;
    state_ref row;
} range_item;

/* Ties go by the order of the bag, which unlike a ref is the same for any number of key groups. */
typedef struct {
    range_item item;
    uint64_t turn;
} unsorted_item;

range_search range_search_open(const join_store *store, join_range range) {
    return (range_search){store, range, list_shape_of(store->heap, sizeof(range_item))};
}

static int compare_items(const void *left, const void *right) {
    const unsorted_item *a = left;
    const unsorted_item *b = right;
    if (a->item.start != b->item.start)
        return a->item.start < b->item.start ? -1 : 1;
    return a->turn < b->turn ? -1 : 1;
}

/* A row with a NULL start or end can match nothing. */
static void build_index(const range_search *search, const join_bag *bag, state_list *index) {
    const join_store *store = search->store;
    const join_range range = search->range;
    const size_t pins = heap_pins(store->heap);
    unsorted_item *items = memory_new(sizeof *items * bag->count);
    size_t count = 0;
    bag_walk walk = {*bag};
    for (state_ref ref = 0; bag_walk_next(store, &walk, &ref, 1); heap_unpin(store->heap, pins)) {
        const char *row = join_store_row(store, ref);
        range_item item = {row_i64(&store->layout, row, range.start), row_i64(&store->layout, row, range.end), ref};
        if (row_is_null(row, range.start) || row_is_null(row, range.end))
            item = (range_item){INT64_MAX, INT64_MIN, ref};
        items[count++] = (unsorted_item){item, walk.taken};
    }
    qsort(items, count, sizeof *items, compare_items);
    int64_t greatest_end = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        greatest_end = items[i].item.greatest_end = MAX(greatest_end, items[i].item.greatest_end);
        *(range_item *)list_insert(&search->items, index, i) = items[i].item;
        heap_unpin(store->heap, pins);
    }
    free(items);
}

static bool ends_before(const void *item, void *earliest) {
    return ((const range_item *)item)->greatest_end < *(const int64_t *)earliest;
}

range_walk range_walk_start(const range_search *search, const join_bag *bag, state_ref index, const silt_batch *probes,
                            size_t row) {
    state_heap *heap = search->store->heap;
    const silt_column *latest = &probes->columns[search->range.latest];
    const silt_column *earliest = &probes->columns[search->range.earliest];
    if (column_is_null(latest, row) || column_is_null(earliest, row))
        return (range_walk){0};
    range_walk walk = {*HEAP_READ(heap, state_list, index)};
    if (!walk.index.count) {
        build_index(search, bag, &walk.index);
        *HEAP_WRITE(heap, state_list, index) = walk.index;
    }
    walk.end = list_count_up_to(&search->items, &walk.index, latest->i64[row]);
    /* Most often the last one or two are all, which saves a second search. */
    int64_t *limit = &earliest->i64[row];
    for (walk.next = walk.end; walk.next + 2 >= walk.end; walk.next--) {
        if (!walk.next || ends_before(list_read(&search->items, &walk.index, walk.next - 1), limit))
            return walk;
    }
    walk.next = list_search(&search->items, &walk.index, ends_before, limit);
    return walk;
}

size_t range_walk_next(const range_search *search, range_walk *walk, state_ref *rows, size_t capacity) {
    size_t count = 0;
    for (; count < capacity && walk->next < walk->end; count++)
        rows[count] = ((const range_item *)list_read(&search->items, &walk->index, walk->next++))->row;
    return count;
}
