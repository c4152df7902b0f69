/* An open archive: its heaps, and the rounds in which they are saved. */
#include "state/archive_parts.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MOST_LOGGED_BYTES = 2 << 20, /* A round with more writes its chunks beforehand, and not through the log. */
    MOST_HELD_BYTES = 128 << 20,
    BATCH_BYTES = 1 << 20,
    MOST_IDLE_BYTES = 64 << 10,
};

typedef struct {
    saved_heap saved;
    uint64_t keeper; /* That of the heap whose changes it follows. 0 until one is loaded or saved. */
} archive_slot;

struct state_archive {
    silt_store *store;
    silt_kv *kv;
    uint64_t owner, failed_commits;
    bool copies_pages;
    atomic_size_t held_bytes; /* Of staged chunks. */
    silt_buffer scratch;

    pthread_mutex_t lock; /* For what follows, while heaps are loaded and saved. */
    archive_head head;
    VECTOR(archive_slot *) slots;
    VECTOR(uint64_t) dead_heaps;
    bool has_written, must_flush; /* Chunks of this round, ahead of its commit. */
};

static atomic_uint_fast64_t last_keeper;

static archive_slot *add_slot(state_archive *self, heap_entry entry) {
    archive_slot *slot = memory_new(sizeof *slot);
    slot->saved = saved_heap_of(self->kv, self->owner, entry);
    VECTOR_PUSH(&self->slots, slot);
    return slot;
}

static void free_slot(archive_slot *slot) {
    saved_heap_clear(&slot->saved);
    free(slot);
}

static archive_slot *find_slot(const state_archive *self, uint64_t fingerprint) {
    for (size_t i = 0; i < self->slots.count; i++) {
        if (self->slots.items[i]->saved.entry.fingerprint == fingerprint)
            return self->slots.items[i];
    }
    return NULL;
}

static bool read_archive(state_archive *self, store_txn *txn, silt_error *err) {
    archive_head *head = &self->head;
    kv_key first = heap_key(self->owner, 0, 0);
    bool is_dropped = store_detach_deletion(txn, KV_CHUNKS, first);
    bool is_read = head_read(self->kv, self->owner, head, err);
    TRY(is_read || is_dropped);
    if (is_dropped) {
        /* The drop must spare the chunks that are written ahead of it. */
        store_attach_deletion(txn, KV_CHUNKS, first, heap_key(self->owner, head->last_heap + 1, 0));
        head->has_record = false;
    }
    TRY(archive_sweep_owner(self->kv, self->owner, head, err));
    for (size_t i = 0; !is_dropped && i < head->heaps.count; i++) {
        if (head->layout == STATE_LAYOUT_VERSION)
            add_slot(self, head->heaps.items[i]);
        else
            VECTOR_PUSH(&self->dead_heaps, head->heaps.items[i].id);
    }
    head->layout = STATE_LAYOUT_VERSION;
    return true;
}

bool archive_open(store_txn *txn, uint64_t owner, archive_use use, state_archive **out, silt_error *err) {
    state_archive *self = memory_new(sizeof *self);
    self->store = store_of(txn);
    self->kv = store_kv(self->store);
    self->owner = owner;
    self->copies_pages = use == ARCHIVE_SMALL_COMMITS;
    pthread_mutex_init(&self->lock, NULL);
    archive_note_open(self->store, owner, true);
    store_await_commits(self->store);
    self->failed_commits = store_failed_commits(self->store);
    if (!kv_is_temporary(self->kv) && !read_archive(self, txn, err))
        archive_close(&self);
    *out = self;
    return self != NULL;
}

