/* connector/records/record_stream.h: a byte stream as a split. Claiming cuts it into pieces of whole records, which
 * are then decoded in parallel. These functions follow the rules of their namesakes in io/source.h. */
#pragma once

#include "base/buffer.h"
#include "connector/records/byte_stream.h"
#include "connector/records/lines.h"
#include "connector/records/record_reader.h"

typedef struct {
    record_format *format;
    const record_origin *origin;
    byte_stream *bytes;          /* NULL once it has ended. */
    const silt_decoder *decoder; /* NULL until the head is read. */
    silt_buffer pending;         /* Read but not claimed. Starts with a record. */
    size_t searched;             /* So much of `pending` is known to hold no whole record, */
    int64_t searched_at_us;      /* as of this time. */
    line_counter lines;          /* At the start of `pending`. */
    uint64_t offset;             /* Of that, in the bytes as they are decoded. */
    uint64_t resume_offset;      /* The records before this were read by an earlier run. */
} record_stream;

typedef struct {
    const record_stream *stream;
    const char *bytes;
    size_t length;
    line_counter lines;
    uint64_t end_offset;
    record_outcome outcome;
} stream_piece;

/* Takes over `bytes`, and converts them from the format's charset. Close the stream even after a failure. */
MUST_USE bool record_stream_open(record_format *format, const record_origin *origin, byte_stream *bytes,
                                 record_stream *out, silt_error *err);
/* Harmless on a zeroed stream. Claimed pieces stay valid. */
void record_stream_close(record_stream *stream);

/* Fills in `piece`, if `out` says that one is ready. */
MUST_USE bool record_stream_claim(record_stream *stream, size_t size_hint, silt_arena *arena, stream_piece *piece,
                                  source_claim *out, silt_error *err);
silt_reader *stream_piece_read(stream_piece *piece, const silt_value *metadata, silt_arena *arena);
void stream_piece_finish(silt_reader *reader);
void stream_piece_settle(const stream_piece *piece);
void stream_piece_locate(const stream_piece *piece, silt_error *err);
bool stream_piece_name_culprit(const stream_piece *piece, source_culprit *out);
