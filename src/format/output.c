#include "format/output.h"

#include "format/changelog_write.h"
#include "format/csv_write.h"
#include "format/json_write.h"
#include "format/line_encoder.h"

#include <stdio.h>

/* A line is an opening, each value after its own piece, and a closing. */
typedef struct {
    line_encoder lines;
    output_form form;
    bool guards_formulas;
    int column_count;
    line_piece openings[ROW_KIND_COUNT];
    line_piece *before_value;
    line_piece closing;
} result_encoder;

static void write_csv_value(const result_encoder *lines, const silt_type *type, const silt_value *value,
                            silt_buffer *out) {
    if (lines->guards_formulas && type_is_string(type) && !value->is_null)
        csv_write_guarded_string(out, text_data(&value->text), value->text.length, ',');
    else
        csv_write_value(out, type, value, ',');
}

static bool write_line(const line_encoder *base, const line_rows *rows, size_t row, silt_buffer *out, silt_error *err) {
    const silt_batch *changes = rows->changes;
    (void)err;
    const result_encoder *lines = (const result_encoder *)base;
    line_piece_put(out, lines->openings[batch_kind(changes, row)]);
    for (int i = 0; i < lines->column_count; i++) {
        const silt_column *column = &changes->columns[i];
        silt_value value = column_get(column, row);
        line_piece_put(out, lines->before_value[i]);
        if (lines->form == OUTPUT_JSONL)
            json_write_value(out, column->type, &value);
        else if (lines->form == OUTPUT_CSV)
            write_csv_value(lines, column->type, &value, out);
        else
            changelog_write_value(out, column->type, &value);
    }
    line_piece_put(out, lines->closing);
    return true;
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
    result_encoder *lines = ARENA_NEW(arena, result_encoder);
    *lines = (result_encoder){.lines = line_encoder_of(write_line),
                              .form = config->form,
                              .guards_formulas = config->guards_formulas,
                              .column_count = config->column_count};
    for (int kind = 0; kind < ROW_KIND_COUNT; kind++) {
        write_opening(config, row_kind_name((uint8_t)kind), &text);
        lines->openings[kind] = line_piece_take(arena, &text);
    }
    lines->before_value = ARENA_ARRAY(arena, line_piece, config->column_count);
    for (int i = 0; i < config->column_count; i++) {
        if (i)
            buffer_puts(&text, config->form == OUTPUT_CHANGELOG ? ", " : ",");
        if (config->form == OUTPUT_JSONL) {
            json_write_string(&text, config->columns[i].name, strlen(config->columns[i].name));
            buffer_put(&text, ':');
        }
        lines->before_value[i] = line_piece_take(arena, &text);
    }
    buffer_puts(&text, closings[config->form]);
    lines->closing = line_piece_take(arena, &text);
    return &lines->lines.encoder;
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
