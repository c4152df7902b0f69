#include "session/results.h"

#include "format/output.h"
#include "session/rows.h"

enum { TEXT_CHUNK_BYTES = 64 << 10 };

typedef struct {
    silt_sink sink;
    silt_callbacks callbacks;
    silt_result result;
    output_config output;
    silt_buffer text; /* Lines that are yet to be handed over. */
    silt_rows rows;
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

static silt_layout layout_of(const silt_type *type) {
    static const silt_layout layouts[] = {[STORAGE_BOOL] = SILT_LAYOUT_BOOLEAN,
                                          [STORAGE_I64] = SILT_LAYOUT_INT64,
                                          [STORAGE_F64] = SILT_LAYOUT_DOUBLE,
                                          [STORAGE_I128] = SILT_LAYOUT_INT128,
                                          [STORAGE_TEXT] = SILT_LAYOUT_STRING};
    return type_is_nested(type) ? SILT_LAYOUT_NESTED : layouts[type->storage];
}

silt_result result_describe(silt_arena *arena, const result_shape *shape) {
    silt_result_column *columns = ARENA_ARRAY(arena, silt_result_column, shape->schema.count);
    for (int i = 0; i < shape->schema.count; i++) {
        const silt_type *type = shape->schema.fields[i].type;
        bool is_sized = type->id == TYPE_DECIMAL || type->id == TYPE_TIME || type_is_timestamp(type) ||
                        ((type_is_string(type) || type_is_binary(type)) && type->precision != TYPE_MAX_LENGTH);
        columns[i] = (silt_result_column){shape->schema.fields[i].name,
                                          type_name(arena, type),
                                          classify(type),
                                          layout_of(type),
                                          is_sized ? type->precision : 0,
                                          type->scale};
    }
    return (silt_result){columns, shape->schema.count, shape->is_updating, shape->is_unbounded, shape->is_prose};
}

static bool check_wanted(bool is_wanted, silt_error *err) {
    return is_wanted || silt_fail(err, SILT_CANCELED, NO_SPAN, "no more results are wanted");
}

static bool write_values(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    result_sink *self = (result_sink *)sink;
    self->rows.batch = changes;
    return check_wanted(!self->callbacks.on_rows || self->callbacks.on_rows(self->callbacks.context, &self->rows), err);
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

static void free_sink(void *untyped) {
    result_sink *self = untyped;
    buffer_free(&self->text);
    rows_free(&self->rows);
}

silt_sink *result_sink_new(silt_arena *arena, const silt_config *config, const result_shape *shape) {
    static const output_form forms[] = {
        [SILT_FORM_CHANGELOG] = OUTPUT_CHANGELOG, [SILT_FORM_CSV] = OUTPUT_CSV, [SILT_FORM_JSONL] = OUTPUT_JSONL};
    const silt_field *fields = shape->schema.fields;
    int count = shape->schema.count;
    result_sink *self = ARENA_NEW(arena, result_sink);
    arena_defer(arena, free_sink, self);
    self->callbacks = config->callbacks;
    self->result = result_describe(arena, shape);
    self->rows.zone = shape->zone;
    self->output = (output_config){
        forms[config->form], fields, count, shape->zone, shape->is_updating, .guards_formulas = shape->guards_formulas};
    self->sink = (silt_sink){.write = write_values, .flush = flush};
    if (config->form != SILT_FORM_VALUES) {
        self->sink.encoder = output_encoder(arena, &self->output);
        self->sink.write = write_lines;
    }
    return &self->sink;
}

const silt_result *result_of(const silt_sink *sink) {
    return &((const result_sink *)sink)->result;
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

void result_set_commit(silt_sink *sink, int64_t txn) {
    ((result_sink *)sink)->rows.commit = txn;
}

bool result_write(silt_arena *arena, silt_sink *sink, const silt_batch *batch, silt_error *err) {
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
    bool is_sent = result_begin(sink, err) && result_write(arena, sink, &batch, err);
    return result_end(sink, !is_sent, err);
}
