#include "session/rows.h"

#include "column/print.h"
#include "function/user/datum.h"

static_assert(sizeof(silt_string) == sizeof(silt_text) && (int)SILT_SHORT_STRING_BYTES == TEXT_INLINE &&
                  offsetof(silt_string, pointer) == offsetof(silt_text, pointer),
              "a column of text is handed out as it is");
static_assert((int)SILT_INSERT == ROW_INSERT && (int)SILT_UPDATE_BEFORE == ROW_UPDATE_BEFORE &&
                  (int)SILT_UPDATE_AFTER == ROW_UPDATE_AFTER && (int)SILT_DELETE == ROW_DELETE,
              "and so are the kinds of rows");

void rows_free(silt_rows *rows) {
    buffer_free(&rows->text);
    arena_free(&rows->values);
}

silt_string silt_string_of(const char *bytes, size_t length) {
    silt_text text = text_view(bytes, MIN(length, (size_t)UINT32_MAX));
    silt_string string;
    memcpy(&string, &text, sizeof string);
    return string;
}

int64_t silt_rows_transaction(const silt_rows *rows) {
    return rows->commit;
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
    rows->text.length = 0;
    if (type_is_binary(values->type))
        print_hex(&rows->text, &value.text);
    else
        print_value(&rows->text, values->type, &value, rows->zone);
    *length = rows->text.length;
    return rows->text.data;
}

silt_datum silt_rows_value(silt_rows *rows, size_t row, int column) {
    const silt_column *values = &rows->batch->columns[column];
    arena_reset(&rows->values);
    return datum_of(&rows->values, values->type, column_get(values, row));
}

silt_vector silt_rows_column(const silt_rows *rows, int column) {
    const silt_column *values = &rows->batch->columns[column];
    return (silt_vector){type_is_nested(values->type) ? NULL : values->values, values->nulls};
}

const uint8_t *silt_rows_changes(const silt_rows *rows) {
    return rows->batch->kinds;
}
