/* connector/filesystem/listing.h: the files that a table's 'path' stands for. */
#pragma once

#include "connector/filesystem/input_file.h"
#include "connector/filesystem/partitions.h"

typedef VECTOR(input_file) input_files;

typedef struct {
    const partition_scheme *scheme; /* Also of a table that has no partition key. */
    const silt_expr *filter;        /* Folders that it rules out are not entered. May be NULL. */
    bool lists_links;               /* Within a partition, a symbolic link counts as a file, and is not followed. */
    /* Optional. Says why something is left out. */
    void (*skipped)(void *context, const char *name, const char *reason);
    void *context;
} listing_request;

/* Checks 'path' and 'source.path.regex-pattern' without looking at the disk. */
MUST_USE bool listing_check(const io_table *table, silt_error *err);

/* 'path' made absolute. NULL for standard input. */
MUST_USE bool listing_root(const io_table *table, silt_arena *arena, const char **out, silt_error *err);

/* Gives the files in the order of their paths, in `arena`. Only a path that names it directly gives a pipe. */
MUST_USE bool listing_find(const listing_request *request, silt_arena *arena, input_files *out, silt_error *err);
/* Whether the table's pattern, if it has one, lets a file with this absolute path through. */
MUST_USE bool listing_would_read(const io_table *table, const char *path, bool *out, silt_error *err);
