#include "format/line_encoder.h"

#include "base/utf8.h"

#include <iconv.h>
#include <strings.h>

enum { GUESSED_VALUE_SIZE = 24, MOST_CHARSET_GROWTH = 8 };

line_piece line_piece_take(silt_arena *arena, silt_buffer *text) {
    line_piece taken = {arena_strndup(arena, buffer_string(text), text->length), text->length};
    text->length = 0;
    return taken;
}

/* Appends the text in the converter's charset. Returns the first character that it lacks, or NULL. */
static const char *convert(iconv_t converter, const char *text, size_t length, silt_buffer *out) {
    size_t room = length * MOST_CHARSET_GROWTH;
    char *to = buffer_reserve(out, room);
    char *from = (char *)text;
    size_t result = iconv(converter, &from, &length, &to, &room);
    out->length = (size_t)(to - out->data);
    return result == (size_t)-1 ? from : NULL;
}

static bool open_converter(const char *charset, silt_span at, iconv_t *out, silt_error *err) {
    *out = iconv_open(charset, "UTF-8");
    return (intptr_t)*out != -1 || silt_fail(err, SILT_BAD_PARAMETER, at, "cannot write charset \"%s\"", charset);
}

static void close_converter(void *converter) {
    iconv_close(converter);
}

static bool write_converted_line(const line_encoder *lines, iconv_t converter, const silt_batch *changes, size_t row,
                                 silt_buffer *out, silt_error *err) {
    SCOPED(buffer_free) silt_buffer line = {0};
    TRY(lines->write_line(lines, changes, row, &line, err));
    const char *lacking = convert(converter, line.data, line.length, out);
    return !lacking || silt_fail(err, SILT_BAD_ENCODING, NO_SPAN, "charset %s lacks the first character of \"%s\"",
                                 lines->charset, excerpt_of(lacking, line.data + line.length - 1).text);
}

static bool encode(const silt_encoder *encoder, const silt_batch *changes, silt_arena *arena, silt_column *out,
                   silt_error *err) {
    const line_encoder *lines = (const line_encoder *)encoder;
    iconv_t converter = NULL;
    if (lines->charset) {
        TRY(open_converter(lines->charset, NO_SPAN, &converter, err));
        arena_defer(arena, close_converter, converter);
    }
    SCOPED(buffer_free) silt_buffer text = {0};
    buffer_reserve(&text, changes->row_count * (size_t)(changes->column_count + 1) * GUESSED_VALUE_SIZE);
    *out = column_new(arena, &type_bytes, changes->row_count);
    for (size_t row = 0; row < changes->row_count; row++) {
        size_t start = text.length;
        TRY(converter ? write_converted_line(lines, converter, changes, row, &text, err)
                      : lines->write_line(lines, changes, row, &text, err));
        if (text.length - start > TEXT_MAX_BYTES)
            return silt_fail(err, SILT_LIMIT, NO_SPAN, "a row is longer than %d MB as text", TEXT_MAX_BYTES >> 20);
        out->texts[row].length = (uint32_t)(text.length - start);
    }
    /* The views wait until now, because the buffer moves as it grows. */
    memset(buffer_reserve(&text, ARENA_SLACK), 0, ARENA_SLACK);
    const char *line = text.data;
    arena_defer(arena, free, text.data);
    text = (silt_buffer){0};
    for (size_t row = 0; row < changes->row_count; row++) {
        out->texts[row] = text_view_padded(line, out->texts[row].length);
        line += out->texts[row].length;
    }
    return true;
}

line_encoder line_encoder_of(line_writer *write_line) {
    return (line_encoder){.encoder = {encode}, .write_line = write_line};
}

bool line_encoder_set_charset(line_encoder *lines, const char *charset, silt_span at, silt_error *err) {
    if (!charset || strcasecmp(charset, "UTF-8") == 0 || strcasecmp(charset, "UTF8") == 0)
        return true;
    iconv_t converter;
    TRY(open_converter(charset, at, &converter, err));
    SCOPED(buffer_free) silt_buffer sample = {0};
    convert(converter, "a\n", strlen("a\n"), &sample);
    iconv_close(converter);
    if (strcmp(buffer_string(&sample), "a\n") != 0) {
        error_set(err, SILT_UNSUPPORTED, at, "charset \"%s\" can be read, but not written", charset);
        return silt_hint(err, "Choose one that extends ASCII, such as UTF-8, GB18030 or windows-1252.");
    }
    lines->charset = charset;
    return true;
}
