/* A backup is a data folder that shares no file with the original, and that was read through before it was published.
 */
#include "kv/state.h"

bool kv_verify(silt_kv *kv, silt_error *err) {
    pthread_rwlock_rdlock(&kv->use);
    bool is_sound = !kv->instance.db || instance_verify(&kv->instance, err);
    kv_leave(kv);
    return is_sound;
}

/* Links the files into `path`. Writes wait, or the log could name chunks that were flushed after the files were listed.
 */
static bool take_checkpoint(silt_kv *kv, const char *path, write_tally *tally, silt_error *err) {
    TRY(kv_enter_to_write(kv, err));
    pthread_mutex_lock(&kv->writing);
    *tally = kv->tally;
    char *status = NULL;
    rocksdb_checkpoint_t *checkpoint = rocks.checkpoint_object_create(kv->instance.db, &status);
    if (checkpoint) {
        const uint64_t never_flush = UINT64_MAX;
        rocks.checkpoint_create(checkpoint, path, never_flush, &status);
        rocks.checkpoint_object_destroy(checkpoint);
    }
    pthread_mutex_unlock(&kv->writing);
    kv_leave(kv);
    return rocks_check(status, "back up", kv->folder.path, err);
}

static bool copy_files(silt_kv *kv, data_folder *copy, write_tally *tally, silt_error *err) {
    pthread_mutex_lock(&kv->reopening);
    bool is_still = !kv->instance.is_writable;
    if (is_still)
        *tally = kv->tally;
    bool is_copied = is_still && folder_copy_database(copy, kv->folder.database, err);
    pthread_mutex_unlock(&kv->reopening);
    if (is_still)
        return is_copied;
    const char *checkpoint = arena_printf(&copy->arena, "%s/backup", kv->folder.scratch);
    is_copied = take_checkpoint(kv, checkpoint, tally, err) && folder_copy_database(copy, checkpoint, err);
    folder_remove_tree(checkpoint);
    return is_copied;
}

static bool verify_copy(const silt_kv *kv, const data_folder *copy, const write_tally *tally, silt_error *err) {
    SCOPED(instance_close) kv_instance instance = {0};
    data_folder named_as_original = {.path = kv->folder.path, .database = copy->database};
    write_tally found;
    return instance_open(&instance, &named_as_original, INSTANCE_READ, tally, &found, err) &&
           instance_verify(&instance, err);
}

bool kv_backup(silt_kv *kv, const char *target, silt_error *err) {
    if (kv->is_temporary)
        return silt_fail(err, SILT_BAD_PARAMETER, NO_SPAN, "there is no data folder to back up");
    SCOPED(folder_close) data_folder copy = NO_FOLDER;
    TRY(folder_open(&copy, target, FOLDER_COPY, err));
    size_t length = strlen(kv->folder.path);
    if (strncmp(copy.path, kv->folder.path, length) == 0 && copy.path[length] == '/')
        return silt_fail(err, SILT_BAD_PARAMETER, NO_SPAN, "\"%s\" is inside the folder that is to be copied", target);
    write_tally tally;
    pthread_mutex_lock(&kv->upkeep);
    bool is_copied = copy_files(kv, &copy, &tally, err);
    pthread_mutex_unlock(&kv->upkeep);
    return is_copied && verify_copy(kv, &copy, &tally, err) && folder_write_tally(&copy, &tally, err) &&
           folder_publish(&copy, err);
}

bool kv_restore(const char *backup, const char *folder, silt_error *err) {
    SCOPED(kv_close) silt_kv *kv = NULL;
    return kv_open_existing(backup, &kv, err) && kv_backup(kv, folder, err);
}
