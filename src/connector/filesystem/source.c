#include "connector/filesystem/source.h"

#include "base/clock.h"
#include "connector/filesystem/file_source.h"
#include "connector/filesystem/part_names.h"
#include "connector/filesystem/pipe.h"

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

static bool open_stream(file_source *source, file_split *split, silt_error *err) {
    byte_stream *bytes = NULL;
    if (split->file.is_regular)
        bytes = input_file_stream(&split->file);
    else if (!pipe_open(&split->file, &bytes, err))
        return record_error_place(err, &split->origin, 0);
    if (split->compression)
        split->compression->decompress(&bytes);
    TRY(record_stream_open(&source->format, &split->origin, bytes, &split->stream, err));
    split->stream.resume_offset = split->first.offset;
    return true;
}

file_split *file_source_at(file_source *source, size_t number) {
    pthread_mutex_lock(&source->files_lock);
    file_split *split = number < source->files.count ? source->files.items[number] : NULL;
    pthread_mutex_unlock(&source->files_lock);
    return split;
}

static const char *name_file(silt_source *base, size_t index, const void *claimed) {
    file_source *source = (file_source *)base;
    if (claimed)
        return ((const file_piece *)claimed)->split->file.name;
    if (source->reads_in_turn || (base->has_lookout && index == 0))
        return NULL;
    return file_source_at(source, index - base->has_lookout)->file.name;
}

