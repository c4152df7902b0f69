#include "kv/room.h"
#include "kv/state.h"

enum { MOST_UNFLUSHED_BYTES = 32 << 20, MOST_IDLE_BATCH_BYTES = 4 << 20, ROOM_TO_OPEN_BYTES = 256 << 10 };

static silt_kv *kv_new(void) {
    silt_kv *kv = memory_new(sizeof *kv);
    kv->folder = NO_FOLDER;
    kv->upkeep = kv->reopening = kv->writing = kv->reclaimer.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    kv->reclaimer.wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    kv->use = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    return kv;
}

static bool open_folder(silt_kv *kv, const char *path, folder_use use, silt_error *err) {
    TRY(rocks_load(err));
    TRY(folder_open(&kv->folder, path, use, err));
    TRY(folder_read_tally(&kv->folder, &kv->durable, err));
    bool is_new = kv->folder.is_new;
    TRY(instance_open(&kv->instance, &kv->folder, is_new ? INSTANCE_CREATE : INSTANCE_READ, &kv->durable, &kv->tally,
                      err));
    return !is_new || folder_publish(&kv->folder, err);
}

static bool open_as(const char *folder, folder_use use, silt_kv **out, silt_error *err) {
    silt_kv *kv = kv_new();
    kv->is_temporary = !folder;
    if (folder && !open_folder(kv, folder, use, err)) {
        kv_close(&kv);
        return false;
    }
    *out = kv;
    return true;
}

bool kv_open(const char *folder, silt_kv **out, silt_error *err) {
    return open_as(folder, FOLDER_EXISTING_OR_NEW, out, err);
}

bool kv_open_existing(const char *folder, silt_kv **out, silt_error *err) {
    return open_as(folder, FOLDER_EXISTING, out, err);
}

void kv_close(silt_kv **handle) {
    silt_kv *kv = *handle;
    if (!kv)
        return;
    reclaim_finish(kv);
    instance_close(&kv->instance);
    folder_close(&kv->folder);
    for (int space = 0; space < KV_SPACE_COUNT; space++)
        buffer_free(&kv->unflushed[space]);
    free(kv);
    *handle = NULL;
}

bool kv_is_temporary(const silt_kv *kv) {
    return kv->is_temporary;
}

const char *kv_scratch_folder(const silt_kv *kv) {
    return kv->is_temporary ? NULL : kv->folder.scratch;
}

/* Opening again */

static bool create_temporary(silt_kv *kv, silt_error *err) {
    if (folder_open_temporary(&kv->folder, err) &&
        instance_open(&kv->instance, &kv->folder, INSTANCE_CREATE, &(write_tally){0}, &kv->tally, err))
        return true;
    instance_close(&kv->instance);
    folder_close(&kv->folder);
    return false;
}

static bool fail_in_doubt(const silt_kv *kv, silt_error *err) {
    error_set(err, SILT_IO, NO_SPAN, "a write to data folder \"%s\" failed, but may be on the disk", kv->folder.path);
    return silt_hint(err, "Check the disk, and start Silt again.");
}

static bool reopen_as(silt_kv *kv, instance_mode mode, silt_error *err) {
    write_tally found;
    instance_close(&kv->instance);
    if (instance_open(&kv->instance, &kv->folder, mode, &kv->tally, &found, err) &&
        (mode == INSTANCE_READ || instance_write(&kv->instance, kv->unflushed, KV_UNLOGGED, err))) {
        kv->is_in_doubt = memcmp(found.writes, kv->tally.writes, sizeof found.writes) != 0;
        return true;
    }
    instance_close(&kv->instance);
    return false;
}

static uint64_t room_to_reopen(const silt_kv *kv) {
    uint64_t bytes = ROOM_TO_OPEN_BYTES;
    for (kv_space space = KV_META; kv->instance.db && !kv->is_temporary && space <= KV_LOG; space++)
        bytes += instance_measure(&kv->instance, space, "rocksdb.cur-size-all-mem-tables");
    return bytes;
}

uint64_t kv_room_to_reopen(silt_kv *kv) {
    pthread_rwlock_rdlock(&kv->use);
    uint64_t bytes = room_to_reopen(kv);
    pthread_rwlock_unlock(&kv->use);
    return bytes;
}

