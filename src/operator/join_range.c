#include "operator/join_range.h"

#include "operator/join_boxes.h"

typedef struct {
    int64_t greatest_end;
    state_ref row;
} range_item;

/* Ties go by the order of the bag, which unlike a ref is the same for any number of key groups. */
typedef struct {
    int64_t start, end;
    state_ref row;
    uint64_t turn;
} unsorted_item;

static int compare_items(const void *left, const void *right) {
    const unsorted_item *a = left;
    const unsorted_item *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->turn < b->turn ? -1 : 1;
}

static state_ref build_index(const range_search *search, const join_bag *bag) {
    const join_store *store = search->store;
    const join_range range = search->range;
    state_heap *heap = store->heap;
    const size_t pins = heap_pins(heap);
    unsorted_item *items = memory_new(sizeof *items * bag->count);
    bag_walk walk = {*bag};
    for (state_ref ref = 0; bag_walk_next(store, &walk, &ref, 1); heap_unpin(heap, pins)) {
        const char *row = join_store_row(store, ref);
        bool can_match = !row_is_null(row, range.start) && !row_is_null(row, range.end);
        items[walk.taken - 1] =
            (unsorted_item){can_match ? row_i64(&store->layout, row, range.start) : INT64_MAX,
                            can_match ? row_i64(&store->layout, row, range.end) : INT64_MIN, ref, walk.taken};
    }
    qsort(items, bag->count, sizeof *items, compare_items);
    const state_ref starts = heap_alloc(heap, bag->count * (sizeof(int64_t) + sizeof(range_item)));
    const state_ref rest = starts + bag->count * sizeof(int64_t);
    int64_t greatest_end = INT64_MIN;
    for (size_t i = 0; i < bag->count; i++, heap_unpin(heap, pins)) {
        greatest_end = MAX(greatest_end, items[i].end);
        *HEAP_WRITE(heap, int64_t, starts + i * sizeof(int64_t)) = items[i].start;
        *HEAP_WRITE(heap, range_item, rest + i * sizeof(range_item)) = (range_item){greatest_end, items[i].row};
    }
    free(items);
    return starts;
}

/* Of `count` ascending numbers that lie `stride` bytes apart: how many are below `limit`, or equal if that counts. */
static inline uint64_t count_before(state_heap *heap, state_ref first, size_t stride, uint64_t count, int64_t limit,
                                    bool counts_equal) {
    uint64_t low = 0;
    for (uint64_t span = count; span > 0;) {
        const uint64_t half = span / 2;
        const int64_t number = *HEAP_READ(heap, int64_t, first + (low + half) * stride);
        low += (counts_equal ? number <= limit : number < limit) * (span - half);
        span = half;
    }
    return low;
}

range_walk range_walk_start(const range_search *search, const join_bag *bag, state_ref index, const silt_batch *probes,
                            size_t row) {
    state_heap *heap = search->store->heap;
    const silt_column *latest = &probes->columns[search->range.latest];
    const silt_column *earliest = &probes->columns[search->range.earliest];
    if (column_is_null(latest, row) || column_is_null(earliest, row))
        return (range_walk){0};
    if (search->range.second.is_set)
        return boxes_walk_start(search, bag, index, probes, row);
    state_ref starts = HEAP_READ(heap, range_index, index)->starts;
    if (!starts) {
        starts = build_index(search, bag);
        HEAP_WRITE(heap, range_index, index)->starts = starts;
    }
    const size_t size = sizeof(range_item);
    const state_ref items = starts + bag->count * sizeof(int64_t);
    const uint64_t end = count_before(heap, starts, sizeof(int64_t), bag->count, latest->i64[row], true);
    /* Most often the last one or two are all, which shortens the second search. */
    uint64_t first = end > 2 ? end - 2 : 0;
    if (first && HEAP_READ(heap, range_item, items + first * size)->greatest_end >= earliest->i64[row])
        first = 0;
    first += count_before(heap, items + first * size, size, end - first, earliest->i64[row], false);
    return (range_walk){items + first * size, items + end * size};
}

size_t range_walk_next(const range_search *search, range_walk *walk, state_ref *rows, size_t capacity) {
    if (search->range.second.is_set)
        return boxes_walk_next(search, walk, rows, capacity);
    size_t count = 0;
    for (; count < capacity && walk->next < walk->end; count++, walk->next += sizeof(range_item)) {
        rows[count] = HEAP_READ(search->store->heap, range_item, walk->next)->row;
        heap_prefetch(search->store->heap, rows[count]);
    }
    return count;
}
