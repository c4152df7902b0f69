/* Writes rows so that the decoder of the same table reads them back. A value that cannot be told from another is
 * counted, and one that would change the shape of its record is an error. */
#include "format/csv/decoder.h"

#include "base/utf8.h"
#include "column/packed.h"
#include "format/line_encoder.h"
#include "format/value_write.h"

#include <stdio.h>

typedef struct {
    line_encoder lines;
    const csv_decoder *decoder;
    csv_dialect dialect;
    csv_text null_literal;  /* Empty if there is none. */
    bool scalars_are_plain; /* No option makes a number or a time need a second look. */
    VECTOR(int) columns;
    silt_tally *blurred;
} csv_encoder;

/* One line in the making. */
typedef struct {
    const csv_encoder *encoder;
    silt_buffer *out;
    size_t start;
    const io_column *column;
} csv_line;

static csv_text text_since(const silt_buffer *out, size_t start) {
    return (csv_text){out->data + start, out->length - start};
}

static void count_blurred(const csv_line *line) {
    char place[sizeof(text_excerpt)] = "";
    if (tally_count(line->encoder->blurred) == 0)
        (void)snprintf(place, sizeof place, "in column \"%.80s\"", line->column->name);
    tally_add(line->encoder->blurred, 1, place);
}

static bool refuse_text(const csv_line *line, csv_text text, const char *reason, silt_error *err) {
    return silt_fail(err, SILT_BAD_DATA, NO_SPAN, "column \"%s\": \"%s\" cannot be written, because %s",
                     line->column->name, excerpt_of(text.data, text.data + text.length).text, reason);
}

/* A pattern without a time of day is followed by the usual one. */
static void write_by_pattern(const csv_decoder *decoder, const silt_type *type, const silt_value *value,
                             silt_buffer *out) {
    bool is_date = type->id == TYPE_DATE;
    timestamp_parts time = is_date ? (timestamp_parts){value->i64 * US_PER_DAY} : timestamp_split(type, value);
    int64_t offset_us = type->id == TYPE_TIMESTAMP_LTZ ? zone_to_local_us(decoder->table->zone, time.us) - time.us : 0;
    time.us += offset_us;
    const time_pattern *pattern = is_date && decoder->date_format ? decoder->date_format : decoder->time_format;
    char *end = buffer_reserve(out, time_pattern_max_length(pattern) + 1 + PRINT_MAX_SCALAR);
    end = time_pattern_format(pattern, end, time, offset_us);
    if (!is_date && !strpbrk(decoder->config.date_format, "HhKk")) {
        int64_t nanos = timestamp_us_of_day(time.us) * NS_PER_US + time.extra_ns;
        *end = ' ';
        end = print_time(end + 1, nanos, print_fraction_digits(nanos));
    }
    buffer_end_at(out, end);
}

static void write_scalar(const csv_decoder *decoder, const silt_type *type, const silt_value *value, silt_buffer *out) {
    if (decoder->time_format && (type->id == TYPE_DATE || type_is_timestamp(type))) {
        write_by_pattern(decoder, type, value, out);
        return;
    }
    char *start = buffer_reserve(out, PRINT_MAX_SCALAR);
    char *end = type->id == TYPE_DECIMAL && decoder->config.shortens_decimals
                    ? value_write_short_decimal(start, value_wide(type, value), type->scale)
                    : value_write_scalar(start, type, value);
    char *point =
        decoder->config.decimal_separator && type_is_numeric(type) ? memchr(start, '.', (size_t)(end - start)) : NULL;
    if (point)
        *point = decoder->config.decimal_separator;
    buffer_end_at(out, end);
}

static bool write_text(const csv_line *line, const silt_type *type, const silt_value *value, silt_error *err);

static bool write_items(const csv_line *line, const silt_type *type, const silt_text *packed, silt_error *err) {
    const char *delimiter = line->encoder->decoder->config.array_element_delimiter;
    silt_buffer *out = line->out;
    size_t count = packed_count(packed);
    for (size_t i = 0; i < count; i++) {
        if (i)
            buffer_puts(out, delimiter);
        size_t start = out->length;
        const silt_type *item_type = packed_item_type(type, i);
        silt_value item = packed_get(packed, i, item_type);
        TRY(write_text(line, item_type, &item, err));
        csv_text text = text_since(out, start);
        if (count == 1 && text.length == 0)
            count_blurred(line);
        if (memmem(text.data, text.length, delimiter, strlen(delimiter))) {
            refuse_text(line, text, "it holds the delimiter of items", err);
            return silt_hint(err, "Set 'csv.array-element-delimiter' to text that no item holds.");
        }
    }
    return true;
}

