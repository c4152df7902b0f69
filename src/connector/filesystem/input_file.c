#include "connector/filesystem/input_file.h"

#include "base/clock.h"
#include "base/memory.h"
#include "connector/records/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MOST_KEPT_DESCRIPTORS = 32, COUNTING_BYTES = 256 << 10 };

/* Descriptors are limited for the process, so every table draws on one allowance. */
static atomic_int kept_descriptors;

input_file input_file_from_status(const char *path, const char *name, const struct stat *status) {
    return (input_file){.path = path,
                        .name = name,
                        .size = S_ISREG(status->st_mode) ? (size_t)status->st_size : 0,
                        .modified_us = status->st_mtim.tv_sec * US_PER_SECOND + status->st_mtim.tv_nsec / 1000,
                        .device = status->st_dev,
                        .inode = status->st_ino,
                        .is_regular = S_ISREG(status->st_mode),
                        .kept_fd = -1};
}

static bool open_file(const input_file *file, int *fd, silt_error *err) {
    /* O_NONBLOCK, in case a FIFO has taken the file's place. */
    *fd = file->is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*fd < 0)
        return silt_fail(err, SILT_IO, NO_SPAN, "cannot open the file: %s", strerror(errno));
    struct stat status;
    if (fstat(*fd, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode)
        return true;
    close(*fd);
    *fd = -1;
    return silt_fail(err, SILT_IO, NO_SPAN, "the file was replaced while it was being read");
}

void input_file_keep(input_file *file) {
    silt_error ignored; /* The first read meets it again. */
    if (atomic_fetch_add(&kept_descriptors, 1) >= MOST_KEPT_DESCRIPTORS || !open_file(file, &file->kept_fd, &ignored))
        atomic_fetch_sub(&kept_descriptors, 1);
}

void input_file_release(input_file *file) {
    if (file->kept_fd < 0)
        return;
    close(file->kept_fd);
    file->kept_fd = -1;
    atomic_fetch_sub(&kept_descriptors, 1);
}

static bool read_exactly(int fd, size_t offset, size_t length, char *bytes, silt_error *err) {
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(fd, bytes + done, length - done, (off_t)(offset + done));
        if (got == 0)
            return silt_fail(err, SILT_IO, NO_SPAN, "the file shrank while it was being read");
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return silt_fail(err, SILT_IO, NO_SPAN, "cannot read the file: %s", strerror(errno));
    }
    return true;
}

bool input_file_read(const input_file *file, size_t offset, size_t length, char *bytes, silt_error *err) {
    if (file->kept_fd >= 0)
        return read_exactly(file->kept_fd, file->start + offset, length, bytes, err);
    int fd = -1;
    TRY(open_file(file, &fd, err));
    bool ok = read_exactly(fd, file->start + offset, length, bytes, err);
    close(fd);
    return ok;
}

uint64_t input_file_line_at(const input_file *file, size_t offset) {
    char *memory = memory_resize(NULL, COUNTING_BYTES + COPY_ALIGNMENT);
    char *bytes = input_file_aligned(file, 0, memory);
    line_counter lines = {0};
    bool ok = true;
    for (size_t at = 0; at < offset && ok; at += COUNTING_BYTES) {
        size_t length = MIN(offset - at, (size_t)COUNTING_BYTES);
        silt_error ignored;
        ok = input_file_read(file, at, length, bytes, &ignored);
        if (ok)
            lines = lines_after(lines, bytes, length);
    }
    free(memory);
    return ok ? line_number_of(lines) : 0;
}

typedef struct {
    byte_stream stream;
    input_file *file;
    size_t offset;
} file_stream;

static bool read_stream(byte_stream *base, char *bytes, size_t room, byte_stream_result *out, silt_error *err) {
    file_stream *stream = (file_stream *)base;
    size_t length = MIN(room, stream->file->size - stream->offset);
    *out = (byte_stream_result){.length = length, .at_end = length == 0};
    if (length)
        TRY(input_file_read(stream->file, stream->offset, length, bytes, err));
    stream->offset += length;
    return true;
}

static void close_stream(byte_stream *base) {
    input_file_release(((file_stream *)base)->file);
    free(base);
}

byte_stream *input_file_stream(input_file *file) {
    file_stream *stream = memory_new(sizeof *stream);
    *stream = (file_stream){{read_stream, close_stream, .wait_fd = -1}, file};
    input_file_keep(file);
    return &stream->stream;
}
