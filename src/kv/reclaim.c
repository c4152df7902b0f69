/* Getting deleted values off the disk. RocksDB counts a blob as garbage when a compaction drops its key, and removes a
 * file that is all garbage. Compacting the keys is cheap. Moving the live blobs out of mixed files is not. */
#include "base/clock.h"
#include "kv/state.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    REWRITE_LAST_LEVEL = 2, /* RocksDB's BottommostLevelCompaction::kForce */
    LEAST_RECLAIMED_BYTES = 1 << 20,
    MOST_GARBAGE_PERCENT = 20,
    REST_PER_WORK = 10,
    PURGE_ATTEMPTS = 3,
    REMOVAL_WAIT_MS = 200,
};

#define LIVE_BLOB_BYTES "rocksdb.live-blob-file-size"
#define GARBAGE_BYTES "rocksdb.live-blob-file-garbage-size"

/* The C interface does not tell of a failure. */
static void compact(const kv_instance *instance, kv_space space) {
    rocksdb_compactoptions_t *options = rocks.compactoptions_create();
    rocks.compactoptions_set_bottommost_level_compaction(options, REWRITE_LAST_LEVEL);
    rocks.compact_range_cf_opt(instance->db, instance->spaces[space], options, NULL, 0, NULL, 0);
    rocks.compactoptions_destroy(options);
}

static bool set_moves_blobs(const kv_instance *instance, const char *value, silt_error *err) {
    const char *name = "enable_blob_garbage_collection";
    char *status = NULL;
    rocks.set_options_cf(instance->db, instance->spaces[KV_CHUNKS], 1, &name, &value, &status);
    return rocks_check(status, "write to", instance->folder, err);
}

static bool move_blobs(const kv_instance *instance, silt_error *err) {
    bool is_set = set_moves_blobs(instance, "true", err);
    if (is_set)
        compact(instance, KV_CHUNKS);
    return set_moves_blobs(instance, "false", err) && is_set;
}

static bool flush_all(silt_kv *kv, silt_error *err) {
    for (int space = 0; space < KV_SPACE_COUNT; space++)
        TRY(kv_flush_entered(kv, space, err));
    return true;
}

static void compact_all(const kv_instance *instance) {
    for (int space = 0; space < KV_SPACE_COUNT; space++)
        compact(instance, space);
}

/* Discarding */

static bool discard(silt_kv *kv, const kv_range *ranges, size_t count, silt_error *err) {
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
    for (size_t i = 0; i < count; i++)
        kv_delete_range(batch, ranges[i].space, ranges[i].first, ranges[i].end);
    if (count == 0 || kv_write(kv, batch, KV_UNLOGGED, err))
        return true;
    pthread_mutex_lock(&kv->reclaimer.lock);
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&kv->reclaimer.overdue, ranges[i]);
    pthread_mutex_unlock(&kv->reclaimer.lock);
    return false;
}

void kv_discard(silt_kv *kv, kv_space space, kv_key first, kv_key end) {
    silt_error ignored;
    discard(kv, &(kv_range){space, first, end}, 1, &ignored);
}

/* With `upkeep`, so that no purge passes while the list is taken. */
static bool discard_overdue(silt_kv *kv, silt_error *err) {
    pthread_mutex_lock(&kv->reclaimer.lock);
    range_vector overdue = kv->reclaimer.overdue;
    kv->reclaimer.overdue = (range_vector){0};
    pthread_mutex_unlock(&kv->reclaimer.lock);
    bool is_done = discard(kv, overdue.items, overdue.count, err);
    free(overdue.items);
    return is_done;
}

/* In the background */

