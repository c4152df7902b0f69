/* The print connector: each change as a line on standard output or standard error. */
#include "connector/common_options.h"
#include "format/output.h"
#include "io/connector.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

extern const silt_connector print_connector;

enum { WRITE_SIZE = 64 << 10 };

typedef struct {
    const char *identifier;
    bool standard_error;
} print_config;

static const silt_option print_options[] = {
    {.name = "print-identifier",
     .type = OPTION_TEXT,
     .offset = offsetof(print_config, identifier),
     .help = "Starts each line, followed by \"> \"."},
    {.name = "standard-error",
     .type = OPTION_BOOL,
     .offset = offsetof(print_config, standard_error),
     .fallback = "false",
     .help = "Prints to standard error instead of standard output."},
    {0},
};

typedef struct {
    silt_sink sink;
    FILE *stream;
    silt_buffer lines;
} print_sink;

static bool configure(const io_table *table, print_config *config, silt_error *err) {
    const silt_option_group groups[] = {{"", print_options, config}, common_options};
    return options_fill(table->properties, groups, COUNT_OF(groups), "connector \"print\"", table->at, err);
}

/* Returns 0 or an errno. Unlike stdio, this loses nothing to a signal or to a pipe that does not block. */
static int write_all(int fd, const char *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static bool flush(silt_sink *sink, silt_error *err) {
    print_sink *print = (print_sink *)sink;
    if (print->lines.length == 0)
        return true;
    /* The stream's lock keeps the lines of other jobs from landing in the middle of these. */
    flockfile(print->stream);
    fflush(print->stream);
    int failure = write_all(fileno(print->stream), print->lines.data, print->lines.length);
    funlockfile(print->stream);
    print->lines.length = 0;
    const char *name = print->stream == stderr ? "standard error" : "standard output";
    if (failure == EPIPE)
        return silt_fail(err, SILT_CANCELED, NO_SPAN, "%s was closed", name);
    return !failure || silt_fail(err, SILT_IO, NO_SPAN, "cannot write to %s: %s", name, strerror(failure));
}

static bool write_lines(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    print_sink *print = (print_sink *)sink;
    for (size_t row = 0; row < changes->row_count; row++) {
        const silt_text *line = &changes->columns[0].texts[row];
        buffer_append(&print->lines, text_data(line), line->length);
        if (print->lines.length >= WRITE_SIZE)
            TRY(flush(sink, err));
    }
    return true;
}

static void close_sink(silt_sink *sink) {
    buffer_free(&((print_sink *)sink)->lines);
}

static bool describe(const io_table *table, silt_arena *arena, io_traits *out, silt_error *err) {
    (void)arena;
    *out = (io_traits){.sink_changes = CHANGES_ALL};
    return configure(table, &(print_config){0}, err);
}

static bool open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err) {
    (void)request;
    print_config config = {0};
    TRY(configure(table, &config, err));
    silt_field *columns = ARENA_ARRAY(arena, silt_field, table->column_count);
    output_config output = {.form = OUTPUT_CHANGELOG, .columns = columns, .zone = table->zone};
    for (int i = 0; i < table->column_count; i++) {
        if (!table->columns[i].metadata_key)
            columns[output.column_count++] = (silt_field){table->columns[i].name, table->columns[i].type};
    }
    if (config.identifier && *config.identifier)
        output.prefix = arena_printf(arena, "%s> ", config.identifier);

    print_sink *print = ARENA_NEW(arena, print_sink);
    print->sink = (silt_sink){
        .encoder = output_encoder(arena, &output), .write = write_lines, .flush = flush, .close = close_sink};
    print->stream = config.standard_error ? stderr : stdout;
    *out = &print->sink;
    return true;
}

const silt_connector print_connector = {
    .name = "print",
    .summary = "Prints each change as a line.",
    .options = print_options,
    .describe = describe,
    .open_sink = open_sink,
};