static bool make_writable(silt_kv *kv, silt_error *err) {
    if (kv->is_in_doubt)
        return fail_in_doubt(kv, err);
    if (kv->instance.is_writable && !kv->has_failed)
        return true;
    if (!kv->folder.path)
        return create_temporary(kv, err);
    /* Opening turns the log into files. While they would not fit, it is better not to close. */
    TRY(folder_check_room(&kv->folder, room_to_reopen(kv), err));
    if (!reopen_as(kv, INSTANCE_WRITE, err)) {
        silt_error ignored;
        reopen_as(kv, INSTANCE_READ, &ignored);
        return false;
    }
    kv->has_failed = kv->is_in_doubt;
    return !kv->is_in_doubt || fail_in_doubt(kv, err);
}

bool kv_enter_to_write(silt_kv *kv, silt_error *err) {
    for (;;) {
        pthread_rwlock_rdlock(&kv->use);
        if (kv->instance.is_writable && !kv->has_failed)
            return true;
        kv_leave(kv);
        pthread_mutex_lock(&kv->reopening);
        pthread_rwlock_wrlock(&kv->use);
        bool is_writable = make_writable(kv, err);
        kv_leave(kv);
        pthread_mutex_unlock(&kv->reopening);
        TRY(is_writable);
    }
}

void kv_leave(silt_kv *kv) {
    pthread_rwlock_unlock(&kv->use);
}

/* Reading */

static bool fail_closed(const silt_kv *kv, silt_error *err) {
    return silt_fail(err, SILT_IO, NO_SPAN, "cannot read data folder \"%s\" until it can be written again",
                     kv->folder.path);
}

static bool get_entered(silt_kv *kv, kv_space space, stored_key key, silt_buffer *out, bool *is_found,
                        silt_error *err) {
    kv_change change;
    *is_found = false;
    if (!kv->instance.is_writable && changes_find(&kv->unflushed[space], key, &change)) {
        *is_found = change.kind == CHANGE_PUT;
        buffer_append(out, change.value, *is_found ? change.length : 0);
        return true;
    }
    if (!kv->instance.db)
        return !kv->folder.path || fail_closed(kv, err);
    return instance_get(&kv->instance, space, key.bytes, sizeof key, out, is_found, err);
}

bool kv_get(silt_kv *kv, kv_space space, kv_key key, silt_buffer *out, bool *is_found, silt_error *err) {
    pthread_rwlock_rdlock(&kv->use);
    bool is_read = get_entered(kv, space, key_encode(key), out, is_found, err);
    kv_leave(kv);
    return is_read;
}

static bool read_page_entered(silt_kv *kv, kv_space space, stored_key *first, stored_key end, silt_buffer *page,
                              silt_error *err) {
    if (!kv->folder.path) {
        *first = end;
        return true;
    }
    if (!kv->instance.db || (!kv->instance.is_writable && kv->unflushed[space].length))
        return fail_closed(kv, err);
    return instance_read_page(&kv->instance, space, first, end, page, err);
}

/* By pages, so that the visitor runs under no lock and may write. */
bool kv_scan(silt_kv *kv, kv_space space, kv_key first, kv_key end, kv_visitor visit, void *context, silt_error *err) {
    SCOPED(buffer_free) silt_buffer page = {0};
    stored_key last = key_encode(end);
    for (stored_key next = key_encode(first); memcmp(&next, &last, sizeof next) < 0; page.length = 0) {
        pthread_rwlock_rdlock(&kv->use);
        bool is_read = read_page_entered(kv, space, &next, last, &page, err);
        kv_leave(kv);
        TRY(is_read);
        kv_change put;
        for (size_t offset = 0; changes_next(&page, &offset, &put);)
            TRY(visit(context, key_decode(put.key.bytes), put.value, put.length, err));
    }
    return true;
}

/* Writing */

/* What it counts is durable, and so has succeeded whatever becomes of this. */
static void save_tally(silt_kv *kv) {
    silt_error ignored;
    bool is_saved = folder_write_tally(&kv->folder, &kv->durable, &ignored);
    (void)is_saved;
}

