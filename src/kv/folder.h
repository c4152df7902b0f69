/* kv/folder.h: the files of a data folder that are Silt's own. docs/operations.md lists them. */
#pragma once

#include "kv/kv.h"

#include <limits.h>

#define SILT_DISK_FULL "53100"
#define SILT_IN_USE "55006"
#define FOLDER_DAMAGED "XX001"

/* How many logged writes each space has had, and how many flushes of unlogged ones. RocksDB takes a log or manifest
 * that was cut short for one that a crash tore, so the counts are kept both in it and beside it. */
typedef struct {
    uint64_t writes[KV_SPACE_COUNT], flushes[KV_SPACE_COUNT];
} write_tally;

typedef struct {
    silt_arena arena;
    const char *path, *database, *scratch; /* Absolute. */
    int lock, tally_file;                  /* -1 until they are open. */
    bool is_new;                           /* It has no format file until folder_publish. */
    bool was_made;                         /* The folder itself, by this process. */
} data_folder;

#define NO_FOLDER ((data_folder){.lock = -1, .tally_file = -1})

typedef enum {
    FOLDER_EXISTING,
    FOLDER_EXISTING_OR_NEW,
    FOLDER_COPY, /* New. If the process ends before it is published, it is never taken for an empty database. */
} folder_use;

/* Locks the folder and checks its format. Close it after a failure too. */
MUST_USE bool folder_open(data_folder *folder, const char *path, folder_use use, silt_error *err);
MUST_USE bool folder_open_temporary(data_folder *folder, silt_error *err);
/* Makes a new folder a data folder, durably. */
MUST_USE bool folder_publish(data_folder *folder, silt_error *err);
/* Removes what it made of a folder that is still new. */
void folder_close(data_folder *folder);

MUST_USE bool folder_read_tally(data_folder *folder, write_tally *out, silt_error *err);
/* Not synced: after a power cut it may be behind, which only makes the check weaker. */
MUST_USE bool folder_write_tally(data_folder *folder, const write_tally *tally, silt_error *err);
MUST_USE bool folder_check_room(const data_folder *folder, uint64_t bytes, silt_error *err);
/* Copies the files of a RocksDB folder, and syncs them. */
MUST_USE bool folder_copy_database(data_folder *folder, const char *from, silt_error *err);

void folder_set_damaged(const char *path, const char *cause, silt_error *err);
void folder_remove_tree(const char *path);
