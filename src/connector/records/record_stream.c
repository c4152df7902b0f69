#include "connector/records/record_stream.h"

#include "base/clock.h"

enum {
    LONG_RECORD_BYTES = 256 << 10,
    SEARCH_BYTES_PER_US = 256, /* A fraction of the speed of a search. */
};

bool record_stream_open(record_format *format, const record_origin *origin, byte_stream *bytes, record_stream *out,
                        silt_error *err) {
    *out = (record_stream){.format = format, .origin = origin, .bytes = bytes};
    return !format->charset || byte_stream_to_utf8(&out->bytes, format->charset, err);
}

static void close_bytes(record_stream *stream) {
    if (stream->bytes)
        stream->bytes->close(stream->bytes);
    stream->bytes = NULL;
}

void record_stream_close(record_stream *stream) {
    close_bytes(stream);
    buffer_free(&stream->pending);
}

/* Reads until `target` bytes are pending, the stream ends, or it has no more for now. */
static bool fill(record_stream *stream, size_t target, silt_error *err) {
    silt_buffer *pending = &stream->pending;
    while (stream->bytes && pending->length < target) {
        size_t room = MAX(target - pending->length, (size_t)BYTE_STREAM_LEAST_ROOM);
        byte_stream_result got;
        if (!stream->bytes->read(stream->bytes, buffer_reserve(pending, room + FORMAT_PADDING), room, &got, err)) {
            /* Where an archive or a connection breaks has little to do with lines. */
            bool is_in_text = strcmp(err->sqlstate, SILT_BAD_ENCODING) == 0;
            uint64_t line = is_in_text ? line_number_of(lines_after(stream->lines, pending->data, pending->length)) : 0;
            return record_error_place(err, stream->origin, line);
        }
        pending->length += got.length;
        memset(pending->data + pending->length, 0, FORMAT_PADDING);
        if (got.at_end)
            close_bytes(stream);
        if (got.length == 0)
            break;
    }
    return true;
}

static void consume(record_stream *stream, size_t length) {
    silt_buffer *pending = &stream->pending;
    stream->lines = lines_after(stream->lines, pending->data, length);
    stream->offset += length;
    pending->length -= length;
    memmove(pending->data, pending->data + length, pending->length);
    stream->searched = 0;
}

static bool read_head(record_stream *stream, silt_error *err) {
    const silt_buffer *pending = &stream->pending;
    const format_input input = {pending->data, pending->length, pending->length, .ends_input = !stream->bytes};
    if (!input.ends_input && !record_head_is_whole(stream->origin, input.bytes, input.length))
        return true;
    format_head head;
    TRY(record_format_read_head(stream->format, stream->origin, &input, &head, err));
    stream->decoder = head.decoder;
    consume(stream, head.data_offset);
    return true;
}

/* Gives the length of the pending records that are whole, which may be 0. */
static bool search(record_stream *stream, size_t *whole, silt_error *err) {
    const silt_buffer *pending = &stream->pending;
    if (!stream->decoder)
        TRY(read_head(stream, err));
    if (stream->decoder && stream->offset < stream->resume_offset)
        consume(stream, MIN(stream->resume_offset - stream->offset, pending->length));
    if (!stream->bytes)
        *whole = pending->length;
    else
        *whole = stream->decoder ? stream->decoder->whole_records(stream->decoder, pending->data, pending->length) : 0;
    if (*whole)
        return true;
    stream->searched = pending->length;
    stream->searched_at_us = clock_steady_us();
    if (pending->length <= FORMAT_MAX_RECORD_BYTES)
        return true;
    record_error_too_long(err);
    return record_error_place(err, stream->origin, line_number_of(stream->lines));
}

/* Searching a long record again for every few bytes that trickle in would take quadratic time. Gives the time before
 * which the next search should not be made, or 0. */
static int64_t postponed_until(const record_stream *stream) {
    if (stream->searched < LONG_RECORD_BYTES)
        return 0;
    int64_t due_us = stream->searched_at_us + (int64_t)(stream->searched / SEARCH_BYTES_PER_US);
    return due_us > clock_steady_us() ? due_us : 0;
}

bool record_stream_claim(record_stream *stream, size_t size_hint, silt_arena *arena, stream_piece *piece,
                         source_claim *out, silt_error *err) {
    *out = (source_claim){.status = CLAIM_END, .wait_fd = -1};
    const silt_buffer *pending = &stream->pending;
    size_t whole = 0;
    while (whole == 0 && stream->bytes) {
        size_t target = MIN(MAX(size_hint, 2 * stream->searched), (size_t)FORMAT_MAX_RECORD_BYTES + 1);
        TRY(fill(stream, target, err));
        bool is_drained = stream->bytes && pending->length < target;
        bool has_news = pending->length > stream->searched;
        int64_t later_us = is_drained && has_news ? postponed_until(stream) : 0;
        if (!is_drained || (has_news && !later_us))
            TRY(search(stream, &whole, err));
        if (whole == 0 && is_drained) {
            *out = (source_claim){.status = CLAIM_BLOCKED, .wait_fd = stream->bytes->wait_fd, .wait_until = later_us};
            return true;
        }
    }
    if (whole) {
        char *bytes = arena_alloc(arena, whole + FORMAT_PADDING);
        memcpy(bytes, pending->data, whole);
        memset(bytes + whole, 0, FORMAT_PADDING);
        *piece = (stream_piece){
            stream, bytes, whole, stream->lines, stream->offset + whole, .outcome.fault_offset = NO_OFFSET};
        *out = (source_claim){.status = CLAIM_READY, .piece = piece, .is_last = !stream->bytes, .wait_fd = -1};
        consume(stream, whole);
    }
    if (!stream->bytes)
        buffer_free(&stream->pending);
    return true;
}

silt_reader *stream_piece_read(stream_piece *piece, const silt_value *metadata, silt_arena *arena) {
    record_reader *reader = ARENA_NEW(arena, record_reader);
    *reader = (record_reader){.format = piece->stream->format,
                              .decoder = piece->stream->decoder,
                              .metadata = metadata,
                              .arena = arena,
                              .outcome = &piece->outcome};
    record_reader_init(reader);
    format_input *input = ARENA_NEW(arena, format_input);
    *input = (format_input){piece->bytes, piece->length, piece->length, .ends_input = true};
    record_reader_start(reader, input, 0);
    return &reader->reader;
}

void stream_piece_finish(silt_reader *reader) {
    record_reader_finish((record_reader *)reader);
}

static uint64_t line_at(const stream_piece *piece, size_t offset) {
    return line_number_of(lines_after(piece->lines, piece->bytes, MIN(offset, piece->length)));
}

void stream_piece_settle(const stream_piece *piece) {
    if (!piece->outcome.skipped)
        return;
    const record_format *format = piece->stream->format;
    uint64_t line = tally_count(format->skipped) ? 0 : line_at(piece, piece->outcome.first_skipped_offset);
    record_outcome_report(&piece->outcome, format, piece->stream->origin, line);
}

void stream_piece_locate(const stream_piece *piece, silt_error *err) {
    if (piece->outcome.fault_offset != NO_OFFSET)
        record_error_place(err, piece->stream->origin, line_at(piece, piece->outcome.fault_offset));
}

bool stream_piece_name_culprit(const stream_piece *piece, source_culprit *out) {
    size_t offset = piece->outcome.fault_offset;
    if (offset == NO_OFFSET)
        return false;
    record_name_culprit(piece->stream->decoder, piece->stream->origin, line_at(piece, offset), piece->bytes + offset,
                        piece->length - offset, out);
    return true;
}
