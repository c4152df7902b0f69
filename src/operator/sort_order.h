/* operator/sort_order.h: the order of an ORDER BY, over encoded rows, for lists that are kept sorted. */
#pragma once

#include "state/list.h"
#include "state/row.h"

typedef struct {
    int column;
    bool is_descending;
    bool nulls_first; /* In the result, whatever the direction. */
} sort_key;

typedef struct {
    const sort_key *items;
    int count;
} sort_keys;

/* An order in which only equal rows tie: after its own keys come the `first` columns, and then all others. It leaves
 * out those that are the same in all rows. */
sort_keys sort_keys_complete(silt_arena *arena, sort_keys order, silt_column_list same, silt_column_list first,
                             int width);

typedef struct {
    state_heap *heap;
    const row_layout *layout;
    sort_keys keys;       /* By position in the layout. */
    uint32_t lead_offset; /* Where the first key is in a row, if it is a 64-bit integer. Otherwise 0. */
} sort_order;

/* `layout` and the keys must outlive the result. */
sort_order sort_order_of(state_heap *heap, const row_layout *layout, sort_keys keys);

/* sort_compare, given that the keys before `first_key` are equal. */
int sort_compare_from(const sort_order *order, int first_key, const char *a, const char *b);

/* Negative if row a comes first, and zero if they are peers. Rows may be kept or borrowing. */
static inline int sort_compare(const sort_order *order, const char *a, const char *b) {
    if (order->lead_offset) {
        const sort_key *lead = order->keys.items;
        int64_t left = *(const int64_t *)(a + order->lead_offset);
        int64_t right = *(const int64_t *)(b + order->lead_offset);
        /* The cell of a NULL is zero. */
        if (left != right && left && right)
            return (left < right) != lead->is_descending ? -1 : 1;
    }
    return sort_compare_from(order, 0, a, b);
}

/* In a sorted list whose items have their row at `row_offset`: how many come before `row` and its peers, */
uint64_t sort_count_before(const sort_order *order, const list_shape *shape, const state_list *list, size_t row_offset,
                           const char *row);
/* and how many are not after it, which is where it goes as the last of its peers. */
uint64_t sort_count_through(const sort_order *order, const list_shape *shape, const state_list *list, size_t row_offset,
                            const char *row);

/* Sums up each row's place by this key in a number: a row with a lesser one comes first, and peers have the same.
 * Rows with the same number need not be peers. */
void sort_prefixes(sort_key key, const silt_batch *batch, uint64_t *out);
