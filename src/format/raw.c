#include "format/raw.h"

#include "base/utf8.h"
#include "format/convert.h"
#include "format/line_encoder.h"

enum { BIG_END_FIRST, LITTLE_END_FIRST };

typedef struct {
    const char *charset;
    int endianness;
} raw_config;

static const char *const endiannesses[] = {"big-endian", "little-endian", NULL};

static const silt_option raw_options[] = {
    {"charset", OPTION_TEXT, offsetof(raw_config, charset), .help = "The encoding of text, if it is not UTF-8."},
    {"endianness", OPTION_CHOICE, offsetof(raw_config, endianness), .fallback = "big-endian", .choices = endiannesses,
     .help = "The order of a number's bytes."},
    {0},
};

/* The one column, and how its values are spelt. */
typedef struct {
    const io_column *column;
    int position;
    size_t width; /* Of a number or a boolean. 0 for text and bytes. */
    bool is_big_endian;
} raw_layout;

typedef struct {
    silt_decoder base;
    raw_layout layout;
} raw_decoder;

typedef struct {
    format_reader base;
    const raw_layout *layout;
    format_input input;
    silt_arena *arena;
    VECTOR(field_span) lines; /* Of the run. */
} raw_reader;

typedef struct {
    line_encoder lines;
    raw_layout layout;
} raw_encoder;

static size_t width_of(const silt_type *type) {
    if (type_is_integer(type))
        return (size_t)1 << (type->id - TYPE_TINYINT);
    if (type_is_floating(type))
        return type->id == TYPE_FLOAT ? sizeof(float) : sizeof(double);
    return type->id == TYPE_BOOLEAN;
}

static bool lay_out(const raw_config *config, const io_table *table, silt_arena *arena, raw_layout *out,
                    silt_error *err) {
    int count = 0;
    for (int i = 0; i < table->column_count; i++) {
        const io_column *column = &table->columns[i];
        if (!column->metadata_key && count++ == 0)
            *out = (raw_layout){column, i, width_of(column->type), config->endianness == BIG_END_FIRST};
    }
    if (count != 1) {
        error_set(err, SILT_BAD_DEFINITION, table->at, "format \"raw\" holds one column, but table \"%s\" has %d",
                  table->name, count);
        return silt_hint(err, "Declare one STRING column, and compute the others from it.");
    }
    const silt_type *type = out->column->type;
    if (out->width || type_is_string(type) || type_is_binary(type))
        return true;
    return silt_fail(err, SILT_UNSUPPORTED, table->at, "format \"raw\" cannot hold column \"%s\" of type %s",
                     out->column->name, type_name(arena, type));
}

static bool next_lines(silt_reader *base, size_t max_rows, size_t *count, uint8_t **kinds, silt_error *err) {
    (void)err;
    raw_reader *reader = (raw_reader *)base;
    const format_input *input = &reader->input;
    size_t start = reader->base.consumed;
    reader->lines.count = 0;
    while (reader->lines.count < max_rows && start < MIN(input->limit, input->length)) {
        const char *line_feed = memchr(input->bytes + start, '\n', input->length - start);
        if (!line_feed && !input->ends_input)
            break;
        size_t end = line_feed ? (size_t)(line_feed - input->bytes) : input->length;
        bool has_return = end > start && input->bytes[end - 1] == '\r' && end - start != reader->layout->width;
        ARENA_PUSH(reader->arena, &reader->lines, (field_span){(uint32_t)start, (uint32_t)(end - has_return)});
        start = end + (line_feed != NULL);
    }
    reader->base.consumed = start;
    *count = reader->lines.count;
    *kinds = NULL;
    return true;
}

static silt_value number_from(const raw_layout *layout, const char *bytes) {
    uint64_t bits = 0;
    memcpy(&bits, bytes, layout->width);
    int unused_bits = 64 - 8 * (int)layout->width;
    if (layout->is_big_endian)
        bits = __builtin_bswap64(bits) >> unused_bits;
    const silt_type *type = layout->column->type;
    if (type->id == TYPE_BOOLEAN)
        return (silt_value){.boolean = bits != 0};
    if (type->id != TYPE_FLOAT)
        return (silt_value){.i64 = (int64_t)(bits << unused_bits) >> unused_bits};
    float number;
    memcpy(&number, &bits, sizeof number);
    return (silt_value){.f64 = number};
}

static bool read_value(const raw_reader *reader, field_span line, silt_value *out, silt_error *err) {
    const raw_layout *layout = reader->layout;
    const silt_type *type = layout->column->type;
    const char *bytes = reader->input.bytes + line.start;
    size_t length = line.end - line.start;
    if (layout->width && length != layout->width) {
        error_set(err, SILT_BAD_DATA, NO_SPAN, "a raw %s has %zu bytes, but \"%s\" has %zu",
                  type_name(reader->arena, type), layout->width, excerpt_of(bytes, bytes + length).text, length);
        return silt_hint(err, "For numbers that are written as text, use 'format' = 'csv'.");
    }
    if (layout->width) {
        *out = number_from(layout, bytes);
        return true;
    }
    if (type_is_string(type) && !convert_is_utf8(bytes, length)) {
        error_set(err, SILT_BAD_ENCODING, NO_SPAN, "\"%s\" is not UTF-8", excerpt_of(bytes, bytes + length).text);
        return silt_hint(err, "Name the file's encoding in 'raw.charset', or declare the column BYTES.");
    }
    size_t most = (size_t)type->precision;
    if (length > most && (type_is_binary(type) || utf8_count_characters(bytes, length) > most))
        return silt_fail(err, SILT_TOO_LONG, NO_SPAN, "\"%s\" is too long for %s",
                         excerpt_of(bytes, bytes + length).text, type_name(reader->arena, type));
    *out = (silt_value){.text = text_view_padded(bytes, length)};
    return true;
}

