#include "operator/versions.h"

typedef struct {
    int64_t time_us;
    bool is_present, is_delete; /* In the owner's bytes of the row, which starts here. */
    bool has_timer;             /* Of a key's latest: the key is in `deletions`. */
} version;

enum { ROW_OFFSET = offsetof(version, is_present) };

/* Most rows want a key's latest version, so that is in the record, where it costs no further cache miss. */
typedef struct {
    state_list older;
    version latest;
} key_record;

typedef struct {
    int64_t time_us;
    state_ref entry;
} deletion;

version_store versions_open(state_heap *heap, row_layout key, row_layout row) {
    size_t item_size = ROW_OFFSET + row.size;
    return (version_store){table_open(heap, key, offsetof(key_record, latest) + item_size),
                           list_shape_of(heap, item_size), row, timers_open(heap, sizeof(deletion), false)};
}

static const char *row_of(const version *item) {
    return (const char *)item + ROW_OFFSET;
}

static const key_record *record_at(const version_store *store, state_ref entry) {
    return heap_read(store->keys.heap, entry, store->keys.record_size);
}

static const version *older_at(const version_store *store, const key_record *record, uint64_t index) {
    return list_read(&store->shape, &record->older, index);
}

static inline uint64_t older_up_to(const version_store *store, const key_record *record, int64_t time_us) {
    uint64_t count = record->older.count;
    if (count == 0 || older_at(store, record, count - 1)->time_us <= time_us)
        return count;
    return list_count_up_to(&store->shape, &record->older, time_us);
}

static inline void prefetch_older(const version_store *store, const key_record *record) {
    const state_list *older = &record->older;
    if (older->height == 0 && older->count > 0) {
        const char *end = heap_address(store->keys.heap, older->root) + older->count * store->shape.item_size;
        __builtin_prefetch(end - store->shape.item_size);
        __builtin_prefetch(end + 7);
    }
}

static void forget_oldest(const version_store *store, key_record *record, uint64_t count) {
    size_t pins = heap_pins(store->keys.heap);
    for (uint64_t i = 0; i < count; i++) {
        row_release(store->keys.heap, &store->row, row_of(older_at(store, record, i)));
        heap_unpin(store->keys.heap, pins);
    }
    list_erase(&store->shape, &record->older, 0, count);
}

static void forget_replaced(const version_store *store, key_record *record, int64_t forget_us) {
    if (older_at(store, record, 1)->time_us <= forget_us)
        forget_oldest(store, record, older_up_to(store, record, forget_us) - 1);
}

static bool is_deleted_by(const key_record *record, int64_t time_us) {
    return record->latest.is_delete && record->latest.time_us <= time_us;
}

static void forget_all(const version_store *store, key_record *record) {
    forget_oldest(store, record, record->older.count);
    row_release(store->keys.heap, &store->row, row_of(&record->latest));
    record->latest.is_present = false;
}

static void watch_deletion(const version_store *store, key_record *record, state_ref entry) {
    if (record->latest.is_delete && !record->latest.has_timer) {
        timers_add(&store->deletions, &(deletion){record->latest.time_us, entry}, 1);
        record->latest.has_timer = true;
    }
}

/* Where the version of this time goes. One that is there already has been released. */
static version *make_room(const version_store *store, key_record *record, int64_t time_us) {
    version *slot = &record->latest;
    if (!slot->is_present)
        return slot;
    if (time_us > slot->time_us) {
        copy_words(list_insert(&store->shape, &record->older, record->older.count), slot, store->shape.item_size);
        return slot;
    }
    if (time_us < slot->time_us) {
        uint64_t earlier = older_up_to(store, record, time_us);
        if (earlier == 0 || older_at(store, record, earlier - 1)->time_us != time_us)
            return list_insert(&store->shape, &record->older, earlier);
        slot = list_write(&store->shape, &record->older, earlier - 1);
    }
    row_release(store->keys.heap, &store->row, row_of(slot));
    return slot;
}

