#include "format/json_write.h"

#include "column/packed.h"
#include "format/value_write.h"

#include <math.h>

static bool is_quoted(const silt_type *type, const silt_value *value) {
    if (type_is_floating(type))
        return !isfinite(value->f64);
    return type->id != TYPE_BOOLEAN && !type_is_numeric(type) && !type_is_nested(type);
}

/* A key must be a string, so any other becomes a string of its JSON. */
static bool write_key(silt_buffer *out, const silt_type *type, const silt_value *key, const json_style *style) {
    if (key->is_null) {
        TRY(style->null_key_mode == JSON_NULL_KEY_LITERAL);
        json_write_string(out, style->null_key_literal, strlen(style->null_key_literal));
    } else if (is_quoted(type, key)) {
        TRY(json_write_styled(out, type, key, style));
    } else {
        SCOPED(buffer_free) silt_buffer text = {0};
        TRY(json_write_styled(&text, type, key, style));
        json_write_string(out, text.data, text.length);
    }
    buffer_put(out, ':');
    return true;
}

static bool write_nested(silt_buffer *out, const silt_type *type, const silt_text *packed, const json_style *style) {
    bool has_keys = type->id == TYPE_MAP || type->id == TYPE_MULTISET;
    buffer_put(out, type->id == TYPE_ARRAY ? '[' : '{');
    size_t start = out->length;
    for (size_t i = has_keys, count = packed_count(packed); i < count; i += 1 + has_keys) {
        const silt_type *item_type = packed_item_type(type, i);
        silt_value item = packed_get(packed, i, item_type);
        silt_value key = has_keys ? packed_get(packed, i - 1, type->fields[0].type) : (silt_value){.is_null = false};
        if ((key.is_null && style->null_key_mode == JSON_NULL_KEY_DROP) ||
            (type->id == TYPE_ROW && item.is_null && style->omits_nulls))
            continue;
        if (out->length > start)
            buffer_put(out, ',');
        if (type->id == TYPE_ROW) {
            json_write_string(out, type->fields[i].name, strlen(type->fields[i].name));
            buffer_put(out, ':');
        }
        TRY(!has_keys || write_key(out, type->fields[0].type, &key, style));
        TRY(json_write_styled(out, item_type, &item, style));
    }
    buffer_put(out, type->id == TYPE_ARRAY ? ']' : '}');
    return true;
}

static void write_scalar(silt_buffer *out, const silt_type *type, const silt_value *value, const json_style *style) {
    bool quotes = is_quoted(type, value);
    char *start = buffer_reserve(out, PRINT_MAX_SCALAR + 2);
    *start = '"';
    char *end = type->id == TYPE_DECIMAL && style->short_decimals
                    ? value_write_short_decimal(start, value_wide(type, value), type->scale)
                    : value_write_scalar(start + quotes, type, value);
    if (style->iso_timestamps && type_is_timestamp(type))
        *(char *)rawmemchr(start, ' ') = 'T';
    *end = '"';
    buffer_end_at(out, end + quotes);
}

bool json_write_styled(silt_buffer *out, const silt_type *type, const silt_value *value, const json_style *style) {
    if (value->is_null || type->id == TYPE_NULL) {
        buffer_puts(out, "null");
    } else if (type->storage != STORAGE_TEXT) {
        write_scalar(out, type, value, style);
    } else if (type_is_nested(type)) {
        return write_nested(out, type, &value->text, style);
    } else if (type_is_binary(type)) {
        buffer_put(out, '"');
        value_write_base64(out, &value->text);
        buffer_put(out, '"');
    } else {
        json_write_string(out, text_data(&value->text), value->text.length);
    }
    return true;
}

void json_write_value(silt_buffer *out, const silt_type *type, const silt_value *value) {
    static const json_style plain = {.null_key_mode = JSON_NULL_KEY_LITERAL, .null_key_literal = "null"};
    json_write_styled(out, type, value, &plain);
}
