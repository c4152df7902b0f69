#include "kv/folder.h"

#include "base/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_FILE "SILT"
#define UNPUBLISHED_FILE "SILT.new"
#define TALLY_FILE "tally"
#define TEMPORARY_PREFIX "silt-temporary-"
#define FORMAT_PREFIX "Silt data folder, format "

enum { PRIVATE_FILE = 0600, PRIVATE_FOLDER = 0700, MOST_PER_COPY = 1 << 30 };

static void close_file(const int *file) {
    if (*file >= 0)
        close(*file);
}

static void close_listing(DIR **listing) {
    if (*listing)
        closedir(*listing);
}

static bool fail_system(const char *action, const char *path, silt_error *err) {
    return silt_fail(err, errno == ENOSPC || errno == EDQUOT ? SILT_DISK_FULL : SILT_IO, NO_SPAN,
                     "cannot %s data folder \"%s\": %s", action, path, strerror(errno));
}

void folder_set_damaged(const char *path, const char *cause, silt_error *err) {
    error_set(err, FOLDER_DAMAGED, NO_SPAN, "data folder \"%s\" is damaged: %s", path, cause);
    error_set_hint(err, "Restore a backup with silt restore.");
}

static bool fail_damaged(const data_folder *folder, const char *cause, silt_error *err) {
    folder_set_damaged(folder->path, cause, err);
    return false;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    remove(path);
    return 0;
}

