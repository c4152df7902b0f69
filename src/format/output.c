#include "format/output.h"

#include "format/changelog_write.h"
#include "format/csv_write.h"
#include "format/json_write.h"

#include <stdio.h>

enum { ROW_KIND_COUNT = 4, PIECE_STEP = 16, GUESSED_VALUE_SIZE = 24 };

/* Fixed text, in an arena, so that it can be copied in whole steps. */
typedef struct {
    const char *bytes;
    size_t length;
} piece;

/* A line is an opening, each value after its own piece, and a closing. */
typedef struct {
    silt_encoder encoder;
    output_form form;
    bool guards_formulas;
    int column_count;
    piece openings[ROW_KIND_COUNT];
    piece *before_value;
    piece closing;
} line_encoder;

static inline void put_piece(silt_buffer *out, piece text) {
    char *end = buffer_reserve(out, text.length + PIECE_STEP);
    for (size_t i = 0; i < text.length; i += PIECE_STEP)
        memcpy(end + i, text.bytes + i, PIECE_STEP);
    out->length += text.length;
}

static void write_csv_value(const line_encoder *lines, const silt_type *type, const silt_value *value,
                            silt_buffer *out) {
    if (lines->guards_formulas && type_is_string(type) && !value->is_null)
        csv_write_guarded_string(out, text_data(&value->text), value->text.length, ',');
    else
        csv_write_value(out, type, value, ',');
}

static void write_line(const line_encoder *lines, const silt_batch *changes, size_t row, silt_buffer *out) {
    put_piece(out, lines->openings[batch_kind(changes, row)]);
    for (int i = 0; i < lines->column_count; i++) {
        const silt_column *column = &changes->columns[i];
        silt_value value = column_get(column, row);
        put_piece(out, lines->before_value[i]);
        if (lines->form == OUTPUT_JSONL)
            json_write_value(out, column->type, &value);
        else if (lines->form == OUTPUT_CSV)
            write_csv_value(lines, column->type, &value, out);
        else
            changelog_write_value(out, column->type, &value);
    }
    put_piece(out, lines->closing);
}

static bool encode(const silt_encoder *encoder, const silt_batch *changes, silt_arena *arena, silt_column *out,
                   silt_error *err) {
    const line_encoder *lines = (const line_encoder *)encoder;
    SCOPED(buffer_free) silt_buffer text = {0};
    buffer_reserve(&text, changes->row_count * (size_t)(lines->column_count + 1) * GUESSED_VALUE_SIZE);
    *out = column_new(arena, &type_bytes, changes->row_count);
    for (size_t row = 0; row < changes->row_count; row++) {
        size_t start = text.length;
        write_line(lines, changes, row, &text);
        if (text.length - start > TEXT_MAX_BYTES)
            return silt_fail(err, SILT_LIMIT, NO_SPAN, "a row is longer than %d MB when printed", TEXT_MAX_BYTES >> 20);
        out->texts[row].length = (uint32_t)(text.length - start);
    }
    /* The views wait until now, because the buffer moves as it grows. */
    const char *line = arena_copy(arena, text.data, text.length);
    for (size_t row = 0; row < changes->row_count; row++) {
        out->texts[row] = text_view_padded(line, out->texts[row].length);
        line += out->texts[row].length;
    }
    return true;
}

/* Empties the buffer. */
static piece take_piece(silt_arena *arena, silt_buffer *text) {
    piece taken = {arena_strndup(arena, buffer_string(text), text->length), text->length};
    text->length = 0;
    return taken;
}

static void write_opening(const output_config *config, const char *kind, silt_buffer *out) {
    if (config->form == OUTPUT_JSONL)
        buffer_printf(out, "{\"op\":\"%s\",\"row\":{", kind);
    else if (config->form == OUTPUT_CHANGELOG)
        buffer_printf(out, "%s%s[", config->prefix ? config->prefix : "", kind);
    else if (config->is_updating)
        buffer_printf(out, "%s,", kind);
}

const silt_encoder *output_encoder(silt_arena *arena, const output_config *config) {
    static const char *const closings[] = {[OUTPUT_CHANGELOG] = "]\n", [OUTPUT_CSV] = "\n", [OUTPUT_JSONL] = "}}\n"};
    SCOPED(buffer_free) silt_buffer text = {0};
    line_encoder *lines = ARENA_NEW(arena, line_encoder);
    *lines = (line_encoder){.encoder = {encode},
                            .form = config->form,
                            .guards_formulas = config->guards_formulas,
                            .column_count = config->column_count};
    for (int kind = 0; kind < ROW_KIND_COUNT; kind++) {
        write_opening(config, row_kind_name((uint8_t)kind), &text);
        lines->openings[kind] = take_piece(arena, &text);
    }
    lines->before_value = ARENA_ARRAY(arena, piece, config->column_count);
    for (int i = 0; i < config->column_count; i++) {
        if (i)
            buffer_puts(&text, config->form == OUTPUT_CHANGELOG ? ", " : ",");
        if (config->form == OUTPUT_JSONL) {
            json_write_string(&text, config->columns[i].name, strlen(config->columns[i].name));
            buffer_put(&text, ':');
        }
        lines->before_value[i] = take_piece(arena, &text);
    }
    buffer_puts(&text, closings[config->form]);
    lines->closing = take_piece(arena, &text);
    return &lines->encoder;
}

static void write_jsonl_header(const output_config *config, silt_buffer *out) {
    SCOPED(arena_free) silt_arena arena = {0};
    buffer_puts(out, "{\"columns\":[");
    for (int i = 0; i < config->column_count; i++) {
        const char *type = type_name(&arena, config->columns[i].type);
        buffer_puts(out, i ? ",{\"name\":" : "{\"name\":");
        json_write_string(out, config->columns[i].name, strlen(config->columns[i].name));
        buffer_puts(out, ",\"type\":");
        json_write_string(out, type, strlen(type));
        buffer_put(out, '}');
    }
    buffer_puts(out, "]}\n");
}

static bool has_column(const output_config *config, const char *name) {
    for (int i = 0; i < config->column_count; i++) {
        if (strcmp(config->columns[i].name, name) == 0)
            return true;
    }
    return false;
}

static void write_csv_header(const output_config *config, silt_buffer *out) {
    /* A reader that goes by names would lose one of two columns "op". */
    char kind_column[16] = "op";
    for (int number = 0; has_column(config, kind_column); number++)
        (void)snprintf(kind_column, sizeof kind_column, "op%d", number);
    write_opening(config, kind_column, out);
    for (int i = 0; i < config->column_count; i++) {
        const char *name = config->columns[i].name;
        buffer_puts(out, i ? "," : "");
        (config->guards_formulas ? csv_write_guarded_string : csv_write_string)(out, name, strlen(name), ',');
    }
    buffer_put(out, '\n');
}

void output_header(const output_config *config, silt_buffer *out) {
    if (config->form == OUTPUT_JSONL)
        write_jsonl_header(config, out);
    else if (config->form == OUTPUT_CSV)
        write_csv_header(config, out);
}