/* The value as it is between quotes. */
static bool write_text(const csv_line *line, const silt_type *type, const silt_value *value, silt_error *err) {
    const csv_encoder *self = line->encoder;
    const csv_config *config = &self->decoder->config;
    silt_buffer *out = line->out;
    if (value->is_null) {
        buffer_append(out, self->null_literal.data, self->null_literal.length);
        if (!config->null_literal && !config->empty_string_as_null && type->storage == STORAGE_TEXT &&
            type->id != TYPE_ROW)
            count_blurred(line);
        return true;
    }
    size_t start = out->length;
    if (type->storage != STORAGE_TEXT)
        write_scalar(self->decoder, type, value, out);
    else if (type_is_nested(type))
        TRY(write_items(line, type, &value->text, err));
    else if (type_is_binary(type))
        value_write_base64(out, &value->text);
    else
        buffer_append(out, text_data(&value->text), value->text.length);
    bool is_told_apart = config->null_is_unquoted && type == line->column->type && type_is_string(type);
    if (!is_told_apart && csv_is_null_text(config, text_since(out, start)))
        count_blurred(line);
    return true;
}

static bool holds_special(const csv_dialect *dialect, csv_text text) {
    uint8_t found = 0;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        found |=
            (byte == dialect->delimiter) | (byte == dialect->quote) | (byte == dialect->escape) | ((uint8_t)byte < ' ');
    }
    return found;
}

/* Readers trim spaces, skip comments and drop a byte-order mark, which starts with 0xEF. */
static bool has_fragile_ends(csv_text text) {
    return text.data[0] == ' ' || text.data[text.length - 1] == ' ' || text.data[0] == '#' || text.data[0] == '\xEF';
}

static bool check_stands_bare(const csv_line *line, csv_text text, silt_error *err) {
    const csv_encoder *self = line->encoder;
    bool has_delimiter = memchr(text.data, self->dialect.delimiter, text.length);
    bool is_comment = self->dialect.allows_comments && text.data == line->out->data + line->start &&
                      csv_trim(text).length && csv_trim(text).data[0] == '#';
    /* A table of one column is how a query writes lines that it has put together itself. */
    if (memchr(text.data, '\n', text.length) || memchr(text.data, '\r', text.length) || is_comment ||
        (has_delimiter && self->columns.count > 1)) {
        refuse_text(line, text, "it needs quotes", err);
        return silt_hint(err, "Remove 'csv.disable-quote-character', or set 'csv.escape-character'.");
    }
    if (has_delimiter || (self->dialect.trims_spaces && csv_trim(text).length != text.length))
        count_blurred(line);
    return true;
}

/* Quotes or escapes the field that runs from `start` to the buffer's end, in place. */
static void protect_field(const csv_dialect *dialect, silt_buffer *out, size_t start) {
    size_t length = out->length - start;
    char *aside = buffer_reserve(out, 2 * length + 2) + length + 2;
    memcpy(aside, out->data + start, length);
    char *to = out->data + start;
    if (dialect->quote)
        *to++ = dialect->quote;
    for (size_t i = 0; i < length; i++) {
        char byte = aside[i];
        bool is_structure = byte == dialect->delimiter || csv_is_line_end(byte) || byte == '#';
        if (byte && byte == dialect->quote)
            *to++ = byte;
        else if (byte && (byte == dialect->escape || (is_structure && !dialect->quote)))
            *to++ = dialect->escape;
        *to++ = (char)(dialect->quote || !csv_is_line_end(byte) ? byte : byte == '\n' ? 'n' : 'r');
    }
    if (dialect->quote)
        *to++ = dialect->quote;
    buffer_end_at(out, to);
}

static bool write_field(const csv_line *line, const silt_column *column, size_t row, silt_error *err) {
    const csv_dialect *dialect = &line->encoder->dialect;
    silt_buffer *out = line->out;
    size_t start = out->length;
    silt_value value = column_get(column, row);
    TRY(write_text(line, column->type, &value, err));
    csv_text text = text_since(out, start);
    const csv_config *config = &line->encoder->decoder->config;
    if (config->null_is_unquoted && value.is_null)
        return true;
    /* Other programs can tell "" from NULL. */
    bool passes_for_null = !text.length || (config->null_is_unquoted && csv_is_null_text(config, text));
    if (passes_for_null ? value.is_null : !has_fragile_ends(text) && !holds_special(dialect, text))
        return true;
    if (!dialect->quote && !dialect->escape)
        return check_stands_bare(line, text, err);
    protect_field(dialect, out, start);
    return true;
}

