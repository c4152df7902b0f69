#include "connector/filesystem/source.h"

#include "base/clock.h"
#include "connector/filesystem/listing.h"
#include "connector/filesystem/options.h"
#include "connector/filesystem/pipe.h"
#include "connector/filesystem/ranges.h"
#include "connector/records/record_stream.h"

#include <strings.h>
#include <utf8proc.h>

enum { METADATA_PATH, METADATA_NAME, METADATA_SIZE, METADATA_MODIFIED, METADATA_COUNT };

static const silt_type modification_time_type = {.id = TYPE_TIMESTAMP_LTZ, .storage = STORAGE_I64, .precision = 3};

const io_metadata filesystem_metadata[] = {
    [METADATA_PATH] = {"file.path", &type_string},
    [METADATA_NAME] = {"file.name", &type_string},
    [METADATA_SIZE] = {"file.size", &type_bigint},
    [METADATA_MODIFIED] = {"file.modification-time", &modification_time_type},
    [METADATA_COUNT] = {0},
};

typedef struct {
    const char *ending;
    void (*decompress)(byte_stream **stream); /* NULL for one that is refused. */
} file_compression;

static const file_compression compressions[] = {
    {".gz", byte_stream_inflate},
    {".gzip", byte_stream_inflate},
    {".deflate", byte_stream_inflate},
    {".zst", byte_stream_unzstd},
    {".zstd", byte_stream_unzstd},
    {".bz2"},
    {".xz"},
    {".lz4"},
    {".snappy"},
};

typedef struct {
    input_file *file;
    record_origin origin;
    const file_compression *compression; /* May be NULL. */
    bool is_stream;                      /* It can only be read in order. */
    union {
        range_split ranges;
        record_stream stream; /* Zeroed until it is first needed. */
    };
} file_split;

typedef struct {
    const file_split *split;
    union {
        range_piece range;
        stream_piece streamed;
    };
} file_piece;

typedef struct {
    silt_source source;
    record_format format;
    file_split *splits;
} file_source;

static bool open_stream(file_source *source, file_split *split, silt_error *err) {
    byte_stream *bytes = NULL;
    if (split->file->is_regular)
        bytes = input_file_stream(split->file);
    else if (!pipe_open(split->file, &bytes, err))
        return record_error_place(err, &split->origin, 0);
    if (split->compression)
        split->compression->decompress(&bytes);
    return record_stream_open(&source->format, &split->origin, bytes, &split->stream, err);
}

static bool claim_piece(silt_source *base, size_t index, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    file_source *source = (file_source *)base;
    file_split *split = &source->splits[index];
    file_piece piece = {.split = split};
    if (split->is_stream) {
        if (!split->stream.format)
            TRY(open_stream(source, split, err));
        TRY(record_stream_claim(&split->stream, size_hint, arena, &piece.streamed, out, err));
    } else {
        TRY(range_split_claim(&split->ranges, size_hint, arena, &piece.range, out, err));
    }
    if (out->status == CLAIM_READY)
        out->piece = arena_copy(arena, &piece, sizeof piece);
    return true;
}

/* A path is any bytes, but a STRING is UTF-8, so a byte that does not fit becomes a question mark. */
static silt_text text_of_path(const char *path, silt_arena *arena) {
    size_t length = strlen(path);
    char *text = arena_copy(arena, path, length);
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t code_point = 0;
        utf8proc_ssize_t width =
            utf8proc_iterate((const utf8proc_uint8_t *)text + at, (utf8proc_ssize_t)(length - at), &code_point);
        if (width < 0)
            text[at++] = '?';
        else
            at += (size_t)width;
    }
    return text_view(text, length);
}

