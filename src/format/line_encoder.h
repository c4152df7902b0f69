/* format/line_encoder.h: what every encoder that writes a change as one line shares. */
#pragma once

#include "io/sink.h"

enum { ROW_KIND_COUNT = 4, LINE_PIECE_STEP = 16 };

/* Fixed text, in an arena, so that it can be copied in whole steps. */
typedef struct {
    const char *bytes;
    size_t length;
} line_piece;

/* Empties the buffer. */
line_piece line_piece_take(silt_arena *arena, silt_buffer *text);

/* `out` has room for LINE_PIECE_STEP more bytes than the piece. Returns the end. */
static inline char *line_piece_copy(char *out, line_piece text) {
    for (size_t i = 0; i < text.length; i += LINE_PIECE_STEP)
        memcpy(out + i, text.bytes + i, LINE_PIECE_STEP);
    return out + text.length;
}

static inline void line_piece_put(silt_buffer *out, line_piece text) {
    line_piece_copy(buffer_reserve(out, text.length + LINE_PIECE_STEP), text);
    out->length += text.length;
}

typedef struct {
    char bytes[31];
    uint8_t length;
} spelt_value;

static inline void spelt_value_put(silt_buffer *out, const spelt_value *value) {
    memcpy(buffer_reserve(out, sizeof *value), value, sizeof *value);
    out->length += value->length;
}

typedef struct {
    const silt_batch *changes;
    const spelt_value **spelt; /* For each column: the text of its rows that are not NULL, if it was made ahead. */
} line_rows;

typedef struct line_encoder line_encoder;

/* Appends a change, with its line end. */
typedef bool line_writer(const line_encoder *lines, const line_rows *rows, size_t row, silt_buffer *out,
                         silt_error *err);

/* The first member of a format's own struct. */
struct line_encoder {
    silt_encoder encoder;
    line_writer *write_line;
    const char *charset; /* What lines are converted to. NULL for UTF-8. */
    /* Integers and timestamps are spelt a column at a time, which is quicker, if what follows a date is set. */
    char time_separator;
    bool quotes_times;
};

line_encoder line_encoder_of(line_writer *write_line);
/* `charset` may be NULL. One that spells ASCII in its own way is refused. */
MUST_USE bool line_encoder_set_charset(line_encoder *lines, const char *charset, silt_span at, silt_error *err);
