#include "session/job/ending.h"

#include "session/job/record.h"

#include <fcntl.h>
#include <unistd.h>

/* NULL for a temporary store. */
static const char *note_path(silt_store *store, silt_arena *arena) {
    const char *scratch = kv_scratch_folder(store_kv(store));
    return scratch ? arena_printf(arena, "%.*s/ended-script", (int)(strrchr(scratch, '/') - scratch), scratch) : NULL;
}

void ending_close_store(silt_store **handle, uint64_t script) {
    SCOPED(arena_free) silt_arena arena = {0};
    const char *path = script ? note_path(*handle, &arena) : NULL;
    store_close(handle);
    int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (file < 0)
        return;
    (void)!write(file, &script, sizeof script); /* Without it, the next run says what it does not repeat. */
    close(file);
}

static bool forget_script(store_txn *txn, uint64_t script, silt_arena *arena, silt_error *err) {
    job_entries records;
    TRY(job_entries_read(txn, arena, &records, err));
    for (size_t i = 0; i < records.count; i++) {
        if (records.items[i].script != script || records.items[i].state != JOB_FINISHED)
            continue;
        records.items[i].script = 0;
        TRY(job_entry_write(txn, &records.items[i], err));
    }
    return store_enter(txn, INT64_MIN, &(store_stamp){0}, err) && store_commit(txn, err);
}

void ending_apply(silt_store *store) {
    SCOPED(arena_free) silt_arena arena = {0};
    const char *path = note_path(store, &arena);
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    uint64_t script = 0;
    bool is_whole = read(file, &script, sizeof script) == sizeof script;
    close(file);
    SCOPED(store_end) store_txn *txn = store_begin(store, &(store_txn_options){.user = "silt"});
    silt_error ignored;
    if (!is_whole || forget_script(txn, script, &arena, &ignored))
        unlink(path);
}
