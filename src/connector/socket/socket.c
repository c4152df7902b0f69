/* connector/socket/socket.c: records from a TCP server, until it closes the connection. */
#include "connector/common_options.h"
#include "connector/records/record_stream.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CONNECT_TIMEOUT_SECONDS = 10 };

extern const silt_connector socket_connector;

typedef struct {
    const char *hostname, *format;
    int64_t port, delimiter, idle_timeout_us;
} socket_config;

typedef struct {
    silt_source source;
    record_format format;
    record_origin origin;
    record_stream stream;
} socket_source;

#define FIELD(member) .offset = offsetof(socket_config, member)

static const silt_option socket_options[] = {
    {"hostname", OPTION_TEXT, FIELD(hostname), .required = true, .help = "The server to connect to."},
    {"port", OPTION_INTEGER, FIELD(port), .min = 1, .max = UINT16_MAX, .required = true, .help = "Its TCP port."},
    {"format", OPTION_TEXT, FIELD(format), .required = true, .help = "How each record is encoded."},
    {"byte-delimiter", OPTION_INTEGER, FIELD(delimiter), .fallback = "10", .min = INT8_MIN, .max = UINT8_MAX,
     .help = "The byte that ends a record, as a number."},
    {"scan.watermark.idle-timeout", OPTION_DURATION, FIELD(idle_timeout_us), .help = IDLE_TIMEOUT_HELP},
    {0},
};

/* Returns the descriptor, or -1 with errno set. */
static int connect_to_address(const struct addrinfo *address) {
    int fd = socket(address->ai_family, address->ai_socktype | SOCK_CLOEXEC, address->ai_protocol);
    if (fd < 0)
        return -1;
    const struct timeval timeout = {.tv_sec = CONNECT_TIMEOUT_SECONDS};
    const int on = 1;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0)
        return fd;
    int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(fd);
    errno = cause;
    return -1;
}

static bool connect_to_server(const socket_config *config, const io_table *table, const char *name, int *fd,
                              silt_error *err) {
    silt_span at = properties_find(table->properties, "hostname")->value_at;
    char port[8];
    snprintf(port, sizeof port, "%u", (unsigned)(uint16_t)config->port);
    const struct addrinfo kind = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses = NULL;
    int status = getaddrinfo(config->hostname, port, &kind, &addresses);
    if (status != 0)
        return silt_fail(err, SILT_CONNECTION_FAILED, at, "cannot find host \"%s\": %s", config->hostname,
                         gai_strerror(status));
    *fd = -1;
    int cause = 0;
    for (const struct addrinfo *address = addresses; address && *fd < 0 && cause != EINTR; address = address->ai_next) {
        *fd = connect_to_address(address);
        cause = errno;
    }
    freeaddrinfo(addresses);
    if (*fd >= 0)
        return true;
    error_set(err, SILT_CONNECTION_FAILED, at, "cannot connect to %s: %s", name, strerror(cause));
    return silt_hint(err, "Silt is the client, so start the server first, as with \"nc -lk %s\".", port);
}

static bool claim_piece(silt_source *base, size_t split, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    (void)split;
    stream_piece piece;
    TRY(record_stream_claim(&((socket_source *)base)->stream, size_hint, arena, &piece, out, err));
    if (out->status == CLAIM_READY)
        out->piece = arena_copy(arena, &piece, sizeof piece);
    return true;
}

static bool read_piece(silt_source *base, void *piece, silt_arena *arena, silt_reader **out, silt_error *err) {
    (void)base;
    (void)err;
    *out = stream_piece_read(piece, NULL, arena);
    return true;
}

static void finish_piece(silt_source *base, void *piece, silt_reader *reader) {
    (void)base;
    (void)piece;
    stream_piece_finish(reader);
}

static bool settle_piece(silt_source *base, size_t split, void *piece) {
    (void)base;
    (void)split;
    stream_piece_settle(piece);
    return true;
}

static bool name_culprit(silt_source *base, void *piece, silt_arena *arena, source_culprit *out) {
    (void)base;
    (void)arena;
    return stream_piece_name_culprit(piece, out);
}

static void locate_fault(silt_source *base, void *piece, silt_error *err) {
    (void)base;
    stream_piece_locate(piece, err);
}

static void close_source(silt_source *base) {
    socket_source *source = (socket_source *)base;
    record_stream_close(&source->stream);
    record_format_close(&source->format);
}

static bool describe(const io_table *table, silt_arena *arena, io_traits *out, silt_error *err) {
    socket_config config = {0};
    *out = (io_traits){.is_unbounded = true};
    TRY(record_format_describe(&socket_connector, table, &config, arena, out, err));
    out->idle_timeout_us = config.idle_timeout_us;
    return true;
}

static bool open_source(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                        silt_error *err) {
    socket_config config = {0};
    socket_source *source = ARENA_NEW(arena, socket_source);
    source->source = (silt_source){.split_count = 1,
                                   .is_live = true,
                                   .claim = claim_piece,
                                   .read = read_piece,
                                   .finish = finish_piece,
                                   .settle = settle_piece,
                                   .locate = locate_fault,
                                   .name_culprit = name_culprit,
                                   .close = close_source};
    TRY(record_format_open(&socket_connector, table, &config, NULL, request, arena, &source->format, err));
    source->origin =
        (record_origin){arena_printf(arena, "%s:%d", config.hostname, (int)config.port), PIPE_HEADER_LINES};

    int fd = -1;
    TRY(connect_to_server(&config, table, source->origin.name, &fd, err));
    byte_stream *bytes = byte_stream_from_descriptor(fd);
    if (config.delimiter != '\n')
        byte_stream_delimit(&bytes, (char)config.delimiter);
    if (!record_stream_open(&source->format, &source->origin, bytes, &source->stream, err)) {
        close_source(&source->source);
        return false;
    }
    *out = &source->source;
    return true;
}

const silt_connector socket_connector = {
    .name = "socket",
    .summary = "Reads records from a TCP server.",
    .options = socket_options,
    .describe = describe,
    .open_source = open_source,
};
