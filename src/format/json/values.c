/* One JSON value to one SQL value, in any spelling. This is the path for whatever the kernels find unusual. */
#include "column/decimal.h"
#include "format/json/decoder.h"

json_shape json_shape_new(silt_arena *arena, const silt_type *type, const char *path, bool use_avx2) {
    json_shape shape = {.type = type, .path = path, .kernel = convert_kernel_for(type, use_avx2)};
    if (!type_is_nested(type))
        return shape;
    shape.children = ARENA_ARRAY(arena, json_shape, type->field_count);
    const char **names = ARENA_ARRAY(arena, const char *, type->field_count);
    for (int i = 0; i < type->field_count; i++) {
        names[i] = type->fields[i].name;
        const char *child =
            type->id == TYPE_ROW ? arena_printf(arena, "%s.%s", path, names[i]) : arena_printf(arena, "%s[]", path);
        shape.children[i] = json_shape_new(arena, type->fields[i].type, child, use_avx2);
    }
    if (type->id == TYPE_ROW)
        shape.keys = json_keys_new(arena, names, type->field_count);
    return shape;
}

/* `complaint` comes before the type's name. */
static bool fail_value(const json_shape *shape, const json_token *token, const char *sqlstate, const char *complaint,
                       silt_error *err) {
    SCOPED(arena_free) silt_arena names = {0};
    return silt_fail(err, sqlstate, NO_SPAN, "column \"%s\": %s %s %s", shape->path,
                     excerpt_of(token->start, token->end).text, complaint, type_name(&names, shape->type));
}

static bool fail_malformed(const json_shape *shape, const json_token *token, silt_error *err) {
    return fail_value(shape, token, SILT_BAD_TEXT, "is not a valid", err);
}

static bool read_characters(json_reader *reader, const json_shape *shape, const json_token *string, const char **out,
                            size_t *length, silt_error *err) {
    if (json_characters(reader, string, out, length))
        return true;
    return silt_fail(err, SILT_BAD_ENCODING, NO_SPAN, "column \"%s\": %s holds half of a surrogate pair", shape->path,
                     excerpt_of(string->start, string->end).text);
}

static bool convert_string(const json_conversion *conversion, const json_shape *shape, const json_token *token,
                           silt_value *out, silt_error *err) {
    json_reader *reader = conversion->reader;
    const char *text = token->start;
    size_t length = (size_t)(token->end - token->start);
    if (!reader->run_is_utf8 && !convert_is_utf8(text, length)) {
        error_set(err, SILT_BAD_ENCODING, NO_SPAN, "column \"%s\": %s is not valid UTF-8", shape->path,
                  excerpt_of(token->start, token->end).text);
        return silt_hint(err, "Save the file as UTF-8.");
    }
    bool is_container = token->kind == JSON_ARRAY || token->kind == JSON_OBJECT;
    if (token->kind == JSON_STRING) {
        TRY(read_characters(reader, shape, token, &text, &length, err));
    } else if (is_container) {
        reader->scratch.length = 0;
        json_compact(token, &reader->scratch);
        text = reader->scratch.data;
        length = reader->scratch.length;
    }
    size_t max_length = conversion->is_taken_back ? TEXT_MAX_BYTES : (size_t)shape->type->precision;
    if (length > TEXT_MAX_BYTES || (length > max_length && utf8_count_characters(text, length) > max_length))
        return fail_value(shape, token, SILT_TOO_LONG, "is too long for", err);
    out->text = is_container || token->has_escapes ? text_copy(reader->arena, text, length) : text_view(text, length);
    return true;
}

static bool convert_bytes(const json_conversion *conversion, const json_shape *shape, const json_token *token,
                          silt_value *out, silt_error *err) {
    const char *text;
    size_t length;
    if (token->kind != JSON_STRING || !json_characters(conversion->reader, token, &text, &length) ||
        !convert_base64(text, length, conversion->reader->arena, &out->text))
        return fail_value(shape, token, SILT_BAD_TEXT, "is not the base64 form of", err);
    if (!conversion->is_taken_back && out->text.length > (uint32_t)shape->type->precision)
        return fail_value(shape, token, SILT_TOO_LONG, "is too long for", err);
    return true;
}

