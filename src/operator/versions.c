#include "operator/versions.h"

typedef struct {
    int64_t time_us;
    union {
        bool is_delete; /* In the row's owner bytes. */
        char row[8];    /* The start of it. */
    };
} version;

version_store versions_open(state_heap *heap, row_layout key, row_layout row) {
    return (version_store){table_open(heap, key, sizeof(state_list)),
                           list_shape_of(heap, offsetof(version, row) + row.size), row};
}

static const char *row_of(const version *item) {
    return (const char *)item + offsetof(version, row);
}

static const version *version_at(const version_store *store, const state_list *list, uint64_t index) {
    return list_read(&store->shape, list, index);
}

/* Most times are at or after the key's latest version. */
static inline uint64_t count_up_to(const version_store *store, const state_list *list, int64_t time_us) {
    if (list->count == 0 || version_at(store, list, list->count - 1)->time_us <= time_us)
        return list->count;
    return list_count_up_to(&store->shape, list, time_us);
}

static void prefetch_latest(const version_store *store, const state_ref *entries, size_t count) {
    state_heap *heap = store->keys.heap;
    size_t item_size = store->shape.item_size;
    for (size_t i = 0; i < count; i++) {
        const state_list *list = HEAP_READ(heap, state_list, entries[i]);
        if (entries[i] && list->height == 0 && list->count > 0) {
            const char *end = heap_address(heap, list->root) + list->count * item_size;
            __builtin_prefetch(end - 1);
            __builtin_prefetch(end - item_size);
        }
    }
}

static void forget_replaced(const version_store *store, state_list *list, int64_t forget_us) {
    if (list->count < 2 || version_at(store, list, 1)->time_us > forget_us)
        return;
    uint64_t replaced = count_up_to(store, list, forget_us) - 1;
    for (uint64_t i = 0; i < replaced; i++)
        row_release(store->keys.heap, &store->row, row_of(version_at(store, list, i)));
    list_erase(&store->shape, list, 0, replaced);
}

void versions_apply(const version_store *store, const version_changes *changes, int64_t forget_us,
                    silt_arena *scratch) {
    state_heap *heap = store->keys.heap;
    size_t item_size = store->shape.item_size;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, changes->count);
    char *items = arena_alloc(scratch, item_size * changes->count);
    table_upsert(&store->keys, changes->keys, changes->count, scratch, entries);
    prefetch_latest(store, entries, changes->count);
    rows_encode(&store->row, changes->values, changes->count, items + offsetof(version, row), item_size);

    for (size_t i = 0; i < changes->count; i++) {
        version *item = (version *)(items + i * item_size);
        item->time_us = changes->times_us[i];
        item->is_delete = changes->kinds && changes->kinds[i] == ROW_DELETE;
        row_keep(heap, &store->row, (char *)row_of(item));

        state_list *list = HEAP_WRITE(heap, state_list, entries[i]);
        uint64_t earlier = count_up_to(store, list, item->time_us);
        if (earlier > 0 && version_at(store, list, earlier - 1)->time_us == item->time_us) {
            version *replaced = list_write(&store->shape, list, earlier - 1);
            row_release(heap, &store->row, row_of(replaced));
            copy_words(replaced, item, item_size);
        } else {
            copy_words(list_insert(&store->shape, list, earlier), item, item_size);
        }
        /* Looking at the oldest versions costs a cache miss, so it is done for every eighth. */
        if (list->count % 8 == 0)
            forget_replaced(store, list, forget_us);
    }
}

void versions_find(const version_store *store, const silt_column *keys, const int64_t *times_us, size_t count,
                   silt_arena *scratch, state_ref *entries, const char **rows) {
    table_find(&store->keys, keys, count, scratch, entries);
    prefetch_latest(store, entries, count);
    for (size_t i = 0; i < count; i++) {
        rows[i] = NULL;
        if (!entries[i])
            continue;
        const state_list *list = HEAP_READ(store->keys.heap, state_list, entries[i]);
        uint64_t earlier = count_up_to(store, list, times_us[i]);
        const version *found = earlier > 0 ? version_at(store, list, earlier - 1) : NULL;
        if (found && !found->is_delete)
            rows[i] = row_of(found);
    }
}

bool versions_change_between(const version_store *store, state_ref entry, int64_t after_us, int64_t until_us) {
    const state_list *list = HEAP_READ(store->keys.heap, state_list, entry);
    return count_up_to(store, list, until_us) > count_up_to(store, list, after_us);
}