static bool claim_from_file(file_source *source, size_t index, size_t size_hint, silt_arena *arena, source_claim *out,
                            silt_error *err) {
    file_split *split = file_source_at(source, index);
    file_piece piece = {.split = split};
    if (split->is_stream) {
        if (!split->stream.format)
            TRY(open_stream(source, split, err));
        TRY(record_stream_claim(&split->stream, size_hint, arena, &piece.streamed, out, err));
    } else {
        TRY(range_split_claim(&split->ranges, size_hint, arena, &piece.range, out, err));
    }
    piece.ends_file = out->is_last;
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

/* The values of the partition follow the connector's own metadata. */
static const io_metadata *list_metadata(const partition_scheme *scheme, silt_arena *arena) {
    io_metadata *list = ARENA_ZEROS(arena, io_metadata, METADATA_COUNT + scheme->count + 1);
    memcpy(list, filesystem_metadata, sizeof filesystem_metadata);
    for (int level = 0; level < scheme->count; level++)
        list[METADATA_COUNT + level] = (io_metadata){scheme->prefixes[level], partition_column(scheme, level)->type};
    return list;
}

static const silt_value *metadata_of(const partition_scheme *scheme, const input_file *file, silt_arena *arena) {
    const char *slash = strrchr(file->path, '/');
    silt_value *values = ARENA_ZEROS(arena, silt_value, METADATA_COUNT + scheme->count);
    for (int level = 0; level < scheme->count; level++)
        values[METADATA_COUNT + level] = file->partition[level];
    values[METADATA_PATH].text = text_of_path(file->path, arena);
    values[METADATA_NAME].text = text_of_path(slash ? slash + 1 : file->path, arena);
    values[METADATA_SIZE].i64 = (int64_t)file->size;
    values[METADATA_MODIFIED].i64 = floor_divide(file->modified_us, US_PER_MS) * US_PER_MS;
    return values;
}

static bool read_piece(silt_source *base, void *claimed, silt_arena *arena, silt_reader **out, silt_error *err) {
    file_piece *piece = claimed;
    const silt_value *metadata = metadata_of(&((file_source *)base)->scheme, &piece->split->file, arena);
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
    for (size_t i = 0; i < source->files.count; i++) {
        file_split *split = source->files.items[i];
        if (split->is_stream)
            record_stream_close(&split->stream);
        input_file_release(&split->file);
    }
    lookout_close(&source->lookout);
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

static size_t header_lines_of(const input_file *file) {
    if (!file->is_regular)
        return PIPE_HEADER_LINES;
    return part_name_is_from_sink(file->path) ? 0 : FILE_HEADER_LINES;
}

bool file_source_add(file_source *source, const input_file *file, file_bookmark first, silt_error *err) {
    file_split *split = ARENA_NEW(source->arena, file_split);
    split->file = *file;
    split->first = first;
    split->number = source->files.count;
    split->origin = (record_origin){file->name, header_lines_of(file)};
    split->compression = compression_of(file->path);
    if (split->compression && !split->compression->decompress) {
        error_set(err, SILT_UNSUPPORTED, NO_SPAN, "%s: cannot decompress %s files", file->name,
                  split->compression->ending);
        return silt_hint(err, "Use gzip or zstd, or decompress it into a pipe and set 'path' = '-'.");
    }
    split->is_stream = !file->is_regular || split->compression || source->format.charset;
    if (!split->is_stream)
        split->ranges = (range_split){&source->format, &split->origin, &split->file, .resume_offset = first.offset};
    pthread_mutex_lock(&source->files_lock);
    ARENA_PUSH(source->arena, &source->files, split);
    pthread_mutex_unlock(&source->files_lock);
    return file->is_regular || open_stream(source, split, err);
}

/* Answers as a lookout does. */
static bool look_for_files(file_source *source, source_claim *out, silt_error *err) {
    input_files found = {0};
    bool ok = lookout_find(&source->lookout, &found, err);
    for (size_t i = 0; ok && i < found.count; i++)
        ok = file_source_add(source, &found.items[i], bookmark_of(&found.items[i], 0), err);
    free(found.items);
    *out = (source_claim){.status = CLAIM_BLOCKED,
                          .wait_fd = -1,
                          .wait_until = source->lookout.next_look_us,
                          .has_backlog = source->lookout.has_backlog,
                          .split_count = 1 + source->files.count};
    return ok;
}

static bool claim_piece(silt_source *base, size_t index, size_t size_hint, silt_arena *arena, source_claim *out,
                        silt_error *err) {
    file_source *source = (file_source *)base;
    if (base->has_lookout && index == 0)
        return look_for_files(source, out, err);
    return claim_from_file(source, index - base->has_lookout, size_hint, arena, out, err);
}

static bool claim_in_turn(silt_source *base, size_t index, size_t size_hint, silt_arena *arena, source_claim *out,
                          silt_error *err) {
    (void)index;
    file_source *source = (file_source *)base;
    do {
        if (source->current_file == source->files.count)
            TRY(look_for_files(source, out, err));
        if (source->current_file == source->files.count)
            return true;
        TRY(claim_from_file(source, source->current_file, size_hint, arena, out, err));
        source->current_file += out->status == CLAIM_END || out->is_last;
    } while (out->status == CLAIM_END);
    out->is_last = false;
    return true;
}

static void report_skipped(void *reporter, const char *name, const char *reason) {
    report_notice(reporter, "%s: %s", name, reason);
}

static bool list_files(file_source *source, const source_request *request, silt_error *err) {
    if (request->position_count)
        return file_source_resume(source, request, err);
    listing_request listing = {&source->scheme, request->filter, .skipped = report_skipped,
                               .context = request->reporter};
    input_files files;
    TRY(listing_find(&listing, source->arena, &files, err));
    for (size_t i = 0; i < files.count; i++) {
        TRY(file_source_add(source, &files.items[i], bookmark_of(&files.items[i], 0), err));
        source->source.is_live |= !files.items[i].is_regular;
    }
    source->source.split_count = files.count;
    if (source->source.is_live)
        source->source.position = NULL; /* A pipe cannot be read again. */
    return true;
}

/* Live splits are read in no fixed order. So files are splits only where each needs a watermark of its own, and not
 * where they hold changes, whose order is their meaning. */
static bool watch_files(file_source *source, const source_request *request, int64_t interval_us, silt_error *err) {
    const io_table *table = source->scheme.table;
    const char *root = NULL;
    TRY(listing_root(table, source->arena, &root, err));
    struct stat status;
    if (!root || (stat(root, &status) == 0 && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)))
        return filesystem_refuse_option(table, "source.monitor-interval", "needs a folder, not a pipe", err);
    source->lookout = (file_lookout){{&source->scheme, request->filter}, request->reporter, interval_us};
    source->source.is_live = true;
    source->source.split_count = 1;
    source->source.has_lookout = request->has_watermark && source->format.format->changes == CHANGES_INSERT;
    source->reads_in_turn = !source->source.has_lookout;
    if (source->reads_in_turn)
        source->source.claim = claim_in_turn;
    if (request->position_count)
        TRY(file_source_resume(source, request, err));
    source_claim first;
    return look_for_files(source, &first, err);
}

bool filesystem_open_source(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                            silt_error *err) {
    file_source *source = ARENA_NEW(arena, file_source);
    *source = (file_source){.arena = arena, .files_lock = PTHREAD_MUTEX_INITIALIZER};
    source->source = (silt_source){.claim = claim_piece,
                                   .read = read_piece,
                                   .finish = finish_piece,
                                   .settle = settle_piece,
                                   .locate = locate_fault,
                                   .name_culprit = file_source_name_culprit,
                                   .name_file = name_file,
                                   .position = file_source_position,
                                   .close = close_source};
    filesystem_config config;
    TRY(filesystem_configure(table, arena, &config, err));
    TRY(partition_scheme_make(table, config.default_partition, arena, &source->scheme, err));
    TRY(record_format_open(&filesystem_connector, partition_stored_table(&source->scheme, arena), &config,
                           list_metadata(&source->scheme, arena), request, arena, &source->format, err));
    int64_t interval_us = config.monitor_interval_us;
    if (!(interval_us ? watch_files(source, request, interval_us, err) : list_files(source, request, err))) {
        close_source(&source->source);
        return false;
    }
    *out = &source->source;
    return true;
}
