#include "cli/table.h"

#include "cli/console.h"
#include "cli/display.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_HELD_ROWS = 2048, /* Rows that are measured together before they are drawn. */
    MAX_HELD_BYTES = 1 << 20,
    WRITE_BYTES = 64 << 10,
    MAX_PADDED_WIDTH = 120, /* A wider value sticks out, so that it does not pad every other row. */
    LIVE_WIDTH = 10,        /* Room for what is yet to come, in a result that has no end. */
};

typedef struct {
    size_t width;
    bool aligns_right;
} table_column;

typedef struct {
    size_t length, width;
} table_cell;

struct table_printer {
    const silt_result *result;
    size_t column_count; /* With "op", if there is one. */
    table_column *columns;
    bool has_header, has_widened;
    uint64_t row_count;

    text_buffer held_text, held_cells; /* The rows that are yet to be drawn: their text, and a table_cell for each. */
    size_t held_rows;
    text_buffer out;
};

static void hold_cell(table_printer *table, size_t column, const char *text, size_t length) {
    size_t start = table->held_text.length;
    table_cell cell = {.width = display_append(&table->held_text, text, length)};
    cell.length = table->held_text.length - start;
    text_append(&table->held_cells, (const char *)&cell, sizeof cell);
    if (cell.width > table->columns[column].width && cell.width <= MAX_PADDED_WIDTH) {
        table->columns[column].width = cell.width;
        table->has_widened = true;
    }
}

table_printer *table_printer_open(const silt_result *result) {
    table_printer *table = must_resize(NULL, sizeof *table);
    *table = (table_printer){.result = result, .column_count = (size_t)result->column_count + result->is_updating};
    table->columns = must_resize(NULL, table->column_count * sizeof *table->columns);
    if (result->is_prose)
        return table;
    if (result->is_updating) {
        table->columns[0] = (table_column){0};
        hold_cell(table, 0, "op", 2);
    }
    for (int i = 0; i < result->column_count; i++) {
        const silt_result_column *column = &result->columns[i];
        size_t position = (size_t)i + result->is_updating;
        bool is_number = column->value_class != SILT_VALUE_OTHER && column->value_class != SILT_VALUE_BOOLEAN;
        table->columns[position] = (table_column){result->is_unbounded ? LIVE_WIDTH : 0, is_number};
        hold_cell(table, position, column->name, strlen(column->name));
    }
    table->held_rows = 1;
    return table;
}

static void draw_rule(table_printer *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        text_add(&table->out, "+");
        text_repeat(&table->out, '-', table->columns[i].width + 2);
    }
    text_add(&table->out, "+\n");
    table->has_widened = false;
}

/* Returns the text after the row's. */
static const char *draw_row(table_printer *table, const table_cell *cells, const char *text) {
    for (size_t i = 0; i < table->column_count; i++) {
        const table_column *column = &table->columns[i];
        size_t padding = column->width > cells[i].width ? column->width - cells[i].width : 0;
        size_t size = cells[i].length + padding + 3;
        char *out = memset(text_extend(&table->out, size), ' ', size);
        out[0] = '|';
        memcpy(out + 2 + (column->aligns_right ? padding : 0), text, cells[i].length);
        text += cells[i].length;
    }
    text_add(&table->out, "|\n");
    return text;
}

static bool write_out(table_printer *table) {
    bool is_written = console_write(table->out.data, table->out.length);
    table->out.length = 0;
    return is_written;
}

static void draw_held(table_printer *table) {
    const table_cell *cells = (const table_cell *)table->held_cells.data;
    const char *text = table->held_text.data;
    if (table->held_rows && (table->has_widened || !table->has_header))
        draw_rule(table);
    for (size_t row = 0; row < table->held_rows; row++) {
        text = draw_row(table, cells + row * table->column_count, text);
        if (!table->has_header)
            draw_rule(table);
        table->has_header = true;
        if (table->out.length >= WRITE_BYTES)
            write_out(table);
    }
    table->held_rows = 0;
    table->held_text.length = 0;
    table->held_cells.length = 0;
}

static void hold_row(table_printer *table, silt_rows *rows, size_t row) {
    static const char null_text[] = "<NULL>";
    size_t position = 0;
    if (table->result->is_updating)
        hold_cell(table, position++, silt_rows_op(rows, row), 2);
    for (int column = 0; column < table->result->column_count; column++) {
        size_t length = 0;
        const char *text = silt_rows_text(rows, row, column, &length);
        hold_cell(table, position++, text ? text : null_text, text ? length : strlen(null_text));
    }
    table->row_count++;
    if (++table->held_rows >= MAX_HELD_ROWS || table->held_text.length >= MAX_HELD_BYTES)
        draw_held(table);
}

static void draw_prose(table_printer *table, const char *text, size_t length) {
    for (size_t start = 0; start <= length;) {
        const char *line_end = memchr(text + start, '\n', length - start);
        size_t end = line_end ? (size_t)(line_end - text) : length;
        display_append(&table->out, text + start, end - start - (end > start && text[end - 1] == '\r'));
        text_add(&table->out, "\n");
        start = end + 1;
    }
}

bool table_printer_add(table_printer *table, silt_rows *rows) {
    size_t count = silt_rows_count(rows);
    for (size_t row = 0; row < count; row++) {
        if (table->result->is_prose) {
            size_t length = 0;
            const char *line = silt_rows_text(rows, row, 0, &length);
            draw_prose(table, line, length);
        } else {
            hold_row(table, rows, row);
        }
    }
    return !console_write_failure();
}

bool table_printer_flush(table_printer *table) {
    /* The header waits for a row, which helps to size it. */
    if (table->row_count)
        draw_held(table);
    return write_out(table);
}

bool table_printer_close(table_printer *table, bool has_failed) {
    if (!table->result->is_prose && (table->row_count || !has_failed)) {
        draw_held(table);
        if (table->row_count)
            draw_rule(table);
        char footer[48];
        (void)snprintf(footer, sizeof footer, "%" PRIu64 " %s%s\n", table->row_count,
                       table->result->is_updating ? "change" : "row", table->row_count == 1 ? "" : "s");
        if (!has_failed)
            text_add(&table->out, footer);
    }
    bool is_written = write_out(table);
    free(table->columns);
    free(table->held_text.data);
    free(table->held_cells.data);
    free(table->out.data);
    free(table);
    return is_written;
}
