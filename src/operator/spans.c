#include "operator/spans.h"

enum { VOID_TIER = 33 }; /* After that of the longest span. */

/* The start of an item. Its row follows, and then the span's end, unless it is a point. */
typedef struct {
    int64_t start;
    uint32_t hash, tier;
} span_item;

span_shape span_shape_of(state_heap *heap, row_layout row, bool has_points) {
    const size_t size = sizeof(span_item) + row.size + (has_points ? 0 : sizeof(int64_t));
    return (span_shape){list_shape_of(heap, size), row, has_points};
}

static const char *row_of(const span_item *item) {
    return (const char *)(item + 1);
}

static int64_t end_of(const span_shape *shape, const span_item *item) {
    return shape->has_points ? item->start : *(const int64_t *)(row_of(item) + shape->row.size);
}

/* A span of tier t is shorter than 4 to the power of t. */
static uint32_t tier_of(time_span span) {
    if (span.is_void)
        return VOID_TIER;
    if (span.end <= span.start)
        return 0;
    return (uint32_t)(65 - __builtin_clzll((uint64_t)span.end - (uint64_t)span.start)) / 2;
}

static int64_t earliest_start(uint32_t tier, int64_t reached) {
    const int128 start = (int128)reached - (((int128)1 << 2 * tier) - 1);
    return (int64_t)MAX(start, (int128)INT64_MIN);
}

static span_item head_of(const spanned_row *row) {
    return (span_item){row->span.is_void ? 0 : row->span.start, (uint32_t)row->hash, tier_of(row->span)};
}

static bool precedes(const void *untyped, void *context) {
    const span_item *item = untyped;
    const span_item *sought = context;
    if (item->tier != sought->tier)
        return item->tier < sought->tier;
    return item->start != sought->start ? item->start < sought->start : item->hash < sought->hash;
}

static uint64_t position_of(const span_shape *shape, const state_list *items, span_item head) {
    return items->count ? list_search(&shape->list, items, precedes, &head) : 0;
}

char *spans_add(const span_shape *shape, span_set *set, const spanned_row *added) {
    span_item head = head_of(added);
    uint64_t position = set->items.count;
    if (position && !precedes(list_read(&shape->list, &set->items, position - 1), &head))
        position = position_of(shape, &set->items, head);
    span_item *item = list_insert(&shape->list, &set->items, position);
    char *row = (char *)(item + 1);
    *item = head;
    copy_words(row, added->row, shape->row.size);
    row_keep(shape->list.heap, &shape->row, row);
    if (!shape->has_points)
        *(int64_t *)(row + shape->row.size) = added->span.end;
    if (head.tier != VOID_TIER)
        set->tiers |= UINT64_C(1) << head.tier;
    return row;
}

static void erase(const span_shape *shape, span_set *set, uint64_t first, uint64_t count) {
    state_heap *heap = shape->list.heap;
    const size_t pins = heap_pins(heap);
    for (uint64_t i = 0; shape->row.text_count && i < count; i++, heap_unpin(heap, pins))
        row_release(heap, &shape->row, row_of(list_read(&shape->list, &set->items, first + i)));
    list_erase(&shape->list, &set->items, first, count);
    if (!set->items.count)
        set->tiers = 0;
}

bool spans_remove(const span_shape *shape, span_set *set, const spanned_row *removed) {
    const span_item head = head_of(removed);
    for (uint64_t position = position_of(shape, &set->items, head); position < set->items.count; position++) {
        const span_item *item = list_read(&shape->list, &set->items, position);
        if (item->tier != head.tier || item->start != head.start || item->hash != head.hash)
            return false;
        if ((removed->span.is_void || end_of(shape, item) == removed->span.end) &&
            row_equal(shape->list.heap, &shape->row, removed->row, row_of(item))) {
            erase(shape, set, position, 1);
            return true;
        }
    }
    return false;
}

void spans_forget_before(const span_shape *shape, span_set *set, int64_t time) {
    erase(shape, set, 0, position_of(shape, &set->items, (span_item){time}));
}

/* Goes on through one leaf. Returns whether the tier may have more. */
static bool walk_leaf(const span_shape *shape, span_walk *walk, uint32_t tier, state_ref *rows, size_t capacity,
                      size_t *count) {
    if (walk->next == walk->set.items.count)
        return false;
    const size_t size = shape->list.item_size;
    size_t run = 0;
    const state_ref first = list_locate(&shape->list, &walk->set.items, walk->next, &run);
    const char *items = heap_read(shape->list.heap, first, run * size);
    for (size_t i = 0; i < run && *count < capacity; i++, walk->next++) {
        const span_item *item = (const span_item *)(items + i * size);
        if (item->tier != tier || item->start > walk->span.end)
            return false;
        rows[*count] = first + i * size + sizeof *item;
        *count += end_of(shape, item) >= walk->span.start;
    }
    return true;
}

size_t span_walk_next(const span_shape *shape, span_walk *walk, state_ref *rows, size_t capacity) {
    size_t count = 0;
    while (walk->set.tiers && count < capacity) {
        const uint32_t tier = (uint32_t)__builtin_ctzll(walk->set.tiers);
        if (!walk->is_in_tier)
            walk->next =
                position_of(shape, &walk->set.items, (span_item){earliest_start(tier, walk->span.start), 0, tier});
        walk->is_in_tier = walk_leaf(shape, walk, tier, rows, capacity, &count);
        if (!walk->is_in_tier)
            walk->set.tiers &= walk->set.tiers - 1;
    }
    return count;
}
