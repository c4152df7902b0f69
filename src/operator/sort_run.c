/* A radix sort by prefix, and then a merge sort of each stretch that has one prefix. */
#include "operator/sort_run.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS, FEW_ITEMS = 8, RADIX_ITEMS = 256 };

static inline bool comes_after(const sort_order *order, const sort_item *a, const sort_item *b) {
    return a->prefix != b->prefix ? a->prefix > b->prefix : sort_compare(order, a->row, b->row) > 0;
}

static void insertion_sort(const sort_order *order, sort_item *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        sort_item item = items[i];
        size_t at = i;
        for (; at > 0 && comes_after(order, &items[at - 1], &item); at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void merge_sort(const sort_order *order, sort_item *items, sort_item *spare, size_t count) {
    if (count <= FEW_ITEMS) {
        insertion_sort(order, items, count);
        return;
    }
    const size_t half = count / 2;
    merge_sort(order, items, spare, half);
    merge_sort(order, items + half, spare, count - half);
    if (!comes_after(order, &items[half - 1], &items[half]))
        return;
    memcpy(spare, items, half * sizeof *items);
    for (size_t left = 0, right = half, next = 0; left < half; next++) {
        bool takes_right = right < count && comes_after(order, &spare[left], &items[right]);
        items[next] = takes_right ? items[right++] : spare[left++];
    }
}

static void sort_by_digit(const sort_item *from, sort_item *to, size_t count, int shift) {
    uint32_t starts[DIGIT_VALUES] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].prefix >> shift) % DIGIT_VALUES]++;
    uint32_t total = 0;
    for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
        total += starts[digit];
        starts[digit] = total - starts[digit];
    }
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].prefix >> shift) % DIGIT_VALUES]++] = from[i];
}

static void sort_by_prefix(sort_item *items, sort_item *spare, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= items[i].prefix ^ items[0].prefix;
    bool is_in_spare = false;
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGIT_VALUES == 0)
            continue;
        sort_by_digit(is_in_spare ? spare : items, is_in_spare ? items : spare, count, shift);
        is_in_spare = !is_in_spare;
    }
    if (is_in_spare)
        memcpy(items, spare, count * sizeof *items);
}

void sort_items(const sort_order *order, sort_item *items, sort_item *spare, size_t count) {
    if (count < RADIX_ITEMS) {
        merge_sort(order, items, spare, count);
        return;
    }
    sort_by_prefix(items, spare, count);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && items[end].prefix == items[first].prefix)
            end++;
        if (end - first > 1)
            merge_sort(order, items + first, spare, end - first);
    }
}
