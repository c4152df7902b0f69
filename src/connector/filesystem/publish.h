/* connector/filesystem/publish.h: what a commit does to a table's folder. It is written down first, as bytes, and
 * carrying it out any number of times, or after an attempt that broke off, comes to the same. Paths are absolute. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <errno.h>

typedef enum {
    PUBLISH_RENAME = 'R',  /* A finished part gets its name. */
    PUBLISH_SALVAGE = 'S', /* Only after a crash: the same for the first `length` bytes of one that was still open. */
    PUBLISH_DELETE = 'D',  /* A file that is overwritten. */
    PUBLISH_MARK = 'M',    /* An empty file says that a partition is complete. */
    /* These two do nothing, and tell a job that resumes what it had. */
    PUBLISH_HELD = 'H',      /* The first `length` bytes of a part that waits for the end of an INSERT OVERWRITE. */
    PUBLISH_PARTITION = 'P', /* A folder that has yet to be marked or overwritten. */
} publish_action;

typedef struct {
    publish_action action;
    const char *path;
    const char *hidden_path; /* Of a part. */
    uint64_t length;
} publish_step;

void publish_add(silt_buffer *plan, publish_step step);
/* Reads the step at *at, and moves past it. */
MUST_USE bool publish_next(const char **at, const char *end, publish_step *out, silt_error *err);
MUST_USE bool publish_run(const char *plan, size_t length, bool is_recovery, silt_error *err);

/* Files and folders that must reach the disk. Empty when zeroed. */
typedef struct {
    silt_buffer paths; /* Each with its NUL. */
    size_t count, last;
} sync_list;

/* `path` need not end at `length`. */
void sync_list_add(sync_list *list, const char *path, size_t length);
/* Empties the list. */
MUST_USE bool sync_list_run(sync_list *list, silt_error *err);
void sync_list_free(sync_list *list);

/* Fails with errno. `verb` reads like "write". */
static inline bool fail_on_path(const char *verb, const char *path, silt_error *err) {
    return silt_fail(err, SILT_IO, NO_SPAN, "cannot %s \"%s\": %s", verb, path, strerror(errno));
}

/* make_folder, for the folder of this file. */
MUST_USE bool make_parent(const char *path, sync_list *changed, silt_error *err);
/* Makes a folder and those above it, and lists the folders that this changes. */
MUST_USE bool make_folder(const char *path, sync_list *changed, silt_error *err);
