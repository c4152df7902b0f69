/* connector/records/byte_stream.h: bytes that can only be read in order: pipes, sockets, and whatever is decompressed
 * or converted on the way. One thread at a time. Errors name the cause; the caller adds the place. */
#pragma once

#include "base/error.h"

enum { BYTE_STREAM_LEAST_ROOM = 64 };

typedef struct {
    size_t length; /* 0 if nothing has arrived yet, or at the end. */
    bool at_end;
} byte_stream_result;

typedef struct byte_stream byte_stream;

struct byte_stream {
    /* Never waits for a writer. `room` is at least BYTE_STREAM_LEAST_ROOM. */
    bool (*read)(byte_stream *stream, char *bytes, size_t room, byte_stream_result *out, silt_error *err);
    void (*close)(byte_stream *stream); /* Frees it, and the streams that it reads. */
    int wait_fd;                        /* Becomes readable when more arrives. -1 if the bytes are all there. */
};

/* A pipe, terminal or socket. Takes over the descriptor, and leaves its flags alone. */
byte_stream *byte_stream_from_descriptor(int fd);

/* Each of these replaces *stream with one that reads from it. On failure it is as it was. */
void byte_stream_inflate(byte_stream **stream); /* gzip or zlib, of any number of members. */
void byte_stream_unzstd(byte_stream **stream);
MUST_USE bool byte_stream_to_utf8(byte_stream **stream, const char *charset, silt_error *err);
/* Turns every `delimiter` into a line end. */
void byte_stream_delimit(byte_stream **stream, char delimiter);

MUST_USE bool byte_stream_check_charset(const char *charset, silt_span at, silt_error *err);
