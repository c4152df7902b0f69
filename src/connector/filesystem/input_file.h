/* connector/filesystem/input_file.h: a regular file, as it was when it was listed. Any number can be read at once:
 * a few keep a descriptor, and the rest are opened for each read. Errors name the cause; the caller adds the place. */
#pragma once

#include "column/value.h"
#include "connector/records/byte_stream.h"

#include <sys/stat.h>

typedef struct {
    const char *path; /* Absolute, or "-" for standard input. */
    const char *name; /* As the user would write it. */
    size_t start;     /* Not 0 if part of standard input has been read already. */
    size_t size;      /* From `start`. What is appended later is not read. */
    int64_t modified_us;
    dev_t device;
    ino_t inode;
    bool is_regular, is_standard_input;
    const silt_value *partition; /* The values that its folders give. */
    int kept_fd;                 /* Or -1. */
} input_file;

input_file input_file_from_status(const char *path, const char *name, const struct stat *status);

/* Keeps a descriptor until input_file_release, if one can be spared. Neither may overlap a read. */
void input_file_keep(input_file *file);
void input_file_release(input_file *file);

enum { COPY_ALIGNMENT = 64 };

/* Where to read the file's bytes from `offset` on, in `memory` that has COPY_ALIGNMENT bytes to spare: at the place in
 * a cache line that they have in the page cache. On AMD processors the kernel's copy is four times slower when its
 * target lies 1 to 31 bytes further into a page than its source, which is just where malloc puts large blocks. */
static inline char *input_file_aligned(const input_file *file, size_t offset, char *memory) {
    return memory + (file->start + offset - (uintptr_t)memory) % COPY_ALIGNMENT;
}

/* Reads exactly these bytes. Safe from any thread. */
MUST_USE bool input_file_read(const input_file *file, size_t offset, size_t length, char *bytes, silt_error *err);
/* The line that holds this byte, or 0 if the file can no longer be read. Reads all that comes before it. */
uint64_t input_file_line_at(const input_file *file, size_t offset);

/* The whole file, which must outlive the stream. */
byte_stream *input_file_stream(input_file *file);
