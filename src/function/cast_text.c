/* Casts to and from strings and bytes. */
#include "column/print.h"
#include "function/cast.h"
#include "function/characters.h"

#include <ctype.h>
#include <utf8proc.h>

static bool is_padded(const silt_type *type, cast_mode mode) {
    return mode != CAST_ASSIGN && (type->id == TYPE_CHAR || type->id == TYPE_BINARY);
}

/* Sets a row to `text`, cut or padded to the column's length. */
static bool set_fitted(const silt_call *call, silt_column *out, size_t row, silt_text text) {
    const silt_type *to = out->type;
    size_t limit = (size_t)to->precision;
    bool pads = is_padded(to, cast_mode_of(call->expr));
    out->texts[row] = text;
    if (!pads && text.length <= limit)
        return true;

    text_span span = span_of(&text);
    size_t length = type_is_string(to) ? span_count_characters(span) : span.length;
    if (length > limit) {
        if (cast_mode_of(call->expr) == CAST_ASSIGN)
            return cast_reject(call, out, row, PARSE_OUT_OF_RANGE);
        out->texts[row] = text_view(span.bytes, type_is_string(to) ? span_skip_characters(span, limit) : limit);
    } else if (pads && length < limit) {
        char *room;
        TRY(call_text_room(call, span.length + limit - length, &room));
        memset(mempcpy(room, span.bytes, span.length), type_is_string(to) ? ' ' : 0, limit - length);
        out->texts[row] = text_view_padded(room, span.length + limit - length);
    }
    return true;
}

static bool cast_text_length(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++)
        TRY(set_fitted(call, out, i, call->args[0].texts[i]));
    return true;
}

static bool is_utf8(text_span text) {
    while (text.length > 0) {
        utf8proc_int32_t character;
        utf8proc_ssize_t width =
            utf8proc_iterate((const utf8proc_uint8_t *)text.bytes, (utf8proc_ssize_t)text.length, &character);
        if (width <= 0)
            return false;
        text = span_from(text, (size_t)width);
    }
    return true;
}

static bool cast_bytes_to_string(const silt_call *call, silt_column *out) {
    for (size_t i = 0; i < call->row_count; i++) {
        text_span bytes = call_text(call, 0, i);
        if (span_is_ascii(bytes) || is_utf8(bytes))
            TRY(set_fitted(call, out, i, call->args[0].texts[i]));
        else
            TRY(cast_reject(call, out, i, PARSE_MALFORMED));
    }
    return true;
}

static bool cast_scalar_to_string(const silt_call *call, silt_column *out) {
    const silt_column input = call->args[0];
    char digits[PRINT_MAX_SCALAR] = {0};
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value value = column_get(&input, i);
        size_t length = (size_t)(print_scalar(digits, input.type, &value, call->zone) - digits);
        const char *bytes = length > TEXT_INLINE ? arena_copy(call->arena, digits, length) : digits;
        TRY(set_fitted(call, out, i, text_view_padded(bytes, length)));
    }
    return true;
}

/* All rows are printed before any is viewed, because a load just after stores of other widths stalls. */
static bool cast_integer_to_string(const silt_call *call, silt_column *out) {
    enum { STRIDE = 24 };
    size_t count = call->row_count;
    const int64_t *numbers = call->args[0].i64;
    silt_text *texts = out->texts;
    char *digits = arena_alloc(call->arena, count * STRIDE + PRINT_MAX_SCALAR);
    for (size_t i = 0; i < count; i++)
        texts[i].length = (uint32_t)(print_integer(digits + i * STRIDE, numbers[i]) - (digits + i * STRIDE));
    for (size_t i = 0; i < count; i++)
        texts[i] = text_view_padded(digits + i * STRIDE, texts[i].length);
    return true;
}

static bool cast_nested_to_string(const silt_call *call, silt_column *out) {
    SCOPED(buffer_free) silt_buffer text = {0};
    for (size_t i = 0; i < call->row_count; i++) {
        silt_value value = column_get(&call->args[0], i);
        text.length = 0;
        print_value(&text, call->args[0].type, &value, call->zone);
        char *room;
        TRY(call_text_room(call, text.length, &room));
        TRY(set_fitted(call, out, i, text_view_padded(memcpy(room, text.data, text.length), text.length)));
    }
    return true;
}

