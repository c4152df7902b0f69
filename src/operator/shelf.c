#include "operator/shelf.h"

typedef struct {
    int64_t closed_through, number;
    state_ref ref;
    char key[];
} shelf_item;

window_shelf shelf_open(const operator_context *context, silt_column_list key) {
    window_shelf shelf = {context, row_layout_pick(context->arena, context->inputs[0].fields, key)};
    shelf.shape = list_shape_of(context->heap, sizeof(shelf_item) + shelf.key.size);
    shelf.items = heap_alloc_zeroed(context->heap, sizeof(state_list));
    return shelf;
}

void shelf_put(const window_shelf *shelf, const shelved_windows *windows, int64_t closed_through) {
    state_heap *heap = shelf->shape.heap;
    const size_t key_size = shelf->key.size;
    char *keys = arena_alloc(shelf->context->scratch, windows->count * key_size);
    rows_encode(&shelf->key, windows->keys, windows->count, keys, key_size);
    state_list *items = HEAP_WRITE(heap, state_list, shelf->items);
    for (size_t i = 0; i < windows->count; i++) {
        shelf_item *item = list_insert(&shelf->shape, items, items->count);
        *item = (shelf_item){closed_through, windows->numbers[i], windows->refs[i]};
        copy_words(item->key, keys + i * key_size, key_size);
        row_keep(heap, &shelf->key, item->key);
    }
}

static shelved_windows take(const window_shelf *shelf, uint64_t first, size_t count) {
    if (count == 0)
        return (shelved_windows){0};
    state_heap *heap = shelf->shape.heap;
    silt_arena *scratch = shelf->context->scratch;
    state_list *items = HEAP_WRITE(heap, state_list, shelf->items);
    shelved_windows windows = {count, ARENA_ARRAY(scratch, silt_column, shelf->key.column_count + 1),
                               ARENA_ARRAY(scratch, int64_t, count), ARENA_ARRAY(scratch, state_ref, count)};
    const char **keys = ARENA_ARRAY(scratch, const char *, count);
    for (size_t i = 0; i < count; i++) {
        const shelf_item *item = list_read(&shelf->shape, items, first + i);
        windows.numbers[i] = item->number;
        windows.refs[i] = item->ref;
        keys[i] = item->key;
        row_release(heap, &shelf->key, item->key);
    }
    rows_decode(heap, &shelf->key, keys, count, scratch, windows.keys);
    list_erase(&shelf->shape, items, first, count);
    return windows;
}

shelved_windows shelf_take_since(const window_shelf *shelf, int64_t time_us) {
    const state_list *items = HEAP_READ(shelf->shape.heap, state_list, shelf->items);
    const uint64_t count =
        MIN(items->count - list_count_up_to(&shelf->shape, items, time_us - 1), shelf->context->batch_rows);
    return take(shelf, items->count - count, count);
}

shelved_windows shelf_take_through(const window_shelf *shelf, int64_t time_us) {
    const state_list *items = HEAP_READ(shelf->shape.heap, state_list, shelf->items);
    return take(shelf, 0, MIN(list_count_up_to(&shelf->shape, items, time_us), shelf->context->batch_rows));
}
