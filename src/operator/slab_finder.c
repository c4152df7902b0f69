#include "operator/slab_finder.h"

typedef struct {
    slab_item head;
    uint64_t empty_row;
    state_ref stored;
} finder_item;

time_slabs slab_finder_open(const operator_context *context) {
    time_slabs finder = slabs_open(context->heap, row_layout_all(context->arena, NULL, 0), sizeof(state_ref), 0);
    assert(finder.item_size == sizeof(finder_item));
    return finder;
}

static uint64_t *hash_rows(const time_pairs *join, const silt_batch *rows) {
    uint64_t *hashes = ARENA_ARRAY(join->context->scratch, uint64_t, rows->row_count);
    columns_hash(rows->columns, rows->column_count, rows->row_count, hashes);
    return hashes;
}

void slab_finder_add(const time_slabs *finder, const time_pairs *join, const side_rows *rows, const state_ref *refs) {
    silt_arena *scratch = join->context->scratch;
    const size_t count = rows->batch.row_count;
    finder_item *items = ARENA_ARRAY(scratch, finder_item, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (finder_item){{.time = rows->times[i]}, 0, refs[i]};
    slabs_add(finder, (char *)items, hash_rows(join, &rows->batch), count, ARENA_ARRAY(scratch, state_ref, count));
}

static bool remove_if_equal(const time_slabs *slabs, state_ref ref, const char *row) {
    const finder_item *item = HEAP_READ(slabs->heap, finder_item, ref);
    TRY(!item->head.is_hidden);
    TRY(row_equal(slabs->heap, &slabs->row, row,
                  slab_item_row(heap_read(slabs->heap, item->stored, slabs->item_size))));
    HEAP_WRITE(slabs->heap, slab_item, ref)->is_hidden = true;
    slab_item *stored = HEAP_WRITE(slabs->heap, slab_item, item->stored);
    stored->is_hidden = true;
    stored->is_matched = true;
    return true;
}

void slab_finder_remove(const time_slabs *finder, const time_pairs *join, const side_rows *rows, bool *is_found) {
    silt_arena *scratch = join->context->scratch;
    const time_slabs *slabs = &join->sides[rows->side].slabs;
    const size_t count = rows->batch.row_count;
    char *encoded = arena_alloc(scratch, slabs->row.size * count);
    rows_encode(&slabs->row, rows->batch.columns, count, encoded, slabs->row.size);
    uint32_t *probes = ARENA_ARRAY(scratch, uint32_t, count);
    state_ref *refs = ARENA_ARRAY(scratch, state_ref, count);
    slab_search search = slabs_search(finder, hash_rows(join, &rows->batch), rows->times, NULL, count, 0, 0, scratch);
    slab_search_take_turns(&search, is_found);
    while (!slab_search_is_done(&search)) {
        const size_t found = slabs_find(finder, &search, count, probes, refs);
        for (size_t i = 0; i < found; i++) {
            if (!is_found[probes[i]])
                is_found[probes[i]] = remove_if_equal(slabs, refs[i], encoded + probes[i] * slabs->row.size);
        }
    }
}
