#include "function/aggregate/kept_values.h"

typedef struct {
    const accumulator *acc;
    const silt_column *values;
    size_t row;
    bool includes_equal;
} value_search;

static int compare_item(const accumulator *acc, const sorted_item *item, const silt_column *values, size_t row) {
    if (UNLIKELY(cell_is_empty(&item->cell) || column_is_null(values, row)))
        return column_is_null(values, row) - cell_is_empty(&item->cell);
    return cell_compare(acc->heap, &item->cell, values, row, acc->input->storage);
}

static bool item_precedes(const void *item, void *context) {
    const value_search *search = context;
    int order = compare_item(search->acc, item, search->values, search->row);
    return order < 0 || (order == 0 && search->includes_equal);
}

static uint64_t count_up_to(const accumulator *acc, const state_list *sorted, const silt_column *values, size_t row) {
    if (acc->input->storage == STORAGE_I64 && !acc->call->function->keeps_nulls)
        return list_count_up_to(&acc->items, sorted, values->i64[row]);
    return list_search(&acc->items, sorted, item_precedes, &(value_search){acc, values, row, true});
}

static uint64_t count_below(const accumulator *acc, const state_list *sorted, const silt_column *values, size_t row) {
    return list_search(&acc->items, sorted, item_precedes, &(value_search){acc, values, row, false});
}

static bool holds_at(const accumulator *acc, const state_list *sorted, uint64_t index, const silt_column *values,
                     size_t row) {
    return index < sorted->count && compare_item(acc, list_read(&acc->items, sorted, index), values, row) == 0;
}

static value_cell insert_value(accumulator *acc, state_list *sorted, uint64_t index, const silt_column *values,
                               size_t row, int64_t number) {
    sorted_item item = {cell_keep_nullable(acc->heap, values, row), number};
    *(sorted_item *)list_insert(&acc->items, sorted, index) = item;
    return item.cell;
}

static void erase_values(accumulator *acc, state_list *sorted, uint64_t first, uint64_t count) {
    if (acc->input->storage == STORAGE_TEXT) {
        for (uint64_t i = first; i < first + count; i++) {
            const sorted_item *item = list_read(&acc->items, sorted, i);
            cell_release(acc->heap, &item->cell, STORAGE_TEXT);
        }
    }
    if (count)
        list_erase(&acc->items, sorted, first, count);
}

void multiset_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    if (weight == WEIGHT_SKIP)
        return;
    state_list *sorted = state;
    uint64_t end = count_up_to(acc, sorted, args, row);
    if (end > 0 && holds_at(acc, sorted, end - 1, args, row)) {
        sorted_item *item = list_write(&acc->items, sorted, end - 1);
        item->number += weight;
        if (item->number == 0)
            erase_values(acc, sorted, end - 1, 1);
    } else if (weight == WEIGHT_ADD) {
        insert_value(acc, sorted, end, args, row, 1);
    } else {
        acc->unmatched++;
    }
}

void multiset_release(accumulator *acc, void *state) {
    state_list *sorted = state;
    erase_values(acc, sorted, 0, sorted->count);
}

static void queue_add(accumulator *acc, value_queue *values, const silt_column *args, size_t row) {
    uint64_t count = values->queue.count;
    int64_t turn = count ? ((const queued_item *)list_read(&acc->items, &values->queue, count - 1))->turn + 1 : 0;
    uint64_t index = count_up_to(acc, &values->sorted, args, row);
    value_cell cell = insert_value(acc, &values->sorted, index, args, row, turn);
    *(queued_item *)list_insert(&acc->items, &values->queue, count) = (queued_item){turn, cell};
}

/* Of equal values the oldest goes, as in Flink. */
static void queue_retract(accumulator *acc, value_queue *values, const silt_column *args, size_t row) {
    uint64_t index = count_below(acc, &values->sorted, args, row);
    if (!holds_at(acc, &values->sorted, index, args, row)) {
        acc->unmatched++;
        return;
    }
    int64_t turn = ((const sorted_item *)list_read(&acc->items, &values->sorted, index))->number;
    list_erase(&acc->items, &values->queue, list_count_up_to(&acc->items, &values->queue, turn) - 1, 1);
    erase_values(acc, &values->sorted, index, 1);
}

static bool rank_precedes(const void *item, void *context) {
    const value_search *search = context;
    return cell_compare(search->acc->heap, &((const sorted_item *)item)->cell, search->values, search->row,
                        STORAGE_TEXT) < 0;
}

static void erase_ranked(accumulator *acc, value_queue *values, uint64_t first, uint64_t count) {
    for (uint64_t i = first; i < first + count; i++) {
        cell_release(acc->heap, &((const sorted_item *)list_read(&acc->items, &values->sorted, i))->cell, STORAGE_TEXT);
        cell_release(acc->heap, &((const queued_item *)list_read(&acc->items, &values->queue, i))->cell,
                     acc->input->storage);
    }
    if (count) {
        list_erase(&acc->items, &values->sorted, first, count);
        list_erase(&acc->items, &values->queue, first, count);
    }
}

static void ranked_apply(accumulator *acc, value_queue *values, const silt_column *args, size_t row, int weight) {
    const silt_column *ranks = &args[acc->call->args.count - 1];
    const uint64_t index = list_search(&acc->items, &values->sorted, rank_precedes, &(value_search){acc, ranks, row});
    if (weight == WEIGHT_ADD) {
        insert_value(acc, &values->sorted, index, ranks, row, 0);
        *(queued_item *)list_insert(&acc->items, &values->queue, index) =
            (queued_item){.cell = cell_keep_nullable(acc->heap, args, row)};
        return;
    }
    const sorted_item *rank = index < values->sorted.count ? list_read(&acc->items, &values->sorted, index) : NULL;
    if (rank && cell_compare(acc->heap, &rank->cell, ranks, row, STORAGE_TEXT) == 0)
        erase_ranked(acc, values, index, 1);
    else
        acc->unmatched++;
}

void queue_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    if (acc->call->is_ranked && weight != WEIGHT_SKIP)
        ranked_apply(acc, state, args, row, weight);
    else if (weight == WEIGHT_ADD)
        queue_add(acc, state, args, row);
    else if (weight == WEIGHT_RETRACT)
        queue_retract(acc, state, args, row);
}

void queue_release(accumulator *acc, void *state) {
    value_queue *values = state;
    if (acc->call->is_ranked)
        erase_ranked(acc, values, 0, values->sorted.count);
    if (values->queue.count)
        list_erase(&acc->items, &values->queue, 0, values->queue.count);
    multiset_release(acc, &values->sorted);
}
