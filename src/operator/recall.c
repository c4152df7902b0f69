#include "operator/recall.h"

/* In the owner's bytes of a remembered row. */
enum { NOTHING_ATTACHED = 1 };

recall_store recall_open(state_heap *heap, row_layout row, row_layout attached, silt_reporter *reporter) {
    return (recall_store){table_open(heap, row, sizeof(state_list)), list_shape_of(heap, attached.size), attached,
                          reporter};
}

static void remember(const recall_store *store, state_list *list, const char *attached) {
    char *item = list_insert(&store->shape, list, list->count);
    if (attached)
        copy_words(item, attached, store->attached.size);
    else
        memset(item, 0, store->attached.size);
    item[0] = attached ? 0 : NOTHING_ATTACHED;
    row_keep(store->rows.heap, &store->attached, item);
}

static const char *take_back(const recall_store *store, state_list *list, silt_arena *scratch) {
    const char *item = arena_copy(scratch, list_read(&store->shape, list, list->count - 1), store->attached.size);
    row_release(store->rows.heap, &store->attached, item);
    list_erase(&store->shape, list, list->count - 1, 1);
    return item[0] == NOTHING_ATTACHED ? NULL : item;
}

void recall_apply(const recall_store *store, const silt_column *columns, const uint8_t *kinds, size_t count,
                  silt_arena *scratch, const char **attached, bool *is_left_out) {
    state_heap *heap = store->rows.heap;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, count);
    table_upsert(&store->rows, columns, count, scratch, entries);
    uint64_t unknown = 0;
    for (size_t i = 0; i < count; i++) {
        state_list *list = HEAP_WRITE(heap, state_list, entries[i]);
        if (is_left_out[i])
            continue;
        if (!kinds || !row_kind_retracts(kinds[i])) {
            remember(store, list, attached[i]);
        } else if (list->count > 0) {
            attached[i] = take_back(store, list, scratch);
        } else {
            is_left_out[i] = true;
            unknown++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        state_list *list = HEAP_WRITE(heap, state_list, entries[i]);
        if (list->count == 0) {
            table_remove(&store->rows, entries[i]);
            list->count = 1; /* A later row of the batch may hold the same entry. */
        }
    }
    recall_count_unknown(store->reporter, unknown);
}

void recall_count_unknown(silt_reporter *reporter, uint64_t count) {
    if (count) {
        tally_add(report_tally(reporter, "retractions of rows that were never seen left out",
                               "Read the change stream from its start, or give its table a PRIMARY KEY."),
                  count, NULL);
    }
}
