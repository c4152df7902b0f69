#include "session/results.h"

#include "column/print.h"
#include "format/output.h"

enum { TEXT_CHUNK_BYTES = 64 << 10 };

struct silt_rows {
    const silt_batch *batch;
    const silt_zone *zone;
    silt_buffer *text;
};

typedef struct {
    silt_sink sink;
    silt_callbacks callbacks;
    silt_result result;
    output_config output;
    silt_buffer text; /* Lines that are yet to be handed over, or the text of one value. */
} result_sink;

static silt_value_class classify(const silt_type *type) {
    if (type->id == TYPE_BOOLEAN)
        return SILT_VALUE_BOOLEAN;
    if (type->id == TYPE_DECIMAL)
        return SILT_VALUE_DECIMAL;
    if (type_is_integer(type))
        return SILT_VALUE_INTEGER;
    return type_is_floating(type) ? SILT_VALUE_FLOATING : SILT_VALUE_OTHER;
}

size_t silt_rows_count(const silt_rows *rows) {
    return rows->batch->row_count;
}

const char *silt_rows_op(const silt_rows *rows, size_t row) {
    return row_kind_name(batch_kind(rows->batch, row));
}

bool silt_rows_is_null(const silt_rows *rows, size_t row, int column) {
    return column_is_null(&rows->batch->columns[column], row);
}

int64_t silt_rows_integer(const silt_rows *rows, size_t row, int column) {
    const silt_column *values = &rows->batch->columns[column];
    if (column_is_null(values, row))
        return 0;
    if (values->type->id == TYPE_BOOLEAN)
        return values->booleans[row];
    return type_is_integer(values->type) ? values->i64[row] : 0;
}

double silt_rows_double(const silt_rows *rows, size_t row, int column) {
    const silt_column *values = &rows->batch->columns[column];
    return type_is_floating(values->type) && !column_is_null(values, row) ? values->f64[row] : 0;
}

static void print_hex(silt_buffer *out, const silt_text *bytes) {
    static const char digits[] = "0123456789abcdef";
    const uint8_t *data = (const uint8_t *)text_data(bytes);
    buffer_puts(out, "x'");
    for (size_t i = 0; i < bytes->length; i++) {
        buffer_put(out, digits[data[i] >> 4]);
        buffer_put(out, digits[data[i] & 15]);
    }
    buffer_put(out, '\'');
}

const char *silt_rows_text(silt_rows *rows, size_t row, int column, size_t *length) {
    const silt_column *values = &rows->batch->columns[column];
    *length = 0;
    if (column_is_null(values, row))
        return NULL;
    if (type_is_string(values->type)) {
        *length = values->texts[row].length;
        return text_data(&values->texts[row]);
    }
    silt_value value = column_get(values, row);
    rows->text->length = 0;
    if (type_is_binary(values->type))
        print_hex(rows->text, &value.text);
    else
        print_value(rows->text, values->type, &value, rows->zone);
    *length = rows->text->length;
    return rows->text->data;
}

static bool check_wanted(bool is_wanted, silt_error *err) {
    return is_wanted || silt_fail(err, SILT_CANCELED, NO_SPAN, "no more results are wanted");
}

static bool write_values(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    result_sink *self = (result_sink *)sink;
    silt_rows rows = {changes, self->output.zone, &self->text};
    return check_wanted(!self->callbacks.on_rows || self->callbacks.on_rows(self->callbacks.context, &rows), err);
}

static bool hand_over_lines(result_sink *self, silt_error *err) {
    size_t length = self->text.length;
    self->text.length = 0;
    if (!self->sink.encoder || !length || !self->callbacks.on_text)
        return true;
    return check_wanted(self->callbacks.on_text(self->callbacks.context, self->text.data, length), err);
}

static bool write_lines(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    result_sink *self = (result_sink *)sink;
    const silt_text *lines = changes->columns[0].texts;
    for (size_t row = 0; row < changes->row_count; row++) {
        buffer_append(&self->text, text_data(&lines[row]), lines[row].length);
        if (self->text.length >= TEXT_CHUNK_BYTES)
            TRY(hand_over_lines(self, err));
    }
    return true;
}

