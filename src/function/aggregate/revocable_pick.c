/* MIN, MAX, FIRST_VALUE and LAST_VALUE of an input that retracts. Each change takes logarithmic time. */
#include "function/aggregate/kept_values.h"
#include "function/aggregate/pick.h"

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

static void least_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    read_end(acc, state, false, offsetof(sorted_item, cell), out, row);
}

static void greatest_read(accumulator *acc, const void *state, silt_column *out, size_t row) {
    read_end(acc, state, true, offsetof(sorted_item, cell), out, row);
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