void folder_remove_tree(const char *path) {
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static int open_inside(const data_folder *folder, const char *name, int flags) {
    return openat(folder->lock, name, flags | O_CLOEXEC, PRIVATE_FILE);
}

static bool sync_path(const char *path) {
    SCOPED(close_file) int file = open(path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && fsync(file) == 0;
}

static bool lock(data_folder *folder, const char *path, silt_error *err) {
    char absolute[PATH_MAX];
    if (!realpath(path, absolute) || (folder->lock = open(absolute, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_system("open", path, err);
    folder->path = arena_strdup(&folder->arena, absolute);
    folder->database = arena_printf(&folder->arena, "%s/rocksdb", absolute);
    folder->scratch = arena_printf(&folder->arena, "%s/scratch", absolute);
    if (flock(folder->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return fail_system("lock", path, err);
    error_set(err, SILT_IN_USE, NO_SPAN, "data folder \"%s\" is in use by another process", path);
    return silt_hint(err, "It is locked while it is open. Within one process, use silt_connect.");
}

static bool is_empty(const char *path) {
    SCOPED(close_listing) DIR *listing = opendir(path);
    TRY(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        TRY(strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, "lost+found") == 0);
    }
    return true;
}

static bool has_file(int folder, const char *name) {
    return faccessat(folder, name, F_OK, 0) == 0;
}

static bool check_format(const data_folder *folder, silt_error *err) {
    SCOPED(close_file) int file = open_inside(folder, FORMAT_FILE, O_RDONLY);
    char text[64] = "";
    if (file < 0 || read(file, text, sizeof text - 1) < 0)
        return fail_system("read", folder->path, err);
    char *end = text;
    long version = strstr(text, FORMAT_PREFIX) == text ? strtol(text + strlen(FORMAT_PREFIX), &end, 10) : 0;
    if (version < 1 || *end != '\n')
        return fail_damaged(folder, "the file " FORMAT_FILE " names no format", err);
    if (version <= KV_FORMAT_VERSION)
        return true;
    error_set(err, SILT_UNSUPPORTED, NO_SPAN, "data folder \"%s\" has format %ld, and this Silt reads formats up to %d",
              folder->path, version, KV_FORMAT_VERSION);
    return silt_hint(err, "Open it with a newer version of Silt.");
}

static void remove_contents(const data_folder *folder) {
    folder_remove_tree(folder->database);
    folder_remove_tree(folder->scratch);
    unlinkat(folder->lock, TALLY_FILE, 0);
    unlinkat(folder->lock, UNPUBLISHED_FILE, 0);
}

static bool write_format(const data_folder *folder) {
    SCOPED(close_file) int file = open_inside(folder, UNPUBLISHED_FILE, O_WRONLY | O_CREAT | O_TRUNC);
    return file >= 0 && dprintf(file, FORMAT_PREFIX "%d\n", KV_FORMAT_VERSION) > 0 && fsync(file) == 0;
}

static bool lay_out(data_folder *folder, folder_use use, silt_error *err) {
    folder->is_new = true;
    if ((use != FOLDER_COPY && !write_format(folder)) || mkdir(folder->database, PRIVATE_FOLDER) != 0 ||
        mkdir(folder->scratch, PRIVATE_FOLDER) != 0 ||
        (folder->tally_file = open_inside(folder, TALLY_FILE, O_RDWR | O_CREAT)) < 0)
        return fail_system("create", folder->path, err);
    return folder_write_tally(folder, &(write_tally){0}, err);
}

static bool open_existing(data_folder *folder, silt_error *err) {
    TRY(check_format(folder, err));
    folder->tally_file = open_inside(folder, TALLY_FILE, O_RDWR);
    if (folder->tally_file < 0 && (errno == EROFS || errno == EACCES))
        folder->tally_file = open_inside(folder, TALLY_FILE, O_RDONLY);
    if (folder->tally_file < 0)
        return errno == ENOENT ? fail_damaged(folder, "the file " TALLY_FILE " is missing", err)
                               : fail_system("open", folder->path, err);
    folder_remove_tree(folder->scratch);
    mkdir(folder->scratch, PRIVATE_FOLDER); /* A disk that is full or read-only can still be read. */
    return true;
}

/* Its parents too. */
static bool make_folder(data_folder *folder, const char *path, silt_error *err) {
    char *parent = arena_strdup(&folder->arena, path);
    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')) && slash[strspn(slash, "/")];) {
        *slash = '\0';
        mkdir(parent, PRIVATE_FOLDER);
        *slash = '/';
    }
    folder->was_made = mkdir(path, PRIVATE_FOLDER) == 0;
    return folder->was_made || errno == EEXIST || fail_system("create", path, err);
}

bool folder_open(data_folder *folder, const char *path, folder_use use, silt_error *err) {
    TRY(use == FOLDER_EXISTING || make_folder(folder, path, err));
    TRY(lock(folder, path, err));
    if (use != FOLDER_COPY && has_file(folder->lock, FORMAT_FILE))
        return open_existing(folder, err);
    if (use == FOLDER_EXISTING_OR_NEW && has_file(folder->lock, UNPUBLISHED_FILE))
        remove_contents(folder);
    if (use != FOLDER_EXISTING && is_empty(folder->path))
        return lay_out(folder, use, err);
    if (use == FOLDER_COPY)
        error_set(err, SILT_BAD_PARAMETER, NO_SPAN, "folder \"%s\" is not empty", path);
    else
        error_set(err, SILT_BAD_PARAMETER, NO_SPAN, "\"%s\" is not a Silt data folder: it has no file " FORMAT_FILE,
                  path);
    return use == FOLDER_EXISTING ? false : silt_hint(err, "Name a folder that is new or empty.");
}

/* Removes the temporary folders of processes that were killed. One gets its tally only once it is locked. */
static void sweep_temporary(const char *parent, silt_arena *arena) {
    SCOPED(close_listing) DIR *listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (strstr(entry->d_name, TEMPORARY_PREFIX) != entry->d_name)
            continue;
        const char *path = arena_printf(arena, "%s/%s", parent, entry->d_name);
        SCOPED(close_file) int other = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat facts;
        if (other >= 0 && fstat(other, &facts) == 0 && facts.st_uid == geteuid() && has_file(other, TALLY_FILE) &&
            flock(other, LOCK_EX | LOCK_NB) == 0 && !has_file(other, FORMAT_FILE))
            folder_remove_tree(path);
    }
}

bool folder_open_temporary(data_folder *folder, silt_error *err) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/var/tmp";
    sweep_temporary(parent, &folder->arena);
    char *path = arena_printf(&folder->arena, "%s/" TEMPORARY_PREFIX "XXXXXX", parent);
    folder->was_made = mkdtemp(path);
    if (!folder->was_made)
        return fail_system("create", path, err) || silt_hint(err, "Set TMPDIR to a folder with room.");
    return lock(folder, path, err) && lay_out(folder, FOLDER_COPY, err);
}

bool folder_publish(data_folder *folder, silt_error *err) {
    if (fsync(folder->tally_file) != 0 || !sync_path(folder->database) ||
        !(has_file(folder->lock, UNPUBLISHED_FILE) || write_format(folder)) ||
        renameat(folder->lock, UNPUBLISHED_FILE, folder->lock, FORMAT_FILE) != 0)
        return fail_system("create", folder->path, err);
    folder->is_new = false;
    if (fsync(folder->lock) != 0 ||
        (folder->was_made && !sync_path(arena_printf(&folder->arena, "%s/..", folder->path))))
        return fail_system("create", folder->path, err);
    return true;
}

void folder_close(data_folder *folder) {
    if (folder->is_new) {
        remove_contents(folder);
        if (folder->was_made)
            rmdir(folder->path);
    }
    close_file(&folder->tally_file);
    close_file(&folder->lock);
    arena_free(&folder->arena);
    *folder = NO_FOLDER;
}

typedef struct {
    write_tally tally;
    uint64_t hash;
} stored_tally;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(stored_tally) == 7 * sizeof(uint64_t),
              "this is the format of the file");

bool folder_read_tally(data_folder *folder, write_tally *out, silt_error *err) {
    stored_tally stored;
    ssize_t length = pread(folder->tally_file, &stored, sizeof stored, 0);
    if (length < 0)
        return fail_system("read", folder->path, err);
    if (length != sizeof stored || stored.hash != hash_bytes(&stored.tally, sizeof stored.tally))
        return fail_damaged(folder, "the file " TALLY_FILE " fails its checksum", err);
    *out = stored.tally;
    return true;
}

bool folder_write_tally(data_folder *folder, const write_tally *tally, silt_error *err) {
    stored_tally stored = {*tally, hash_bytes(tally, sizeof *tally)};
    return pwrite(folder->tally_file, &stored, sizeof stored, 0) == sizeof stored ||
           fail_system("write to", folder->path, err);
}

bool folder_check_room(const data_folder *folder, uint64_t bytes, silt_error *err) {
    SCOPED(close_file) int file = open_inside(folder, "scratch/room", O_WRONLY | O_CREAT);
    if (file < 0)
        return fail_system("write to", folder->path, err);
    unlinkat(folder->lock, "scratch/room", 0);
    errno = posix_fallocate(file, 0, (off_t)bytes);
    return errno == 0 || fail_system("write to", folder->path, err);
}

static bool copy_file(int from_folder, int to_folder, const char *name) {
    SCOPED(close_file) int from = openat(from_folder, name, O_RDONLY | O_CLOEXEC);
    TRY(from >= 0);
    SCOPED(close_file) int to = openat(to_folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
    TRY(to >= 0);
    for (ssize_t copied; (copied = sendfile(to, from, NULL, MOST_PER_COPY)) != 0;)
        TRY(copied > 0 || errno == EINTR);
    return fsync(to) == 0;
}

bool folder_copy_database(data_folder *folder, const char *from, silt_error *err) {
    SCOPED(close_listing) DIR *listing = opendir(from);
    SCOPED(close_file) int to = open(folder->database, O_RDONLY | O_CLOEXEC);
    if (!listing || to < 0)
        return fail_system("copy to", folder->path, err);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && !copy_file(dirfd(listing), to, entry->d_name))
            return fail_system("copy to", folder->path, err);
    return true;
}
