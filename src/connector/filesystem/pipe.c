#include "connector/filesystem/pipe.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/queue.h>
#include <unistd.h>

enum { PIPE_CAPACITY_BYTES = 1 << 20 };

typedef struct pipe_stream {
    byte_stream stream;
    byte_stream *from;
    const input_file *file;
    LIST_ENTRY(pipe_stream) link;
} pipe_stream;

static pthread_mutex_t readers_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, pipe_stream) readers = LIST_HEAD_INITIALIZER(readers);
static bool standard_input_taken;

static bool is_taken(const input_file *file) {
    for (const pipe_stream *reader = LIST_FIRST(&readers); reader; reader = LIST_NEXT(reader, link)) {
        if (reader->file->device == file->device && reader->file->inode == file->inode)
            return true;
    }
    return file->is_standard_input && standard_input_taken;
}

static bool read_pipe(byte_stream *base, char *bytes, size_t room, byte_stream_result *out, silt_error *err) {
    byte_stream *from = ((pipe_stream *)base)->from;
    return from->read(from, bytes, room, out, err);
}

static void close_pipe(byte_stream *base) {
    pipe_stream *stream = (pipe_stream *)base;
    pthread_mutex_lock(&readers_lock);
    LIST_REMOVE(stream, link);
    pthread_mutex_unlock(&readers_lock);
    stream->from->close(stream->from);
    free(stream);
}

static bool add_reader(const input_file *file, byte_stream **out, silt_error *err) {
    if (is_taken(file)) {
        error_set(err, SILT_UNSUPPORTED, NO_SPAN, "a pipe can be read only once");
        return silt_hint(err, "Save the data in a file, and read that.");
    }
    /* O_NONBLOCK does not wait for a FIFO's writer, and the FIFO does not end until one has come and gone. */
    int fd = file->is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return silt_fail(err, SILT_IO, NO_SPAN, "cannot open it: %s", strerror(errno));
    fcntl(fd, F_SETPIPE_SZ, PIPE_CAPACITY_BYTES); /* Where this is allowed, a fast writer gives larger pieces. */

    pipe_stream *stream = memory_new(sizeof *stream);
    *stream = (pipe_stream){{read_pipe, close_pipe, fd}, byte_stream_from_descriptor(fd), file};
    LIST_INSERT_HEAD(&readers, stream, link);
    standard_input_taken |= file->is_standard_input;
    *out = &stream->stream;
    return true;
}

bool pipe_open(const input_file *file, byte_stream **out, silt_error *err) {
    pthread_mutex_lock(&readers_lock);
    bool ok = add_reader(file, out, err);
    pthread_mutex_unlock(&readers_lock);
    return ok;
}