static bool write_locked(silt_kv *kv, const kv_batch *batch, kv_durability durability, silt_error *err) {
    /* RocksDB may have cleared the error by itself, but would then write to a log that it has given up. */
    if (kv->has_failed)
        return silt_fail(err, SILT_IO, NO_SPAN, "cannot write to data folder \"%s\": another write has just failed",
                         kv->folder.path);
    if (!instance_write(&kv->instance, batch->changes, durability, err)) {
        kv->has_failed = true;
        return false;
    }
    for (int space = 0; space < KV_SPACE_COUNT; space++) {
        const silt_buffer *changes = &batch->changes[space];
        kv->tally.writes[space] += changes->length && durability != KV_UNLOGGED;
        if (changes->length && (durability == KV_UNLOGGED || kv->unflushed[space].length))
            buffer_append(&kv->unflushed[space], changes->data, changes->length);
    }
    if (durability == KV_SYNCED) {
        kv->durable = kv->tally;
        save_tally(kv);
    }
    return true;
}

static bool write_entered(silt_kv *kv, const kv_batch *batch, kv_durability durability, silt_error *err) {
    pthread_mutex_lock(&kv->writing);
    for (int space = 0; space < KV_SPACE_COUNT; space++) {
        if (batch->changes[space].length && kv->unflushed[space].length >= MOST_UNFLUSHED_BYTES) {
            pthread_mutex_unlock(&kv->writing);
            TRY(kv_flush_entered(kv, space, err));
            pthread_mutex_lock(&kv->writing);
        }
    }
    bool is_written = write_locked(kv, batch, durability, err);
    pthread_mutex_unlock(&kv->writing);
    return is_written;
}

bool kv_write(silt_kv *kv, kv_batch *batch, kv_durability durability, silt_error *err) {
    bool is_written = kv_enter_to_write(kv, err);
    if (is_written) {
        is_written = write_entered(kv, batch, kv->is_temporary ? KV_UNLOGGED : durability, err);
        kv_leave(kv);
    }
    if (is_written && batch->has_deletes)
        reclaim_later(kv);
    batch->has_deletes = false;
    for (int space = 0; space < KV_SPACE_COUNT; space++) {
        batch->changes[space].length = 0;
        if (batch->changes[space].capacity > MOST_IDLE_BATCH_BYTES)
            buffer_free(&batch->changes[space]);
    }
    return is_written;
}

bool kv_flush_entered(silt_kv *kv, kv_space space, silt_error *err) {
    silt_buffer *unflushed = &kv->unflushed[space];
    pthread_mutex_lock(&kv->writing);
    uint64_t end = kv->flushed_bytes[space] + unflushed->length;
    uint64_t count = kv->tally.flushes[space] + 1;
    bool has_unlogged = unflushed->length > 0;
    bool is_counted = !has_unlogged || instance_count_flush(&kv->instance, space, count, err);
    pthread_mutex_unlock(&kv->writing);
    if (!is_counted || !instance_flush(&kv->instance, space, err)) {
        kv->has_failed = true;
        return false;
    }
    pthread_mutex_lock(&kv->writing);
    if (has_unlogged && count > kv->tally.flushes[space]) {
        kv->durable.flushes[space] = kv->tally.flushes[space] = count;
        save_tally(kv);
    }
    if (end > kv->flushed_bytes[space]) {
        size_t flushed = end - kv->flushed_bytes[space];
        kv->flushed_bytes[space] = end;
        unflushed->length -= flushed;
        memmove(unflushed->data, unflushed->data + flushed, unflushed->length);
        if (!unflushed->length)
            buffer_free(unflushed);
    }
    pthread_mutex_unlock(&kv->writing);
    return true;
}

bool kv_flush(silt_kv *kv, kv_space space, silt_error *err) {
    pthread_rwlock_rdlock(&kv->use);
    bool is_needed = !kv->is_temporary && (kv->instance.is_writable || kv->unflushed[space].length);
    kv_leave(kv);
    if (!is_needed)
        return true;
    TRY(kv_enter_to_write(kv, err));
    bool is_flushed = kv_flush_entered(kv, space, err);
    kv_leave(kv);
    return is_flushed;
}
