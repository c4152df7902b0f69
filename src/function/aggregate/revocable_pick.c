/* MIN, MAX, FIRST_VALUE and LAST_VALUE of an input that retracts. Each change takes logarithmic time. */
#include "function/aggregate/cell.h"
#include "function/aggregate/pick.h"
#include "state/list.h"

/* An item of a list that is sorted by value. It owns its cell. */
typedef struct {
    value_cell cell;
    int64_t number; /* For MIN and MAX, how often the value is there. Otherwise the turn in which it came. */
} sorted_item;

typedef struct {
    const accumulator *acc;
    const silt_column *values;
    size_t row;
    bool includes_equal;
} value_search;

static int compare_item(const accumulator *acc, const sorted_item *item, const silt_column *values, size_t row) {
    return cell_compare(acc->heap, &item->cell, values, row, acc->input->storage);
}

static bool item_precedes(const void *item, void *context) {
    const value_search *search = context;
    int order = compare_item(search->acc, item, search->values, search->row);
    return order < 0 || (order == 0 && search->includes_equal);
}

static uint64_t count_up_to(const accumulator *acc, const state_list *sorted, const silt_column *values, size_t row) {
    if (acc->input->storage == STORAGE_I64)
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
    sorted_item item = {cell_keep(acc->heap, values, row, acc->input->storage), number};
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

/* Writes the cell that is `offset` bytes into the list's first or last item. */
static void read_end(const accumulator *acc, const state_list *list, bool is_last, size_t offset, silt_column *out,
                     size_t row) {
    value_cell cell = {{0, 0}};
    if (list->count) {
        const char *item = list_read(&acc->items, list, is_last ? list->count - 1 : 0);
        memcpy(&cell, item + offset, sizeof cell);
    }
    cell_write(acc->heap, &cell, acc->input->storage, out, row);
}

static void multiset_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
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

static void multiset_release(accumulator *acc, void *state) {
    state_list *sorted = state;
    erase_values(acc, sorted, 0, sorted->count);
}

static void least_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    read_end(acc, state, false, offsetof(sorted_item, cell), out, row);
}

static void greatest_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    read_end(acc, state, true, offsetof(sorted_item, cell), out, row);
}

/* It shares the long text of its sorted_item. */
typedef struct {
    int64_t turn;
    value_cell cell;
} queued_item;

typedef struct {
    state_list sorted; /* By value, then by turn. */
    state_list queue;  /* By turn. */
} value_queue;

static_assert(sizeof(queued_item) == sizeof(sorted_item), "one shape serves both lists");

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

static void queue_apply(accumulator *acc, void *state, const silt_column *args, size_t row, int weight) {
    if (weight == WEIGHT_ADD)
        queue_add(acc, state, args, row);
    else if (weight == WEIGHT_RETRACT)
        queue_retract(acc, state, args, row);
}

static void queue_release(accumulator *acc, void *state) {
    value_queue *values = state;
    if (values->queue.count)
        list_erase(&acc->items, &values->queue, 0, values->queue.count);
    multiset_release(acc, &values->sorted);
}

static void first_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    read_end(acc, &((const value_queue *)state)->queue, false, offsetof(queued_item, cell), out, row);
}

static void last_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    read_end(acc, &((const value_queue *)state)->queue, true, offsetof(queued_item, cell), out, row);
}

#define ITEM_SIZE .item_size = sizeof(sorted_item)

ACCUMULATOR_KERNELS(least, state_list, multiset_apply, least_read, .release = multiset_release, ITEM_SIZE);
ACCUMULATOR_KERNELS(greatest, state_list, multiset_apply, greatest_read, .release = multiset_release, ITEM_SIZE);
ACCUMULATOR_KERNELS(oldest, value_queue, queue_apply, first_read, .release = queue_release, ITEM_SIZE);
ACCUMULATOR_KERNELS(newest, value_queue, queue_apply, last_read, .release = queue_release, ITEM_SIZE);

const accumulator_kernels *revocable_pick_kernels(pick_rule rule) {
    static const accumulator_kernels *const by_rule[] = {
        [PICK_LEAST] = &least, [PICK_GREATEST] = &greatest, [PICK_FIRST] = &oldest, [PICK_LAST] = &newest};
    return by_rule[rule];
}