static void blame_line(silt_reader *base, size_t row) {
    raw_reader *reader = (raw_reader *)base;
    reader->base.fault_offset = reader->lines.items[row].start;
}

static bool read_column(silt_reader *base, int column, const uint32_t *rows, size_t count, silt_column *out,
                        silt_error *err) {
    (void)column;
    raw_reader *reader = (raw_reader *)base;
    *out = column_new(reader->arena, reader->layout->column->type, count);
    for (size_t i = 0; i < count; i++) {
        size_t row = rows ? rows[i] : i;
        silt_value value;
        if (!read_value(reader, reader->lines.items[row], &value, err)) {
            blame_line(base, row);
            return silt_prefix(err, "column \"%s\": ", reader->layout->column->name);
        }
        column_set(reader->arena, out, count, i, value);
    }
    return true;
}

static format_reader *open_reader(const silt_decoder *decoder, const format_input *input, silt_arena *arena) {
    raw_reader *reader = ARENA_NEW(arena, raw_reader);
    reader->base.reader = (silt_reader){next_lines, read_column, blame_line};
    reader->base.fault_offset = NO_OFFSET;
    reader->layout = &((const raw_decoder *)decoder)->layout;
    reader->input = *input;
    reader->arena = arena;
    return &reader->base;
}

static bool new_decoder(const void *options, const io_table *table, const bool *wanted, silt_arena *arena,
                        const silt_decoder **out, silt_error *err) {
    (void)wanted;
    const raw_config *config = options;
    raw_decoder *decoder = ARENA_NEW(arena, raw_decoder);
    TRY(lay_out(config, table, arena, &decoder->layout, err));
    bool is_text = type_is_string(decoder->layout.column->type);
    decoder->base = (silt_decoder){.charset = is_text ? config->charset : NULL,
                                   .is_binary = !is_text,
                                   .guess_start = format_after_first_line,
                                   .whole_records = format_whole_lines,
                                   .open = open_reader};
    *out = &decoder->base;
    return true;
}

static void put_number(const raw_layout *layout, silt_value value, silt_buffer *out) {
    uint64_t bits = (uint64_t)value.i64;
    if (layout->column->type->id == TYPE_FLOAT)
        memcpy(&bits, &(float){(float)value.f64}, sizeof(float));
    if (layout->is_big_endian)
        bits = __builtin_bswap64(bits) >> (64 - 8 * layout->width);
    buffer_append(out, &bits, layout->width);
}

static bool write_line(const line_encoder *lines, const line_rows *rows, size_t row, silt_buffer *out,
                       silt_error *err) {
    const silt_batch *changes = rows->changes;
    const raw_layout *layout = &((const raw_encoder *)lines)->layout;
    silt_value value = column_get(&changes->columns[layout->position], row);
    if (value.is_null) {
        error_set(err, SILT_NOT_NULL, NO_SPAN, "column \"%s\" is NULL, which no line of format \"raw\" stands for",
                  layout->column->name);
        return silt_hint(err, "Leave such rows out with WHERE, or give them a value with COALESCE.");
    }
    size_t start = out->length;
    if (layout->width)
        put_number(layout, value, out);
    else
        buffer_append(out, text_data(&value.text), value.text.length);
    if (memchr(out->data + start, '\n', out->length - start)) {
        error_set(err, SILT_BAD_DATA, NO_SPAN, "column \"%s\": \"%s\" holds a line feed, and would be read as two rows",
                  layout->column->name, excerpt_of(out->data + start, out->data + out->length).text);
        return silt_hint(err, "Formats \"csv\" and \"json\" can hold any value.");
    }
    /* A reader takes one carriage return for part of the line end. */
    if (!layout->width && out->length > start && out->data[out->length - 1] == '\r')
        buffer_put(out, '\r');
    buffer_put(out, '\n');
    return true;
}

static bool new_encoder(const void *options, const io_table *table, silt_reporter *reporter, silt_arena *arena,
                        const silt_encoder **out, silt_error *err) {
    (void)reporter;
    const raw_config *config = options;
    raw_encoder *encoder = ARENA_NEW(arena, raw_encoder);
    encoder->lines = line_encoder_of(write_line);
    TRY(lay_out(config, table, arena, &encoder->layout, err));
    *out = &encoder->lines.encoder;
    return !type_is_string(encoder->layout.column->type) ||
           line_encoder_set_charset(&encoder->lines, config->charset, table->at, err);
}

const silt_format raw_format = {
    .name = "raw",
    .summary = "Each line is one value.",
    .options = raw_options,
    .config_size = sizeof(raw_config),
    .changes = CHANGES_INSERT,
    .new_decoder = new_decoder,
    .new_encoder = new_encoder,
};
