#include "format/line_encoder.h"

#include "base/utf8.h"
#include "format/value_write.h"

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

static bool write_converted_line(const line_encoder *lines, iconv_t converter, const line_rows *rows, size_t row,
                                 silt_buffer *out, silt_error *err) {
    SCOPED(buffer_free) silt_buffer line = {0};
    TRY(lines->write_line(lines, rows, row, &line, err));
    const char *lacking = convert(converter, line.data, line.length, out);
    return !lacking || silt_fail(err, SILT_BAD_ENCODING, NO_SPAN, "charset %s lacks the first character of \"%s\"",
                                 lines->charset, excerpt_of(lacking, line.data + line.length - 1).text);
}

/* Times that follow one another mostly share their second. */
static void spell_timestamps(const line_encoder *lines, const silt_column *column, size_t count, spelt_value *out) {
    char whole[PRINT_MAX_SCALAR + 1] = {'"'};
    size_t whole_length = 0;
    int64_t whole_us = 0;
    for (size_t row = 0; row < count; row++) {
        if (column_is_null(column, row))
            continue;
        int64_t us = column->i64[row];
        if (!whole_length || us < whole_us || us - whole_us >= US_PER_SECOND) {
            whole_us = floor_divide(us, US_PER_SECOND) * US_PER_SECOND;
            whole_length =
                (size_t)(print_timestamp(whole + lines->quotes_times, (timestamp_parts){whole_us}, 0) - whole);
            whole[whole_length - strlen(" 00:00:00")] = lines->time_separator;
        }
        char *start = memcpy(&out[row], whole, sizeof *out);
        char *end = start + whole_length;
        if (us > whole_us) {
            /* The leading 1 keeps the zeros, and gives way to the point. */
            uint32_t fraction = (uint32_t)(US_PER_SECOND + us - whole_us);
            print_integer(end, fraction);
            *end = '.';
            end += strlen(".000000");
            for (; fraction % 10 == 0; fraction /= 10)
                end--;
        }
        *end = 'Z';
        end += column->type->id == TYPE_TIMESTAMP_LTZ;
        *end = '"';
        out[row].length = (uint8_t)(end + lines->quotes_times - start);
    }
}

/* NULL for a type that is left to the line. */
static const spelt_value *spell_column(const line_encoder *lines, const silt_column *column, size_t count,
                                       silt_arena *arena) {
    bool is_timestamp = type_is_timestamp(column->type) && column->type->storage == STORAGE_I64;
    if (!is_timestamp && !type_is_integer(column->type))
        return NULL;
    spelt_value *spelt = arena_alloc(arena, count * sizeof *spelt + PRINT_MAX_SCALAR);
    if (is_timestamp)
        spell_timestamps(lines, column, count, spelt);
    for (size_t row = 0; !is_timestamp && row < count; row++) {
        char *start = (char *)&spelt[row];
        spelt[row].length = (uint8_t)(print_integer(start, column->i64[row]) - start);
    }
    return spelt;
}

static bool encode(const silt_encoder *encoder, const silt_batch *changes, silt_arena *arena, silt_column *out,
                   silt_error *err) {
    const line_encoder *lines = (const line_encoder *)encoder;
    iconv_t converter = NULL;
    if (lines->charset) {
        TRY(open_converter(lines->charset, NO_SPAN, &converter, err));
        arena_defer(arena, close_converter, converter);
    }
    line_rows rows = {changes, ARENA_ZEROS(arena, const spelt_value *, changes->column_count)};
    for (int i = 0; lines->time_separator && i < changes->column_count; i++)
        rows.spelt[i] = spell_column(lines, &changes->columns[i], changes->row_count, arena);
    SCOPED(buffer_free) silt_buffer text = {0};
    buffer_reserve(&text, changes->row_count * (size_t)(changes->column_count + 1) * GUESSED_VALUE_SIZE);
    *out = column_new(arena, &type_bytes, changes->row_count);
    for (size_t row = 0; row < changes->row_count; row++) {
        size_t start = text.length;
        TRY(converter ? write_converted_line(lines, converter, &rows, row, &text, err)
                      : lines->write_line(lines, &rows, row, &text, err));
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