/* Flink's strings hold any bytes, so scripts decode binary data with CAST(FROM_BASE64(text) AS BYTES). */
static void decode_base64_to_bytes(silt_bind *bind) {
    const silt_expr *text;
    const silt_expr *bytes;
    silt_error ignored;
    if (expr_cast(bind->env, bind->args[0]->args[0], &type_bytes, CAST_EXPLICIT, bind->at, &text, &ignored) &&
        expr_call(bind->env, "FROM_BASE64", &text, 1, bind->args[0]->at, &bytes, &ignored))
        bind->args[0] = bytes;
}

void cast_choose_to_text(silt_bind *bind) {
    if (type_is_binary(bind->type) && expr_is_call(bind->args[0], "FROM_BASE64"))
        decode_base64_to_bytes(bind);
    const silt_type *from = bind_type(bind, 0);
    const silt_type *to = bind->type;
    cast_mode mode = (cast_mode)bind->function->variant;
    bind->flags = FUNCTION_COSTLY;
    if (type_is_nested(from)) {
        bind->kernel = cast_nested_to_string;
    } else if (type_is_integer(from) && to->id == TYPE_VARCHAR && to->precision > from->precision) {
        bind->kernel = cast_integer_to_string;
    } else if (from->storage != STORAGE_TEXT) {
        bind->kernel = cast_scalar_to_string;
    } else if (type_is_binary(from) && type_is_string(to)) {
        bind->kernel = cast_bytes_to_string;
        bind->flags |= FUNCTION_CAN_FAIL;
    } else if (is_padded(to, mode) || to->precision < TYPE_MAX_LENGTH) {
        bind->kernel = cast_text_length;
        bind->flags = mode == CAST_ASSIGN ? FUNCTION_CAN_FAIL : 0;
        if (!is_padded(to, mode) && type_is_string(from) == type_is_string(to) && from->precision <= to->precision) {
            bind->kernel = kernel_pass;
            bind->flags = 0;
        }
    } else {
        bind->kernel = kernel_pass;
        bind->flags = 0;
    }
}

/* The length of the whole part, if the text ends in a point and digits. Otherwise 0. */
static size_t length_before_fraction(text_span text) {
    size_t end = text.length;
    while (end > 0 && text.bytes[end - 1] == ' ')
        end--;
    while (end > 0 && isdigit((unsigned char)text.bytes[end - 1]))
        end--;
    return end > 0 && text.bytes[end - 1] == '.' ? end - 1 : 0;
}

/* A cast takes a little more than a column of the type does: it cuts '1.9' to 1, and a timestamp to its date or time.
 */
static parse_status parse_and_cut(const silt_call *call, text_span text, const silt_type *to, silt_value *out) {
    if (type_is_integer(to))
        return parse_value(to, text.bytes, length_before_fraction(text), call->zone, out);
    static const silt_type timestamp = {TYPE_TIMESTAMP, STORAGE_I64, TIMESTAMP_I64_PRECISION};
    if (to->id != TYPE_DATE && to->id != TYPE_TIME)
        return PARSE_MALFORMED;
    parse_status status = parse_value(&timestamp, text.bytes, text.length, call->zone, out);
    if (to->id == TYPE_DATE)
        out->i64 = timestamp_days(out->i64);
    else
        *out = timestamp_join(to, (timestamp_parts){timestamp_us_of_day(out->i64), 0});
    return status;
}

static inline parse_status convert_text(const silt_call *call, const silt_type *from, const silt_value *in,
                                        const silt_type *to, silt_value *out) {
    (void)from;
    text_span text = span_of(&in->text);
    parse_status status = parse_value(to, text.bytes, text.length, call->zone, out);
    if (status == PARSE_OK ||
        (cast_mode_of(call->expr) != CAST_ASSIGN && parse_and_cut(call, text, to, out) == PARSE_OK))
        return PARSE_OK;
    return status;
}

static bool cast_from_text(const silt_call *call, silt_column *out) {
    return cast_each(call, out, convert_text);
}

void cast_choose_from_text(silt_bind *bind) {
    bind->kernel = cast_from_text;
    bind->flags = FUNCTION_CAN_FAIL | FUNCTION_COSTLY;
}
