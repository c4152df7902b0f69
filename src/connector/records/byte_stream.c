#include "connector/records/byte_stream.h"

#include "base/memory.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

/* Asks first, because O_NONBLOCK on standard input would also change it for the shell and every other process. */
static bool read_descriptor(byte_stream *stream, char *bytes, size_t room, byte_stream_result *out, silt_error *err) {
    *out = (byte_stream_result){0};
    struct pollfd query = {.fd = stream->wait_fd, .events = POLLIN};
    int ready = poll(&query, 1, 0);
    if (ready == 0)
        return true;
    ssize_t length = ready < 0 ? -1 : read(stream->wait_fd, bytes, room);
    if (length >= 0)
        *out = (byte_stream_result){.length = (size_t)length, .at_end = length == 0};
    else if (errno != EINTR && errno != EAGAIN)
        return silt_fail(err, SILT_IO, NO_SPAN, "cannot read: %s", strerror(errno));
    return true;
}

static void close_descriptor(byte_stream *stream) {
    close(stream->wait_fd);
    free(stream);
}

byte_stream *byte_stream_from_descriptor(int fd) {
    byte_stream *stream = memory_new(sizeof *stream);
    *stream = (byte_stream){read_descriptor, close_descriptor, fd};
    return stream;
}
