#include "connector/filesystem/lookout.h"

#include "base/clock.h"

/* A path is read once, so a file that is being copied into place must not be taken half way. */
#define QUIET_US (200 * US_PER_MS)

/* How a file was when it was taken. */
typedef struct {
    size_t size;
    int64_t modified_us;
} file_version;

static void mention_once(void *context, const char *name, const char *reason) {
    file_lookout *lookout = context;
    if (path_map_find(&lookout->mentioned, name, strlen(name)))
        return;
    path_map_add(&lookout->mentioned, arena_strdup(&lookout->arena, name), lookout);
    report_notice(lookout->reporter, "%s: %s", name, reason);
}

static bool is_new(file_lookout *lookout, const input_file *file) {
    const file_version *taken = path_map_find(&lookout->taken, file->path, strlen(file->path));
    if (taken && (taken->size != file->size || taken->modified_us != file->modified_us))
        mention_once(lookout, file->name, "changed after it was read, and is not read again");
    return !taken && file->size > 0;
}

input_file lookout_take(file_lookout *lookout, input_file file) {
    const partition_scheme *scheme = lookout->listing.scheme;
    silt_arena *arena = &lookout->arena;
    silt_value *values = ARENA_ARRAY(arena, silt_value, scheme->count);
    for (int level = 0; file.partition && level < scheme->count; level++)
        values[level] = value_copy(arena, partition_column(scheme, level)->type, file.partition[level]);
    file.partition = values;
    file.path = arena_strdup(arena, file.path);
    file.name = arena_strdup(arena, file.name);
    file_version version = {file.size, file.modified_us};
    path_map_add(&lookout->taken, file.path, arena_copy(arena, &version, sizeof version));
    return file;
}

bool lookout_find(file_lookout *lookout, input_files *out, silt_error *err) {
    if (clock_steady_us() < lookout->next_look_us)
        return true;
    SCOPED(arena_free) silt_arena scratch = {0};
    lookout->listing.skipped = mention_once;
    lookout->listing.context = lookout;
    int64_t now_us = clock_wall_us();
    input_files files;
    TRY(listing_find(&lookout->listing, &scratch, &files, err));

    size_t quiet_count = 0;
    bool has_busy = false;
    for (size_t i = 0; i < files.count; i++) {
        const input_file *file = &files.items[i];
        if (!is_new(lookout, file))
            continue;
        if (file->modified_us > now_us - QUIET_US && file->modified_us < clock_wall_us() + QUIET_US)
            has_busy = true;
        else
            files.items[quiet_count++] = *file;
    }
    /* Files that arrive together are taken together, so that the first do not make the rows of the others late. */
    lookout->has_postponed = has_busy && !lookout->has_postponed;
    for (size_t i = 0; i < quiet_count && !lookout->has_postponed; i++)
        VECTOR_PUSH(out, lookout_take(lookout, files.items[i]));
    lookout->has_backlog = has_busy && lookout->next_look_us == 0;
    lookout->next_look_us = clock_steady_us() + (has_busy ? QUIET_US : lookout->interval_us);
    return true;
}

void lookout_close(file_lookout *lookout) {
    path_map_free(&lookout->taken);
    path_map_free(&lookout->mentioned);
    arena_free(&lookout->arena);
}