void versions_apply(const version_store *store, const version_changes *changes, int64_t forget_us,
                    silt_arena *scratch) {
    state_heap *heap = store->keys.heap;
    size_t item_size = store->shape.item_size;
    state_ref *entries = ARENA_ARRAY(scratch, state_ref, changes->count);
    char *items = arena_alloc(scratch, item_size * changes->count);
    table_upsert(&store->keys, changes->keys, changes->count, scratch, entries);
    for (size_t i = 0; i < changes->count; i++)
        prefetch_older(store, record_at(store, entries[i]));
    rows_encode(&store->row, changes->values, changes->count, items + ROW_OFFSET, item_size);

    for (size_t i = 0; i < changes->count; i++) {
        version *item = (version *)(items + i * item_size);
        item->time_us = changes->times_us[i];
        item->is_present = true;
        item->is_delete = changes->kinds && changes->kinds[i] == ROW_DELETE;
        row_keep(heap, &store->row, (char *)row_of(item));

        key_record *record = heap_write(heap, entries[i], store->keys.record_size);
        if (UNLIKELY(is_deleted_by(record, forget_us)))
            forget_all(store, record);
        item->has_timer = record->latest.has_timer;
        copy_words(make_room(store, record, item->time_us), item, item_size);
        watch_deletion(store, record, entries[i]);
        /* Looking at the oldest versions costs a cache miss, so it is done for every eighth. */
        if (record->older.count % 8 == 7)
            forget_replaced(store, record, forget_us);
    }
}

void versions_find(const version_store *store, const silt_column *keys, const int64_t *times_us, size_t count,
                   silt_arena *scratch, state_ref *entries, const char **rows) {
    table_find(&store->keys, keys, count, scratch, entries);
    uint32_t *wants_older = ARENA_ARRAY(scratch, uint32_t, count);
    size_t older_count = 0;
    for (size_t i = 0; i < count; i++) {
        rows[i] = NULL;
        if (!entries[i])
            continue;
        const version *latest = &record_at(store, entries[i])->latest;
        rows[i] = latest->is_delete ? NULL : row_of(latest);
        wants_older[older_count] = (uint32_t)i;
        older_count += times_us[i] < latest->time_us;
    }
    for (size_t k = 0; k < older_count; k++)
        prefetch_older(store, record_at(store, entries[wants_older[k]]));
    for (size_t k = 0; k < older_count; k++) {
        size_t i = wants_older[k];
        const key_record *record = record_at(store, entries[i]);
        uint64_t earlier = older_up_to(store, record, times_us[i]);
        const version *found = earlier > 0 ? older_at(store, record, earlier - 1) : NULL;
        rows[i] = found && !found->is_delete ? row_of(found) : NULL;
    }
}

int64_t versions_next_time(const version_store *store, state_ref entry, int64_t time_us) {
    const key_record *record = entry ? record_at(store, entry) : NULL;
    if (!record || record->latest.time_us <= time_us)
        return INT64_MAX;
    const uint64_t earlier = older_up_to(store, record, time_us);
    return earlier < record->older.count ? older_at(store, record, earlier)->time_us : record->latest.time_us;
}

bool versions_are_same(const version_store *store, const char *a, const char *b) {
    return a && b ? row_equal(store->keys.heap, &store->row, a, b) : a == b;
}

bool versions_reach_back(const version_store *store, state_ref entry, int64_t time_us, int64_t forget_us) {
    if (!entry)
        return false;
    const key_record *record = record_at(store, entry);
    const version *last = &record->latest;
    if (last->time_us > forget_us) {
        uint64_t earlier = older_up_to(store, record, forget_us);
        last = earlier > 0 ? older_at(store, record, earlier - 1) : NULL;
    }
    return last && !last->is_delete && last->time_us <= time_us;
}

bool versions_forget_deleted(const version_store *store, int64_t forget_us, size_t most, silt_arena *scratch) {
    const char **due = ARENA_ARRAY(scratch, const char *, most);
    size_t count = timers_take(&store->deletions, forget_us, due, most);
    for (size_t i = 0; i < count; i++) {
        state_ref entry = ((const deletion *)due[i])->entry;
        key_record *record = heap_write(store->keys.heap, entry, store->keys.record_size);
        record->latest.has_timer = false;
        if (is_deleted_by(record, forget_us)) {
            forget_all(store, record);
            table_remove(&store->keys, entry);
        } else {
            watch_deletion(store, record, entry);
        }
    }
    return count > 0;
}