void archive_close(state_archive **handle) {
    state_archive *self = *handle;
    if (!self)
        return;
    *handle = NULL;
    archive_note_open(self->store, self->owner, false);
    for (size_t i = 0; i < self->slots.count; i++)
        free_slot(self->slots.items[i]);
    free(self->slots.items);
    free(self->dead_heaps.items);
    head_free(&self->head);
    buffer_free(&self->scratch);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

bool archive_is_current(const state_archive *archive, const store_txn *txn) {
    return archive->failed_commits == store_failed_commits(store_of(txn));
}

const void *archive_record(const state_archive *archive, size_t *length) {
    *length = archive->head.has_record ? archive->head.record.length : 0;
    return archive->head.has_record ? archive->head.record.data : NULL;
}

bool archive_has(const state_archive *archive, uint64_t fingerprint) {
    pthread_mutex_t *lock = (pthread_mutex_t *)&archive->lock;
    pthread_mutex_lock(lock);
    bool is_found = find_slot(archive, fingerprint) != NULL;
    pthread_mutex_unlock(lock);
    return is_found;
}

bool archive_load(state_archive *self, uint64_t fingerprint, state_heap *heap, silt_error *err) {
    pthread_mutex_lock(&self->lock);
    archive_slot *slot = find_slot(self, fingerprint);
    pthread_mutex_unlock(&self->lock);
    if (!slot)
        return true;
    TRY(heap_restore(heap, (page_origin){&slot->saved, saved_heap_read}, self->copies_pages, err));
    heap->keeper = slot->keeper = ++last_keeper;
    return true;
}

/* The note comes first, so no chunk is on the disk without it. The round's commit deletes it. */
static bool note_writing(state_archive *self, kv_batch *batch, silt_error *err) {
    pthread_mutex_lock(&self->lock);
    bool is_noted = self->has_written;
    if (!is_noted) {
        kv_put(batch, KV_CHUNKS, (kv_key){{ARCHIVE_LIST, self->owner, self->head.last_round + 1}}, "\1", 1);
        is_noted = kv_write(self->kv, batch, KV_UNLOGGED, err);
    }
    self->has_written = self->must_flush = true;
    pthread_mutex_unlock(&self->lock);
    return is_noted;
}

static bool write_chunks(state_archive *self, staged_writes *chunks, silt_error *err) {
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(self->kv);
    TRY(note_writing(self, batch, err));
    size_t written_bytes = 0;
    for (size_t i = 0; i < chunks->writes.count; i++) {
        const staged_write *chunk = &chunks->writes.items[i];
        kv_put(batch, KV_CHUNKS, chunk->key, chunks->bytes.data + chunk->start, chunk->length);
        if (chunk->start + chunk->length - written_bytes < BATCH_BYTES && i + 1 < chunks->writes.count)
            continue;
        TRY(kv_write(self->kv, batch, KV_UNLOGGED, err));
        written_bytes = chunk->start + chunk->length;
    }
    self->held_bytes -= chunks->bytes.length;
    chunks->writes.count = chunks->bytes.length = 0;
    return true;
}

/* Makes the slot that of a heap that it knows nothing of. */
static bool adopt(state_archive *self, archive_slot *slot, state_heap *heap, silt_error *err) {
    TRY(heap_track(heap, self->copies_pages, err));
    pthread_mutex_lock(&self->lock);
    if (slot->saved.entry.id)
        VECTOR_PUSH(&self->dead_heaps, slot->saved.entry.id);
    saved_heap_clear(&slot->saved);
    slot->saved.entry.id = ++self->head.last_heap;
    pthread_mutex_unlock(&self->lock);
    heap->keeper = slot->keeper = ++last_keeper;
    return true;
}

static bool stage_changes(state_archive *self, saved_heap *saved, state_heap *heap, silt_error *err) {
    SCOPED(page_changes_free) page_changes changes = {0};
    heap_take_changes(heap, &changes);
    size_t first = 0;
    for (uint64_t segment = 0;; segment++) {
        uint64_t next_changed = first < changes.count ? changes.items[first].page / SEGMENT_PAGES : UINT64_MAX;
        segment = MIN(next_changed, MAX(segment, saved->entry.segment_count));
        if (segment >= heap->segment_count)
            return true;
        size_t end = first, held_bytes = saved->chunks.bytes.length;
        while (end < changes.count && changes.items[end].page / SEGMENT_PAGES == segment)
            end++;
        const page_change *own = end > first ? &changes.items[first] : NULL;
        TRY(saved_heap_stage(saved, heap, segment, own, end - first, self->head.last_round + 1, err));
        first = end;
        self->held_bytes += saved->chunks.bytes.length - held_bytes;
        if (self->held_bytes > MOST_HELD_BYTES)
            TRY(write_chunks(self, &saved->chunks, err));
    }
}

bool archive_save(state_archive *self, uint64_t fingerprint, state_heap *heap, silt_error *err) {
    if (kv_is_temporary(self->kv))
        return true;
    pthread_mutex_lock(&self->lock);
    archive_slot *slot = find_slot(self, fingerprint);
    if (!slot)
        slot = add_slot(self, (heap_entry){.fingerprint = fingerprint});
    pthread_mutex_unlock(&self->lock);
    TRY(heap_rest(heap, err));
    TRY((heap->keeper && heap->keeper == slot->keeper) || adopt(self, slot, heap, err));
    TRY(stage_changes(self, &slot->saved, heap, err));
    return self->copies_pages || heap_finish_restore(heap, err);
}

bool archive_flush(state_archive *self, silt_error *err) {
    if (self->held_bytes > MOST_LOGGED_BYTES || self->must_flush) {
        for (size_t i = 0; i < self->slots.count; i++) {
            staged_writes *chunks = &self->slots.items[i]->saved.chunks;
            TRY(!chunks->writes.count || write_chunks(self, chunks, err));
            staged_free(chunks);
        }
        TRY(kv_flush(self->kv, KV_CHUNKS, err));
    }
    self->must_flush = false;
    return true;
}

static void attach_writes(store_txn *txn, staged_writes *staged) {
    for (size_t i = 0; i < staged->writes.count; i++) {
        const staged_write *write = &staged->writes.items[i];
        const char *value = write->length ? staged->bytes.data + write->start : NULL;
        store_attach_in(txn, write->space, write->key, value, write->length);
    }
    staged->writes.count = staged->bytes.length = 0;
    if (staged->bytes.capacity > MOST_IDLE_BYTES)
        staged_free(staged);
}

static void attach_heaps(state_archive *self, store_txn *txn) {
    size_t count = self->slots.count;
    self->slots.count = self->head.heaps.count = 0;
    for (size_t i = 0; i < count; i++) {
        archive_slot *slot = self->slots.items[i];
        if (!slot->keeper) {
            VECTOR_PUSH(&self->dead_heaps, slot->saved.entry.id);
            free_slot(slot);
            continue;
        }
        self->slots.items[self->slots.count++] = slot;
        VECTOR_PUSH(&self->head.heaps, slot->saved.entry);
        attach_writes(txn, &slot->saved.chunks);
        attach_writes(txn, &slot->saved.records);
    }
    for (size_t i = 0; i < self->dead_heaps.count; i++) {
        uint64_t id = self->dead_heaps.items[i];
        store_attach_deletion(txn, KV_META, heap_key(self->owner, id, 0), heap_key(self->owner, id + 1, 0));
        store_attach_deletion(txn, KV_CHUNKS, heap_key(self->owner, id, 0), heap_key(self->owner, id + 1, 0));
    }
    self->dead_heaps.count = 0;
}

bool archive_attach(state_archive *self, store_txn *txn, const void *record, size_t length, silt_error *err) {
    if (kv_is_temporary(self->kv))
        return true;
    TRY(archive_flush(self, err));
    attach_heaps(self, txn);
    self->head.last_round++;
    if (self->has_written)
        store_attach_in(txn, KV_CHUNKS, (kv_key){{ARCHIVE_LIST, self->owner, self->head.last_round}}, NULL, 0);
    self->has_written = false;
    self->held_bytes = self->scratch.length = 0;
    head_put(&self->scratch, &self->head, record, length);
    store_attach(txn, list_key(self->owner), self->scratch.data, self->scratch.length);
    return true;
}

void archive_drop(store_txn *txn, uint64_t owner) {
    if (kv_is_temporary(store_kv(store_of(txn))))
        return;
    store_attach(txn, list_key(owner), NULL, 0);
    store_attach_deletion(txn, KV_META, heap_key(owner, 0, 0), heap_key(owner + 1, 0, 0));
    store_attach_deletion(txn, KV_CHUNKS, heap_key(owner, 0, 0), heap_key(owner + 1, 0, 0));
}