static bool reclaim_entered(silt_kv *kv, silt_error *err) {
    const kv_instance *instance = &kv->instance;
    uint64_t bytes = instance_measure(instance, KV_CHUNKS, LIVE_BLOB_BYTES);
    for (int space = 0; space < KV_SPACE_COUNT; space++)
        bytes += instance_measure(instance, space, "rocksdb.live-sst-files-size") +
                 instance_measure(instance, space, "rocksdb.cur-size-all-mem-tables");
    if (bytes < LEAST_RECLAIMED_BYTES)
        return true;
    TRY(flush_all(kv, err));
    compact_all(instance);
    uint64_t garbage_bytes = instance_measure(instance, KV_CHUNKS, GARBAGE_BYTES);
    uint64_t blob_bytes = instance_measure(instance, KV_CHUNKS, LIVE_BLOB_BYTES);
    if (garbage_bytes * 100 <= blob_bytes * MOST_GARBAGE_PERCENT)
        return true;
    return folder_check_room(&kv->folder, blob_bytes - garbage_bytes + LEAST_RECLAIMED_BYTES, err) &&
           move_blobs(instance, err);
}

/* A failure here is met again, and reported, by the next write. */
static void reclaim(silt_kv *kv) {
    silt_error ignored;
    pthread_mutex_lock(&kv->upkeep);
    if (discard_overdue(kv, &ignored) && kv_enter_to_write(kv, &ignored)) {
        reclaim_entered(kv, &ignored);
        kv_leave(kv);
    }
    pthread_mutex_unlock(&kv->upkeep);
}

static void rest(kv_reclaimer *reclaimer, int64_t duration_us) {
    int64_t end_us = clock_steady_us() + duration_us;
    struct timespec end = {end_us / US_PER_SECOND, end_us % US_PER_SECOND * 1000};
    while (!reclaimer->is_closing && clock_steady_us() < end_us)
        pthread_cond_clockwait(&reclaimer->wake, &reclaimer->lock, CLOCK_MONOTONIC, &end);
}

static void *run_reclaimer(void *context) {
    silt_kv *kv = context;
    kv_reclaimer *reclaimer = &kv->reclaimer;
    int64_t worked_us = 0;
    pthread_mutex_lock(&reclaimer->lock);
    while (!reclaimer->is_closing) {
        if (!reclaimer->has_work) {
            pthread_cond_wait(&reclaimer->wake, &reclaimer->lock);
            continue;
        }
        rest(reclaimer, MAX(US_PER_SECOND, worked_us * REST_PER_WORK));
        if (reclaimer->is_closing)
            break;
        reclaimer->has_work = false;
        pthread_mutex_unlock(&reclaimer->lock);
        int64_t start_us = clock_steady_us();
        reclaim(kv);
        worked_us = clock_steady_us() - start_us;
        pthread_mutex_lock(&reclaimer->lock);
    }
    pthread_mutex_unlock(&reclaimer->lock);
    return NULL;
}

void reclaim_later(silt_kv *kv) {
    kv_reclaimer *reclaimer = &kv->reclaimer;
    pthread_mutex_lock(&reclaimer->lock);
    if (!reclaimer->is_started && !reclaimer->is_closing)
        reclaimer->is_started = pthread_create(&reclaimer->thread, NULL, run_reclaimer, kv) == 0;
    if (!reclaimer->has_work)
        pthread_cond_signal(&reclaimer->wake);
    reclaimer->has_work = true;
    pthread_mutex_unlock(&reclaimer->lock);
}

void reclaim_finish(silt_kv *kv) {
    kv_reclaimer *reclaimer = &kv->reclaimer;
    pthread_mutex_lock(&reclaimer->lock);
    reclaimer->is_closing = true;
    pthread_cond_signal(&reclaimer->wake);
    pthread_mutex_unlock(&reclaimer->lock);
    if (reclaimer->is_started)
        pthread_join(reclaimer->thread, NULL);
    if (reclaimer->has_work && !kv->is_temporary)
        reclaim(kv);
    free(reclaimer->overdue.items);
}

/* Purging. It is judged by what is in the folder, not by what RocksDB says. */

typedef VECTOR(const char *) path_list;

