/* connector/filesystem/bookmark.h: how far a file has been read, as a job keeps it, and whether reading can go on. */
#pragma once

#include "base/fields.h"
#include "connector/filesystem/input_file.h"

typedef struct {
    const char *path;
    uint64_t size;
    int64_t modified_us;
    uint64_t offset; /* Of the next record, after any decompression. */
    /* Of the bytes before `offset`, or 0. With it the rest of the file may change, as when a bad row is repaired. */
    uint64_t hash;
} file_bookmark;

file_bookmark bookmark_of(const input_file *file, uint64_t offset);
/* Fills in the hash, by reading the file. It stays 0 if that fails. */
void bookmark_seal(file_bookmark *bookmark, const input_file *file);

void bookmark_put(silt_buffer *out, const file_bookmark *bookmark);
file_bookmark bookmark_take(field_reader *reader, silt_arena *arena);

/* `file` is what is at that path now, or NULL. */
MUST_USE bool bookmark_check(const file_bookmark *bookmark, const input_file *file, silt_error *err);
