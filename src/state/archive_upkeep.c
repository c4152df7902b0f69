/* Sweeping away the rounds that never committed, and verifying those that did. */
#include "state/archive_parts.h"

#include <pthread.h>

typedef struct {
    const silt_store *store;
    uint64_t owner;
} open_archive;

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(open_archive) open_archives;

static open_archive *find_open(const silt_store *store, uint64_t owner) {
    for (size_t i = 0; i < open_archives.count; i++) {
        if (open_archives.items[i].store == store && open_archives.items[i].owner == owner)
            return &open_archives.items[i];
    }
    return NULL;
}

void archive_note_open(const silt_store *store, uint64_t owner, bool is_open) {
    pthread_mutex_lock(&open_lock);
    if (is_open) {
        VECTOR_PUSH(&open_archives, (open_archive){store, owner});
    } else {
        open_archive *closed = find_open(store, owner);
        *closed = open_archives.items[--open_archives.count];
    }
    pthread_mutex_unlock(&open_lock);
}

static bool note_found(void *is_found, kv_key key, const char *value, size_t length, silt_error *err) {
    (void)key;
    (void)value;
    (void)length;
    (void)err;
    *(bool *)is_found = true;
    return true;
}

bool archive_sweep_owner(silt_kv *kv, uint64_t owner, const archive_head *head, silt_error *err) {
    bool is_due = false;
    TRY(kv_scan(kv, KV_CHUNKS, list_key(owner), list_key(owner + 1), note_found, &is_due, err));
    if (!is_due)
        return true;
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
    uint64_t first_item = (head->last_round + 1) << GROUP_NUMBER_BITS;
    for (size_t i = 0; i < head->heaps.count; i++) {
        uint64_t id = head->heaps.items[i].id;
        kv_delete_range(batch, KV_CHUNKS, heap_key(owner, id, first_item), heap_key(owner, id + 1, 0));
    }
    kv_delete_range(batch, KV_CHUNKS, heap_key(owner, head->last_heap + 1, 0), heap_key(owner + 1, 0, 0));
    kv_delete_range(batch, KV_CHUNKS, list_key(owner), list_key(owner + 1));
    /* Synced, since the same keys are about to be written again. */
    return kv_write(kv, batch, KV_SYNCED, err);
}

static bool sweep_unless_open(silt_store *store, uint64_t owner, silt_error *err) {
    if (find_open(store, owner))
        return true;
    SCOPED(head_free) archive_head head = {0};
    store_await_commits(store);
    return head_read(store_kv(store), owner, &head, err) && archive_sweep_owner(store_kv(store), owner, &head, err);
}

static bool sweep_noted(void *store, kv_key key, const char *value, size_t length, silt_error *err) {
    (void)value;
    (void)length;
    pthread_mutex_lock(&open_lock);
    bool is_swept = sweep_unless_open(store, key.parts[1], err);
    pthread_mutex_unlock(&open_lock);
    return is_swept;
}

bool archive_sweep(silt_store *store, silt_error *err) {
    return kv_scan(store_kv(store), KV_CHUNKS, list_key(0), list_key(UINT64_MAX), sweep_noted, store, err);
}

/* Goes on from *page of the *index-th heap, and leaves both where it fails. */
static bool verify_heaps(silt_kv *kv, uint64_t owner, const archive_head *head, size_t *index, uint64_t *page,
                         silt_error *err) {
    for (; *index < head->heaps.count; ++*index, *page = 0) {
        SCOPED(saved_heap_clear) saved_heap saved = saved_heap_of(kv, owner, head->heaps.items[*index]);
        for (; *page < saved.entry.segment_count * SEGMENT_PAGES; ++*page) {
            char bytes[PAGE_BYTES] = {0};
            TRY(saved_heap_read(&saved, *page, bytes, err));
        }
    }
    return true;
}

/* A commit may replace a page while it is read, so only a failure with no commit around it counts. */
static bool verify_owner(void *kv, kv_key key, const char *value, size_t length, silt_error *err) {
    (void)value;
    (void)length;
    size_t index = 0;
    uint64_t page = 0;
    for (uint64_t failed_round = UINT64_MAX;;) {
        SCOPED(head_free) archive_head head = {0};
        TRY(head_read(kv, key.parts[1], &head, err));
        TRY(head.last_round != failed_round);
        if (verify_heaps(kv, key.parts[1], &head, &index, &page, err))
            return true;
        failed_round = head.last_round;
    }
}

bool archive_verify(silt_store *store, silt_error *err) {
    silt_kv *kv = store_kv(store);
    return kv_scan(kv, KV_META, list_key(0), list_key(UINT64_MAX), verify_owner, kv, err);
}