static bool list_files(const silt_kv *kv, const char *ending, silt_arena *arena, path_list *paths, silt_error *err) {
    DIR *listing = opendir(kv->folder.database);
    if (!listing)
        return silt_fail(err, SILT_IO, NO_SPAN, "cannot list \"%s\": %m", kv->folder.database);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *dot = strrchr(entry->d_name, '.');
        struct stat facts;
        if (dot && strcmp(dot, ending) == 0 && fstatat(dirfd(listing), entry->d_name, &facts, 0) == 0 && facts.st_size)
            ARENA_PUSH(arena, paths, arena_printf(arena, "%s/%s", kv->folder.database, entry->d_name));
    }
    closedir(listing);
    return true;
}

/* A file is removed once the last read of it has ended. */
static bool are_gone(const path_list *paths) {
    int waited_ms = 0;
    for (size_t i = 0; i < paths->count; i++) {
        while (access(paths->items[i], F_OK) == 0) {
            TRY(waited_ms++ < REMOVAL_WAIT_MS);
            usleep(US_PER_MS);
        }
    }
    return true;
}

/* Whether one of the `blobs` that is in use holds garbage. The others are added to `dead`. */
static bool sort_blobs(const kv_instance *instance, const path_list *blobs, silt_arena *arena, path_list *dead) {
    char *live = rocks.property_value_cf(instance->db, instance->spaces[KV_CHUNKS], "rocksdb.sstables");
    bool has_garbage = false;
    for (size_t i = 0; i < blobs->count; i++) {
        unsigned long long number = strtoull(strrchr(blobs->items[i], '/') + 1, NULL, 10);
        const char *line = strstr(live, arena_printf(arena, "\nblob_file_number: %llu ", number));
        const char *garbage = line ? strstr(line, "garbage_blob_count: ") : NULL;
        if (!line)
            ARENA_PUSH(arena, dead, blobs->items[i]);
        else if (!garbage || strchr(garbage, ' ')[1] != '0')
            has_garbage = true;
    }
    rocks.free(live);
    return has_garbage;
}

static bool try_purge(silt_kv *kv, bool *is_purged, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    path_list old = {0};
    path_list blobs = {0};
    TRY(list_files(kv, ".log", &arena, &old, err));
    TRY(flush_all(kv, err));
    TRY(list_files(kv, ".sst", &arena, &old, err) && list_files(kv, ".blob", &arena, &blobs, err));
    compact_all(&kv->instance);
    path_list dead = {0};
    if (sort_blobs(&kv->instance, &blobs, &arena, &dead)) {
        TRY(move_blobs(&kv->instance, err));
        dead = blobs;
    }
    *is_purged = are_gone(&old) && are_gone(&dead);
    return true;
}

static bool purge(silt_kv *kv, silt_error *err) {
    pthread_rwlock_rdlock(&kv->use);
    bool is_purged = !kv->folder.path;
    kv_leave(kv);
    for (int attempt = 0; !is_purged; attempt++) {
        if (attempt == PURGE_ATTEMPTS) {
            error_set(err, SILT_IO, NO_SPAN, "cannot rewrite the files of data folder \"%s\"", kv->folder.path);
            return silt_hint(err, "See that the disk has room for a copy of them, and run silt check.");
        }
        /* Opening again clears an error that RocksDB keeps to itself, and sweeps away what it left. */
        if (attempt > 0)
            kv->has_failed = true;
        TRY(kv_enter_to_write(kv, err));
        bool is_tried = try_purge(kv, &is_purged, err);
        kv_leave(kv);
        TRY(is_tried);
    }
    return true;
}

bool kv_purge(silt_kv *kv, silt_error *err) {
    pthread_mutex_lock(&kv->upkeep);
    bool is_purged = discard_overdue(kv, err) && purge(kv, err);
    pthread_mutex_unlock(&kv->upkeep);
    return is_purged;
}