static const silt_value *metadata_of(const input_file *file, silt_arena *arena) {
    const char *slash = strrchr(file->path, '/');
    silt_value *values = ARENA_ZEROS(arena, silt_value, METADATA_COUNT);
    values[METADATA_PATH].text = text_of_path(file->path, arena);
    values[METADATA_NAME].text = text_of_path(slash ? slash + 1 : file->path, arena);
    values[METADATA_SIZE].i64 = (int64_t)file->size;
    values[METADATA_MODIFIED].i64 = floor_divide(file->modified_us, US_PER_MS) * US_PER_MS;
    return values;
}

static bool read_piece(silt_source *base, void *claimed, silt_arena *arena, silt_reader **out, silt_error *err) {
    (void)base;
    file_piece *piece = claimed;
    const silt_value *metadata = metadata_of(piece->split->file, arena);
    if (!piece->split->is_stream)
        return range_piece_read(&piece->range, metadata, arena, out, err);
    *out = stream_piece_read(&piece->streamed, metadata, arena);
    return true;
}

static void finish_piece(silt_source *base, void *claimed, silt_reader *reader) {
    (void)base;
    file_piece *piece = claimed;
    if (piece->split->is_stream)
        stream_piece_finish(reader);
    else
        range_piece_finish(&piece->range, reader);
}

static bool settle_piece(silt_source *base, size_t index, void *claimed) {
    (void)base;
    (void)index;
    file_piece *piece = claimed;
    if (!piece->split->is_stream)
        return range_piece_settle(&piece->range);
    stream_piece_settle(&piece->streamed);
    return true;
}

static void locate_fault(silt_source *base, void *claimed, silt_error *err) {
    (void)base;
    const file_piece *piece = claimed;
    if (piece->split->is_stream)
        stream_piece_locate(&piece->streamed, err);
    else
        range_piece_locate(&piece->range, err);
}

static void close_source(silt_source *base) {
    file_source *source = (file_source *)base;
    for (size_t i = 0; i < base->split_count; i++) {
        file_split *split = &source->splits[i];
        if (split->is_stream)
            record_stream_close(&split->stream);
        input_file_release(split->file);
    }
    record_format_close(&source->format);
}

static const file_compression *compression_of(const char *path) {
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < COUNT_OF(compressions); i++) {
        if (strcasecmp(ending, compressions[i].ending) == 0)
            return &compressions[i];
    }
    return NULL;
}

static bool add_split(file_source *source, input_file *file, silt_error *err) {
    file_split *split = &source->splits[source->source.split_count++];
    split->file = file;
    split->origin = (record_origin){file->name, file->is_regular ? FILE_HEADER_LINES : PIPE_HEADER_LINES};
    split->compression = compression_of(file->path);
    if (split->compression && !split->compression->decompress) {
        error_set(err, SILT_UNSUPPORTED, NO_SPAN, "%s: cannot decompress %s files", file->name,
                  split->compression->ending);
        return silt_hint(err, "Use gzip or zstd, or decompress it into a pipe and set 'path' = '-'.");
    }
    split->is_stream = !file->is_regular || split->compression || source->format.charset;
    if (!split->is_stream)
        split->ranges = (range_split){&source->format, &split->origin, file};
    if (file->is_regular)
        return true;
    source->source.is_live = true;
    return open_stream(source, split, err);
}

bool filesystem_open_source(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                            silt_error *err) {
    file_source *source = ARENA_NEW(arena, file_source);
    source->source = (silt_source){.claim = claim_piece,
                                   .read = read_piece,
                                   .finish = finish_piece,
                                   .settle = settle_piece,
                                   .locate = locate_fault,
                                   .close = close_source};
    filesystem_config config = {0};
    TRY(record_format_open(&filesystem_connector, table, &config, filesystem_metadata, request, arena, &source->format,
                           err));
    input_files files;
    TRY(listing_find(table, request->reporter, arena, &files, err));
    source->splits = ARENA_ZEROS(arena, file_split, files.count);
    for (size_t i = 0; i < files.count; i++) {
        if (!add_split(source, &files.items[i], err)) {
            close_source(&source->source);
            return false;
        }
    }
    *out = &source->source;
    return true;
}
