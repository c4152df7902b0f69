#include "kv/rocks.h"

#include "kv/folder.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

rocks_library rocks;

static char load_failure[512];

static bool find_functions(void *library) {
#define PLACE(name) {"rocksdb_" #name, (void **)&rocks.name},
    const struct {
        const char *name;
        void **address;
    } functions[] = {EACH_ROCKS_FUNCTION(PLACE)};
#undef PLACE
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        *functions[i].address = dlsym(library, functions[i].name);
        TRY(*functions[i].address);
    }
    return true;
}

static void load(void) {
    void *library = dlopen(SILT_ROCKSDB_SONAME, RTLD_LAZY | RTLD_LOCAL);
    if (!library || !find_functions(library)) {
        snprintf(load_failure, sizeof load_failure, "%s", dlerror());
        return;
    }
    rocks.reading = rocks.readoptions_create();
    rocks.flushing = rocks.flushoptions_create();
    rocks.unlogged = rocks.writeoptions_create();
    rocks.logged = rocks.writeoptions_create();
    rocks.synced = rocks.writeoptions_create();
    rocks.writeoptions_disable_WAL(rocks.unlogged, true);
    rocks.writeoptions_set_sync(rocks.synced, true);
}

bool rocks_load(silt_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!load_failure[0])
        return true;
    error_set(err, SILT_IO, NO_SPAN, "stored tables need RocksDB, which cannot be loaded: %s", load_failure);
    return silt_hint(err, "Install the package that provides %s.", SILT_ROCKSDB_SONAME);
}

bool rocks_check(char *status, const char *action, const char *folder, silt_error *err) {
    if (!status)
        return true;
    /* The C interface gives only the text of a status. */
    if (strstr(status, "Corruption") == status || strstr(status, "No such file") || strstr(status, "does not exist"))
        folder_set_damaged(folder, status, err);
    else
        error_set(err, strstr(status, "No space left") ? SILT_DISK_FULL : SILT_IO, NO_SPAN,
                  "cannot %s data folder \"%s\": %s", action, folder, status);
    rocks.free(status);
    return false;
}
