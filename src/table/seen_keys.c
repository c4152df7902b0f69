#include "table/seen_keys.h"

#include "state/pager.h"
#include "table/keys.h"

static void destroy_heap(void *heap) {
    heap_destroy(heap);
}

static const silt_column *keys_of(const seen_keys *seen, const silt_batch *rows, silt_arena *scratch) {
    const silt_batch keys = rows_pick(scratch, rows, seen->table->layout.key);
    return keys_canonical(scratch, &keys);
}

bool seen_keys_add(seen_keys *seen, const silt_batch *rows, silt_arena *scratch, const bool **repeats,
                   silt_error *err) {
    bool *marks = ARENA_ARRAY(scratch, bool, rows->row_count);
    *repeats = marks;
    if (!rows->row_count)
        return true;
    if (!seen->keys.heap) {
        const row_layout key = row_layout_pick(seen->arena, seen->table->fields, seen->table->layout.key);
        seen->keys = table_open(heap_new(seen->budget), key, sizeof(uint64_t));
        arena_defer(seen->arena, destroy_heap, seen->keys.heap);
    }
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, rows->row_count);
    table_upsert(&seen->keys, keys_of(seen, rows, scratch), rows->row_count, scratch, entries);
    for (size_t i = 0; i < rows->row_count; i++)
        marks[i] = (*HEAP_WRITE(seen->keys.heap, uint64_t, entries[i]))++;
    return heap_rest(seen->keys.heap, err);
}

const bool *seen_keys_find(const seen_keys *seen, const silt_batch *rows, silt_arena *scratch) {
    bool *marks = ARENA_ZEROS(scratch, bool, rows->row_count);
    if (!seen->keys.heap)
        return marks;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, rows->row_count);
    table_find(&seen->keys, keys_of(seen, rows, scratch), rows->row_count, scratch, entries);
    for (size_t i = 0; i < rows->row_count; i++)
        marks[i] = entries[i];
    return marks;
}