/* Many writers have only one kind of number, and spell an integer as 5.0 or 1e3. */
static parse_status parse_whole_number(const silt_type *type, const char *text, size_t length, silt_value *out) {
    static const silt_type wide = {.id = TYPE_DECIMAL,
                                   .storage = STORAGE_I128,
                                   .precision = DECIMAL_MAX_PRECISION,
                                   .scale = DECIMAL_I64_PRECISION};
    silt_value number;
    parse_status status = parse_value(&wide, text, length, NULL, &number);
    if (status != PARSE_OK)
        return status;
    int128 one = decimal_powers[wide.scale];
    int128 whole = number.i128 / one;
    if (whole * one != number.i128)
        return PARSE_MALFORMED;
    if (whole > type_integer_max(type) || whole < -type_integer_max(type) - 1)
        return PARSE_OUT_OF_RANGE;
    out->i64 = (int64_t)whole;
    return PARSE_OK;
}

static bool convert_scalar(json_reader *reader, const json_shape *shape, const json_token *token, silt_value *out,
                           silt_error *err) {
    const silt_type *type = shape->type;
    bool is_time = type->id >= TYPE_DATE && type->id <= TYPE_TIMESTAMP_LTZ;
    if (is_time && token->kind == JSON_NUMBER) {
        fail_value(shape, token, SILT_BAD_DATETIME, "is a number of unknown unit, not a", err);
        return silt_hint(err,
                         "Declare the field BIGINT, and add a computed column such as TO_TIMESTAMP_LTZ(field, 3).");
    }
    const char *text = token->start;
    size_t length = (size_t)(token->end - token->start);
    if (token->kind == JSON_STRING)
        TRY(read_characters(reader, shape, token, &text, &length, err));
    parse_status status = parse_value(type, text, length, reader->decoder->zone, out);
    if (status == PARSE_MALFORMED && type_is_integer(type))
        status = parse_whole_number(type, text, length, out);
    switch (status) {
    case PARSE_OK:
        return true;
    case PARSE_OUT_OF_RANGE:
        return fail_value(shape, token, is_time ? SILT_BAD_DATETIME : SILT_OUT_OF_RANGE, "is out of range for", err);
    case PARSE_AMBIGUOUS:
        fail_value(shape, token, is_time ? SILT_BAD_DATETIME : SILT_BAD_TEXT, "is ambiguous as", err);
        return silt_hint(err, "Declare the field STRING, and convert it in a computed column with %s.",
                         is_time ? "TO_DATE or TO_TIMESTAMP and a pattern" : "REPLACE and CAST");
    default:
        return fail_value(shape, token, is_time ? SILT_BAD_DATETIME : SILT_BAD_TEXT, "is not a valid", err);
    }
}

/* The quick way for a number or a time inside a nested value. */
static bool try_kernel(const json_reader *reader, const json_shape *shape, const json_token *token, silt_value *out) {
    if (shape->type->id == TYPE_TIMESTAMP_LTZ)
        return false;
    field_span span = json_span_of(reader->input.bytes, token);
    silt_column column = {.type = shape->type, .values = out};
    uint32_t unusual;
    return shape->kernel(reader->input.bytes, &span, 1, NULL, 1, &column, &unusual) == 0;
}

static json_kind container_kind(const silt_type *type) {
    return type->id == TYPE_ARRAY ? JSON_ARRAY : JSON_OBJECT;
}

json_token json_field_token(const json_conversion *conversion, const json_shape *shape, field_span span) {
    const char *bytes = conversion->reader->input.bytes;
    json_kind kind = container_kind(shape->type);
    if (type_is_nested(shape->type) && json_span_lead(bytes, span) == (kind == JSON_ARRAY ? '[' : '{'))
        return (json_token){bytes + span.start, bytes + conversion->line.end, kind, false};
    return json_token_at(conversion->reader, span, conversion->line);
}

bool json_convert(const json_conversion *conversion, const json_shape *shape, const json_token *token, silt_value *out,
                  silt_error *err) {
    const silt_type *type = shape->type;
    *out = (silt_value){.i128 = 0, .is_null = token->kind == JSON_NULL};
    bool is_valid;
    if (out->is_null)
        is_valid = true;
    else if (type_is_string(type))
        is_valid = convert_string(conversion, shape, token, out, err);
    else if (type_is_binary(type))
        is_valid = convert_bytes(conversion, shape, token, out, err);
    else if (!type_is_nested(type))
        is_valid = try_kernel(conversion->reader, shape, token, out) ||
                   convert_scalar(conversion->reader, shape, token, out, err);
    else if (token->kind == container_kind(type))
        is_valid = json_convert_nested(conversion, shape, token, out, err);
    else
        is_valid = fail_malformed(shape, token, err);
    if (is_valid || !conversion->forgives)
        return is_valid;
    json_count_skipped(conversion->reader, conversion->line.start, err);
    *out = NULL_VALUE;
    return true;
}
