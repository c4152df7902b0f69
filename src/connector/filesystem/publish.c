#include "connector/filesystem/publish.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beyond this many, one flush of the whole file system is quicker than one for each. */
enum { MOST_SINGLE_SYNCS = 64 };

void sync_list_add(sync_list *list, const char *path, size_t length) {
    silt_buffer *paths = &list->paths;
    if (list->count && paths->length - list->last == length + 1 && memcmp(paths->data + list->last, path, length) == 0)
        return;
    list->count++;
    list->last = paths->length;
    buffer_append(paths, path, length);
    buffer_put(paths, '\0');
}

static void sync_list_add_parent(sync_list *list, const char *path) {
    sync_list_add(list, path, (size_t)(strrchr(path, '/') - path) + 1);
}

static bool sync_path(const char *path, int (*flush)(int), silt_error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || errno == EACCES || fail_on_path("sync", path, err);
    bool ok = flush(fd) == 0 || errno == EINVAL || fail_on_path("sync", path, err);
    close(fd);
    return ok;
}

bool sync_list_run(sync_list *list, silt_error *err) {
    const char *path = list->paths.data;
    /* What a list holds is on one file system, since parts are renamed across it. */
    if (list->count > MOST_SINGLE_SYNCS)
        TRY(sync_path(path + list->last, syncfs, err));
    for (size_t i = 0; i < list->count && list->count <= MOST_SINGLE_SYNCS; i++, path += strlen(path) + 1)
        TRY(sync_path(path, fsync, err));
    list->count = list->paths.length = 0;
    return true;
}

void sync_list_free(sync_list *list) {
    buffer_free(&list->paths);
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool make_parent(const char *path, sync_list *changed, silt_error *err) {
    SCOPED(buffer_free) silt_buffer parent = {0};
    buffer_append(&parent, path, (size_t)(strrchr(path, '/') - path) + 1);
    return make_folder(buffer_string(&parent), changed, err);
}

bool make_folder(const char *path, sync_list *changed, silt_error *err) {
    if (is_folder(path))
        return true;
    SCOPED(buffer_free) silt_buffer copy = {0};
    buffer_puts(&copy, path);
    while (copy.data[copy.length - 1] == '/')
        copy.length--;
    path = buffer_string(&copy);
    TRY(make_parent(path, changed, err));
    sync_list_add_parent(changed, path);
    return mkdir(path, 0777) == 0 || (errno == EEXIST && is_folder(path)) || fail_on_path("make folder", path, err);
}

/* A step is three texts, each with its NUL: the action and the length, the path, and the hidden path. */
void publish_add(silt_buffer *plan, publish_step step) {
    buffer_printf(plan, "%c%" PRIu64, step.action, step.length);
    buffer_put(plan, '\0');
    buffer_append(plan, step.path, strlen(step.path) + 1);
    buffer_puts(plan, step.hidden_path ? step.hidden_path : "");
    buffer_put(plan, '\0');
}

bool publish_next(const char **at, const char *end, publish_step *out, silt_error *err) {
    const char *texts[3];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        texts[i] = *at;
        const char *stop = memchr(*at, '\0', (size_t)(end - *at));
        if (!stop || (i == 0 && stop == *at) || (i == 1 && **at != '/'))
            return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "the record of a commit to files is damaged");
        *at = stop + 1;
    }
    *out = (publish_step){(publish_action)texts[0][0], texts[1], texts[2], strtoull(texts[0] + 1, NULL, 10)};
    return true;
}

/* In recovery, a part that is gone has been renamed, and may since have been moved on by whoever reads it. */
static bool rename_part(const publish_step *step, bool is_recovery, silt_error *err) {
    return rename(step->hidden_path, step->path) == 0 ||
           (is_recovery && errno == ENOENT && access(step->hidden_path, F_OK) != 0) ||
           fail_on_path("finish", step->path, err);
}

static bool salvage_part(const publish_step *step, sync_list *changed, silt_error *err) {
    if (truncate(step->hidden_path, (off_t)step->length) != 0)
        return errno == ENOENT || fail_on_path("cut back", step->hidden_path, err);
    TRY(sync_path(step->hidden_path, fsync, err));
    return make_parent(step->path, changed, err) && rename_part(step, true, err);
}

static bool mark(const char *path, silt_error *err) {
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
    if (fd < 0)
        return fail_on_path("create", path, err);
    futimens(fd, NULL); /* A partition that got late rows is marked anew. */
    close(fd);
    return true;
}

static bool run_step(const publish_step *step, bool is_recovery, sync_list *changed, silt_error *err) {
    if (step->action == PUBLISH_RENAME)
        TRY(rename_part(step, is_recovery, err));
    else if (step->action == PUBLISH_SALVAGE)
        TRY(salvage_part(step, changed, err));
    else if (step->action == PUBLISH_MARK)
        TRY(mark(step->path, err));
    else if (unlink(step->path) != 0 && errno != ENOENT)
        return fail_on_path("remove", step->path, err);
    sync_list_add_parent(changed, step->path);
    return true;
}

bool publish_run(const char *plan, size_t length, bool is_recovery, silt_error *err) {
    /* Old files go only when the new ones are safely there, and a mark comes last. */
    static const publish_action order[] = {PUBLISH_RENAME, PUBLISH_SALVAGE, PUBLISH_DELETE, PUBLISH_MARK};
    SCOPED(sync_list_free) sync_list changed = {0};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (order[i] == PUBLISH_SALVAGE && !is_recovery)
            continue;
        for (const char *at = plan; at < plan + length;) {
            publish_step step;
            TRY(publish_next(&at, plan + length, &step, err));
            if (step.action == order[i])
                TRY(run_step(&step, is_recovery, &changed, err));
        }
        TRY(sync_list_run(&changed, err));
    }
    return true;
}