static bool flush(silt_sink *sink, silt_error *err) {
    result_sink *self = (result_sink *)sink;
    TRY(hand_over_lines(self, err));
    return check_wanted(!self->callbacks.on_flush || self->callbacks.on_flush(self->callbacks.context), err);
}

static void free_text(void *text) {
    buffer_free(text);
}

silt_sink *result_sink_new(silt_arena *arena, const silt_config *config, const result_shape *shape) {
    static const output_form forms[] = {
        [SILT_FORM_CHANGELOG] = OUTPUT_CHANGELOG, [SILT_FORM_CSV] = OUTPUT_CSV, [SILT_FORM_JSONL] = OUTPUT_JSONL};
    const silt_field *fields = shape->schema.fields;
    int count = shape->schema.count;
    silt_result_column *columns = ARENA_ARRAY(arena, silt_result_column, count);
    for (int i = 0; i < count; i++)
        columns[i] = (silt_result_column){fields[i].name, type_name(arena, fields[i].type), classify(fields[i].type)};

    result_sink *self = ARENA_NEW(arena, result_sink);
    arena_defer(arena, free_text, &self->text);
    self->callbacks = config->callbacks;
    self->result = (silt_result){columns, count, shape->is_updating, shape->is_unbounded, shape->is_prose};
    self->output = (output_config){
        forms[config->form], fields, count, shape->zone, shape->is_updating, .guards_formulas = shape->guards_formulas};
    self->sink = (silt_sink){.write = write_values, .flush = flush};
    if (config->form != SILT_FORM_VALUES) {
        self->sink.encoder = output_encoder(arena, &self->output);
        self->sink.write = write_lines;
    }
    return &self->sink;
}

bool result_begin(silt_sink *sink, silt_error *err) {
    result_sink *self = (result_sink *)sink;
    if (self->callbacks.on_begin)
        self->callbacks.on_begin(self->callbacks.context, &self->result);
    if (sink->encoder)
        output_header(&self->output, &self->text);
    return hand_over_lines(self, err);
}

bool result_end(silt_sink *sink, bool has_failed, silt_error *err) {
    result_sink *self = (result_sink *)sink;
    silt_error unwanted;
    bool is_wanted = hand_over_lines(self, &unwanted);
    if (self->callbacks.on_end && !self->callbacks.on_end(self->callbacks.context, has_failed))
        is_wanted = false;
    return !has_failed && check_wanted(is_wanted, err);
}

static bool write_batch(silt_arena *arena, silt_sink *sink, const silt_batch *batch, silt_error *err) {
    if (!sink->encoder)
        return sink->write(sink, batch, err);
    silt_batch lines = batch_new(arena, 1, batch->row_count);
    TRY(sink->encoder->encode(sink->encoder, batch, arena, &lines.columns[0], err));
    return sink->write(sink, &lines, err);
}

bool result_send_strings(silt_arena *arena, const silt_config *config, const result_shape *shape,
                         const char *const *cells, size_t row_count, silt_error *err) {
    size_t width = (size_t)shape->schema.count;
    silt_batch batch = batch_new(arena, shape->schema.count, row_count);
    for (size_t column = 0; column < width; column++) {
        batch.columns[column] = column_new(arena, shape->schema.fields[column].type, row_count);
        for (size_t row = 0; row < row_count; row++) {
            const char *cell = cells[row * width + column];
            silt_value value = cell ? (silt_value){.text = text_view(cell, strlen(cell))} : NULL_VALUE;
            if (cell && batch.columns[column].type->id == TYPE_BOOLEAN)
                value = (silt_value){.boolean = strcmp(cell, "true") == 0};
            column_set(arena, &batch.columns[column], row_count, row, value);
        }
    }
    silt_sink *sink = result_sink_new(arena, config, shape);
    bool is_sent = result_begin(sink, err) && write_batch(arena, sink, &batch, err);
    return result_end(sink, !is_sent, err);
}
