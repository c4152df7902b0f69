#include "connector/filesystem/one_file.h"

#include "connector/filesystem/listing.h"
#include "connector/filesystem/options.h"
#include "connector/filesystem/part_names.h"
#include "connector/filesystem/publish.h"
#include "connector/records/record_format.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { WRITE_SIZE = 256 << 10, PERMISSION_BITS = 0777 };

typedef struct {
    silt_sink sink;
    const char *name, *path;
    const char *hidden_path; /* Where it is written, until it has its name. NULL if it is written in place. */
    FILE *stream;
    silt_buffer lines;
} file_sink;

static bool fail_to_write(const file_sink *self, silt_error *err) {
    if (errno == EPIPE)
        return silt_fail(err, SILT_CANCELED, NO_SPAN, "%s was closed", self->name);
    return fail_on_path("write", self->name, err);
}

static bool write_out(file_sink *self, silt_error *err) {
    size_t length = self->lines.length;
    self->lines.length = 0;
    return !length || fwrite(self->lines.data, 1, length, self->stream) == length || fail_to_write(self, err);
}

static bool write_lines(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    file_sink *self = (file_sink *)sink;
    for (size_t row = 0; row < changes->row_count; row++) {
        const silt_text *line = &changes->columns[0].texts[row];
        buffer_append(&self->lines, text_data(line), line->length);
        if (self->lines.length >= WRITE_SIZE)
            TRY(write_out(self, err));
    }
    return true;
}

static bool prepare(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err) {
    file_sink *self = (file_sink *)sink;
    TRY(write_out(self, err));
    if (fflush(self->stream) != 0)
        return fail_to_write(self, err);
    /* Part of a result must not pass for the whole. */
    if (!self->hidden_path || !is_last || watermark != WATERMARK_END)
        return true;
    publish_add(pending, (publish_step){PUBLISH_RENAME, self->path, self->hidden_path});
    return fsync(fileno(self->stream)) == 0 || fail_to_write(self, err);
}

static bool commit(silt_sink *sink, const char *pending, size_t length, silt_error *err) {
    (void)sink;
    return publish_run(pending, length, false, err);
}

static void close_sink(silt_sink *sink) {
    file_sink *self = (file_sink *)sink;
    if (self->stream && self->stream != stdout)
        (void)fclose(self->stream);
    if (self->hidden_path)
        unlink(self->hidden_path);
    buffer_free(&self->lines);
}

static bool open_encoder(const io_table *table, silt_reporter *reporter, silt_arena *arena, const silt_encoder **out,
                         silt_error *err) {
    const silt_format *format = NULL;
    const void *config = NULL;
    TRY(record_format_configure(&filesystem_connector, table, &(filesystem_config){0}, arena, &format, &config, err));
    return format->new_encoder(config, table, reporter, arena, out, err);
}

/* The names are a row of strings, so that they are quoted and encoded as the rows are. */
static bool write_header(file_sink *self, const io_table *table, silt_reporter *reporter, silt_arena *arena,
                         silt_error *err) {
    io_column *columns = ARENA_ARRAY(arena, io_column, table->column_count);
    silt_batch names = {.columns = ARENA_ARRAY(arena, silt_column, table->column_count),
                        .column_count = table->column_count,
                        .row_count = 1};
    for (int i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        columns[i] = (io_column){name, &type_string};
        names.columns[i] = column_repeat(arena, &type_string, (silt_value){.text = text_view(name, strlen(name))}, 1);
    }
    io_table *of_names = arena_copy(arena, table, sizeof *table);
    of_names->columns = columns;
    const silt_encoder *encoder = NULL;
    silt_column line;
    TRY(open_encoder(of_names, reporter, arena, &encoder, err) && encoder->encode(encoder, &names, arena, &line, err));
    return write_lines(&self->sink, &(silt_batch){.columns = &line, .column_count = 1, .row_count = 1}, err);
}

/* A file that is replaced keeps its permissions, and a link to it stays a link. */
static bool open_hidden(file_sink *self, const struct stat *old, silt_arena *arena, silt_error *err) {
    if (old) {
        char *resolved = access(self->path, W_OK) == 0 ? realpath(self->path, NULL) : NULL;
        if (!resolved)
            return fail_to_write(self, err);
        self->path = arena_strdup(arena, resolved);
        free(resolved);
    }
    int folder_length = (int)(strrchr(self->path, '/') - self->path);
    const char *hidden = arena_printf(arena, "%.*s/.%s.inprogress", folder_length, self->path, writer_id_new().text);
    int fd = open(hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    if (fd < 0)
        return fail_to_write(self, err);
    self->hidden_path = hidden;
    self->stream = fdopen(fd, "w");
    return (self->stream && (!old || fchmod(fd, old->st_mode & PERMISSION_BITS) == 0)) || fail_to_write(self, err);
}

static bool open_stream(file_sink *self, const io_table *table, silt_arena *arena, silt_error *err) {
    TRY(listing_root(table, arena, &self->path, err));
    if (!self->path || strcmp(self->path, "/dev/stdout") == 0) {
        self->name = "standard output";
        self->stream = stdout;
        return true;
    }
    self->name = properties_find(table->properties, "path")->value;
    struct stat status;
    bool exists = stat(self->path, &status) == 0;
    if (!exists || S_ISREG(status.st_mode))
        return open_hidden(self, exists ? &status : NULL, arena, err);
    self->stream = fopen(self->path, "we");
    return self->stream || fail_to_write(self, err);
}

static bool open_sink(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err) {
    file_sink *self = ARENA_NEW(arena, file_sink);
    self->sink =
        (silt_sink){.write = write_lines, .prepare = prepare, .commit = commit, .recover = commit, .close = close_sink};
    bool has_header = ((const one_file_spec *)table)->has_header;
    if (!open_encoder(table, request->reporter, arena, &self->sink.encoder, err) ||
        !open_stream(self, table, arena, err) ||
        (has_header && !write_header(self, table, request->reporter, arena, err))) {
        close_sink(&self->sink);
        return false;
    }
    *out = &self->sink;
    return true;
}

const silt_connector one_file_connector = {.name = "filesystem", .open_sink = open_sink};