/* Readers skip a line of empty fields, but not if only the first is quoted. */
static bool rewrite_blank_line(const csv_line *line, silt_error *err) {
    const csv_encoder *self = line->encoder;
    if (!self->dialect.quote) {
        error_set(err, SILT_BAD_DATA, NO_SPAN, "a row of table \"%s\" would be a blank line, which readers skip",
                  self->decoder->table->name);
        return silt_hint(err, "Remove 'csv.disable-quote-character', or set 'csv.null-literal'.");
    }
    const io_column *first = &self->decoder->table->columns[self->columns.items[0]];
    bool starts_with_null = line->out->length == line->start || line->out->data[line->start] != self->dialect.quote;
    if (self->decoder->config.null_is_unquoted && starts_with_null && type_is_string(first->type))
        count_blurred(&(csv_line){.encoder = self, .column = first});
    line->out->length = line->start;
    buffer_append(line->out, (char[]){self->dialect.quote, self->dialect.quote}, 2);
    for (size_t i = 1; i < self->columns.count; i++)
        buffer_put(line->out, self->dialect.delimiter);
    return true;
}

/* Writes a field that needs no thought, and is not blank. False, having written nothing, for any other. */
ALWAYS_INLINE bool write_usual_field(const csv_encoder *self, const line_rows *rows, int position, size_t row,
                                     silt_buffer *out) {
    const silt_column *column = &rows->changes->columns[position];
    const silt_type *type = column->type;
    TRY(!column_is_null(column, row));
    if (rows->spelt[position]) {
        spelt_value_put(out, &rows->spelt[position][row]);
        return true;
    }
    if (type_is_string(type)) {
        const silt_text *text = &column->texts[row];
        const char special[] = {self->dialect.delimiter, self->dialect.quote, self->dialect.escape};
        char *start = buffer_reserve(out, text->length + sizeof(text_lanes));
        csv_text view = {text_data(text), text->length};
        TRY(view.length && value_copy_plain(start, text, special) && !has_fragile_ends(view));
        TRY(view.length != self->null_literal.length || memcmp(view.data, self->null_literal.data, view.length) != 0);
        out->length += view.length;
        return true;
    }
    TRY(self->scalars_are_plain && type->storage != STORAGE_TEXT);
    silt_value value = column_get(column, row);
    write_scalar(self->decoder, type, &value, out);
    return true;
}

static bool write_line(const line_encoder *lines, const line_rows *rows, size_t row, silt_buffer *out,
                       silt_error *err) {
    const silt_batch *changes = rows->changes;
    const csv_encoder *self = (const csv_encoder *)lines;
    csv_line line = {self, out, out->length};
    size_t unusual_count = 0;
    for (size_t i = 0; i < self->columns.count; i++) {
        int position = self->columns.items[i];
        if (i > 0)
            buffer_put(out, self->dialect.delimiter);
        if (write_usual_field(self, rows, position, row, out))
            continue;
        unusual_count++;
        line.column = &self->decoder->table->columns[position];
        TRY(write_field(&line, &changes->columns[position], row, err));
    }
    if (unusual_count == self->columns.count && csv_is_blank(&self->dialect, text_since(out, line.start)))
        TRY(rewrite_blank_line(&line, err));
    buffer_put(out, '\n');
    return true;
}

static bool scalars_are_plain(const csv_decoder *decoder) {
    const csv_config *config = &decoder->config;
    const csv_dialect *dialect = &decoder->dialect;
    return !config->date_format && !config->decimal_separator && strchr(",;|\t", dialect->delimiter) &&
           strchr("\"'", dialect->quote) && strchr("\\", dialect->escape) &&
           !(config->null_literal && strpbrk(config->null_literal, "0123456789"));
}

bool csv_new_encoder(const csv_decoder *decoder, silt_reporter *reporter, silt_arena *arena, const silt_encoder **out,
                     silt_error *err) {
    const io_table *table = decoder->table;
    const char *null_literal = decoder->config.null_literal ? decoder->config.null_literal : "";
    csv_encoder *self = ARENA_NEW(arena, csv_encoder);
    *self = (csv_encoder){.lines = line_encoder_of(write_line),
                          .decoder = decoder,
                          .dialect = decoder->dialect,
                          .null_literal = {null_literal, strlen(null_literal)},
                          .scalars_are_plain = scalars_are_plain(decoder)};
    self->lines.time_separator = self->scalars_are_plain ? ' ' : '\0';
    for (int i = 0; i < table->column_count; i++) {
        if (!table->columns[i].metadata_key)
            ARENA_PUSH(arena, &self->columns, i);
    }
    const char *what =
        arena_printf(arena, "values of table \"%s\" that CSV will not read back as they were", table->name);
    self->blurred =
        report_tally(reporter, what, "To tell NULL from empty text, set 'csv.null-literal' to text that no value has.");
    *out = &self->lines.encoder;
    return line_encoder_set_charset(&self->lines, decoder->config.charset, table->at, err);
}
