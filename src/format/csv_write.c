#include "format/csv_write.h"

#include "format/json_write.h"
#include "format/value_write.h"

/* Many readers trim a bare field, so spaces at its ends are quoted too. */
static bool needs_quotes(const char *text, size_t length, char delimiter) {
    if (length == 0 || text[0] == ' ' || text[length - 1] == ' ')
        return true;
    uint8_t found = 0;
    for (size_t i = 0; i < length; i++)
        found |= (text[i] == delimiter) | (text[i] == '"') | (text[i] == '\n') | (text[i] == '\r');
    return found;
}

/* Quotes the field that runs from `start` to the buffer's end, in place. */
static void quote_field(silt_buffer *out, size_t start) {
    size_t added = 2;
    for (size_t i = start; i < out->length; i++)
        added += out->data[i] == '"';
    const char *from = buffer_reserve(out, added);
    out->length += added;
    char *to = out->data + out->length;
    *--to = '"';
    while (from > out->data + start) {
        *--to = *--from;
        if (*to == '"')
            *--to = '"';
    }
    *--to = '"';
}

void csv_write_string(silt_buffer *out, const char *text, size_t length, char delimiter) {
    buffer_append(out, text, length);
    if (needs_quotes(text, length, delimiter))
        quote_field(out, out->length - length);
}

void csv_write_value(silt_buffer *out, const silt_type *type, const silt_value *value, char delimiter) {
    if (value->is_null || type->id == TYPE_NULL)
        return;
    size_t start = out->length;
    if (type->storage != STORAGE_TEXT) {
        buffer_end_at(out, value_write_scalar(buffer_reserve(out, PRINT_MAX_SCALAR), type, value));
        if (delimiter == ',') /* No number or time holds one. */
            return;
    } else if (type_is_nested(type)) {
        json_write_value(out, type, value);
    } else if (type_is_binary(type)) {
        value_write_base64(out, &value->text);
    } else {
        csv_write_string(out, text_data(&value->text), value->text.length, delimiter);
        return;
    }
    if (needs_quotes(out->data + start, out->length - start, delimiter))
        quote_field(out, start);
}

void csv_write_guarded_string(silt_buffer *out, const char *text, size_t length, char delimiter) {
    static const bool starts_formula[256] = {
        ['='] = true, ['+'] = true, ['-'] = true, ['@'] = true, ['\t'] = true, ['\r'] = true};
    if (length == 0 || !starts_formula[(uint8_t)text[0]]) {
        csv_write_string(out, text, length, delimiter);
        return;
    }
    size_t start = out->length;
    buffer_put(out, '\'');
    buffer_append(out, text, length);
    quote_field(out, start);
}
