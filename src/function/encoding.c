/* Numbers and bytes as text, and text as bytes. What cannot be decoded becomes U+FFFD, since text is valid UTF-8. */
#include "base/base64.h"
#include "function/by_row.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>
#include <utf8proc.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* The variant is the bits of a digit. */
ROW_KERNEL(number_in_base) {
    int bits = call_variant(row->call);
    uint64_t number = (uint64_t)row_integer(row, 0);
    size_t length = (size_t)((63 - __builtin_clzll(number | 1)) / bits) + 1;
    char *room;
    TRY(row_room(row, length, &room));
    for (size_t i = length; i > 0; i--, number >>= bits)
        room[i - 1] = UPPER_HEX[number & ((1U << bits) - 1)];
    *out = room_value(room, room + length);
    return true;
}

ROW_KERNEL(to_hex) {
    text_span text = row_text(row, 0);
    char *room;
    TRY(row_room(row, 2 * text.length, &room));
    *out = room_value(room, put_hex(room, text.bytes, text.length, UPPER_HEX));
    return true;
}

/* The byte that two hexadecimal digits spell, or -1. */
static int hex_pair(const char *digits) {
    int high = hex_digit_value(digits[0]);
    int low = hex_digit_value(digits[1]);
    return high < 0 || low < 0 ? -1 : high * 16 + low;
}

ROW_KERNEL(from_hex) {
    text_span text = row_text(row, 0);
    char *room;
    TRY(row_room(row, (text.length + 1) / 2, &room));
    char *end = room;
    if (text.length % 2) {
        if (hex_digit_value(*text.bytes) < 0)
            return true;
        *end++ = 0;
    }
    for (size_t i = text.length % 2; i < text.length; i += 2) {
        int byte = hex_pair(text.bytes + i);
        if (byte < 0)
            return true;
        *end++ = (char)byte;
    }
    *out = room_value(room, end);
    return true;
}

/* The bytes outlive the row. */
static bool give_as_utf8(call_row *row, text_span bytes, silt_value *out) {
    if (span_is_ascii(bytes)) {
        *out = span_value(bytes);
        return true;
    }
    while (bytes.length > 0) {
        utf8proc_int32_t character;
        utf8proc_ssize_t width =
            utf8proc_iterate((const utf8proc_uint8_t *)bytes.bytes, (utf8proc_ssize_t)bytes.length, &character);
        size_t taken = width > 0 ? (size_t)width : 1;
        while (width <= 0 && taken < span_character_width(bytes) && byte_continues_character(bytes.bytes[taken]))
            taken++;
        TRY(row_append(row, width > 0 ? (text_span){bytes.bytes, taken} : span_of_string(REPLACEMENT_CHARACTER)));
        bytes = span_from(bytes, taken);
    }
    return row_give_text(row, out);
}

ROW_KERNEL(to_base64) {
    text_span data = row_text(row, 0);
    TRY(call_check_length(row->call, (data.length + 2) / 3 * 4));
    base64_write(&row->text, data.bytes, data.length);
    return row_give_text(row, out);
}

ROW_KERNEL(from_base64) {
    text_span text = row_text(row, 0);
    char *room;
    TRY(row_room(row, text.length, &room));
    const char *end = base64_read(text.bytes, text.length, room);
    if (!end)
        return call_fail(row->call, SILT_BAD_TEXT, "'%s' is not Base64",
                         excerpt_of(text.bytes, text.bytes + text.length).text);
    text_span bytes = {room, (size_t)(end - room)};
    if (type_is_string(row->call->expr->type))
        return give_as_utf8(row, bytes, out);
    *out = span_value(bytes);
    return true;
}

/* ASCII letters and digits, and . - * _ */
static inline bool is_url_safe(char byte) {
    static const uint64_t safe[4] = {UINT64_C(0x03ff640000000000), UINT64_C(0x07fffffe87fffffe)};
    return safe[(uint8_t)byte >> 6] >> (byte & 63) & 1;
}

ROW_KERNEL(url_encode) {
    text_span text = row_text(row, 0);
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++)
        length += 3 - 2 * (size_t)(is_url_safe(text.bytes[i]) | (text.bytes[i] == ' '));
    char *room;
    TRY(row_room(row, length, &room));
    char *end = room;
    for (size_t i = 0; i < text.length; i++) {
        if (is_url_safe(text.bytes[i])) {
            *end++ = text.bytes[i];
        } else if (text.bytes[i] == ' ') {
            *end++ = '+';
        } else {
            *end = '%';
            end = put_hex(end + 1, &text.bytes[i], 1, UPPER_HEX);
        }
    }
    *out = room_value(room, end);
    return true;
}

ROW_KERNEL(url_decode) {
    text_span text = row_text(row, 0);
    char *room;
    TRY(row_room(row, text.length, &room));
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        int byte = text.bytes[i] == '+' ? ' ' : (uint8_t)text.bytes[i];
        if (byte == '%') {
            byte = i + 2 < text.length ? hex_pair(text.bytes + i + 1) : -1;
            i += 2;
        }
        if (byte < 0)
            return true;
        room[length++] = (char)byte;
    }
    return give_as_utf8(row, (text_span){room, length}, out);
}

enum { ENCODING, DECODING };
enum { MAX_CHARSET_NAME = 40 };

/* The converter that the last row used. */
typedef struct {
    char charset[MAX_CHARSET_NAME];
    iconv_t handle;
    bool is_open;
} converter;

static void close_converter(void *resource) {
    converter *c = resource;
    if (c->is_open)
        iconv_close(c->handle);
    c->is_open = false;
}

static bool open_converter(const silt_call *call, text_span charset, iconv_t *out) {
    converter *c = call->state->data;
    if (!c) {
        c = call->state->data = ARENA_NEW(call->state->arena, converter);
        arena_defer(call->state->arena, close_converter, c);
    }
    if (!c->is_open || !span_equal(charset, span_of_string(c->charset))) {
        close_converter(c);
        /* An empty name would be the locale's, and a slash would start iconv's options. */
        if (charset.length > 0 && charset.length < MAX_CHARSET_NAME && !memchr(charset.bytes, '/', charset.length)) {
            *put_span(c->charset, charset) = '\0';
            c->handle =
                call_variant(call) == ENCODING ? iconv_open(c->charset, "UTF-8") : iconv_open("UTF-8", c->charset);
            c->is_open = (intptr_t)c->handle != -1;
        }
    }
    if (!c->is_open)
        return call_fail(call, SILT_BAD_PARAMETER, "there is no character set '%s'",
                         excerpt_of(charset.bytes, charset.bytes + charset.length).text);
    *out = c->handle;
    return true;
}

static bool is_named(text_span charset, const char *name) {
    return charset.length == strlen(name) && strncasecmp(charset.bytes, name, charset.length) == 0;
}

/* Java's UTF-16 writes a byte order mark and big-endian, and reads either order. iconv's goes by the processor. */
static text_span settle_utf16(call_row *row, text_span *data) {
    if (call_variant(row->call) == ENCODING) {
        buffer_puts(&row->text, data->length ? "\xfe\xff" : "");
        return span_of_string("UTF-16BE");
    }
    bool is_little = data->length >= 2 && memcmp(data->bytes, "\xff\xfe", 2) == 0;
    if (is_little || (data->length >= 2 && memcmp(data->bytes, "\xfe\xff", 2) == 0))
        *data = span_from(*data, 2);
    return span_of_string(is_little ? "UTF-16LE" : "UTF-16BE");
}

/* Converts as far as it can, or ends a shift sequence if `data` has no bytes. Returns what stopped it, or 0. */
static int convert_some(iconv_t handle, text_span *data, silt_buffer *out) {
    size_t room = MIN(data->length, (size_t)1 << 16) * 4 + 16;
    char *end = buffer_reserve(out, room);
    char *next = (char *)data->bytes;
    int problem = iconv(handle, &next, &data->length, &end, &room) == (size_t)-1 ? errno : 0;
    data->bytes = next;
    out->length = (size_t)(end - out->data);
    return problem == E2BIG ? 0 : problem;
}

ROW_KERNEL(convert_charset) {
    text_span data = row_text(row, 0);
    text_span charset = row_text(row, 1);
    if (is_named(charset, "UTF-8") || is_named(charset, "UTF8"))
        return give_as_utf8(row, data, out);
    if (is_named(charset, "UTF-16"))
        charset = settle_utf16(row, &data);
    size_t unit = is_named(charset, "UTF-16BE") || is_named(charset, "UTF-16LE") ? 2 : 1;
    iconv_t handle;
    TRY(open_converter(row->call, charset, &handle));
    while (data.length > 0) {
        int problem = convert_some(handle, &data, &row->text);
        TRY(call_check_length(row->call, row->text.length));
        if (problem && call_variant(row->call) == ENCODING) {
            convert_some(handle, &(text_span){"?", 1}, &row->text);
            data = span_from(data, span_character_width(data));
        } else if (problem) {
            buffer_puts(&row->text, REPLACEMENT_CHARACTER);
            data = span_from(data, problem == EINVAL ? data.length : MIN(unit, data.length));
        }
    }
    convert_some(handle, &(text_span){NULL, 0}, &row->text);
    return row_give_text(row, out);
}

const silt_function encoding_functions[] = {
    {.name = "BIN",
     .signature = "(number INTEGER) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = number_in_base,
     .variant = 1,
     .summary = "The number in binary. A negative one has 64 bits.",
     .example = "BIN(12)",
     .example_result = "1100"},
    {.name = "HEX",
     .signature = "(number INTEGER) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = number_in_base,
     .variant = 4,
     .summary = "The number in hexadecimal.",
     .example = "HEX(255)",
     .example_result = "FF"},
    {.name = "HEX",
     .signature = "(data STRING|BYTES) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = to_hex,
     .summary = "Each byte as two hexadecimal digits.",
     .example = "HEX('hi')",
     .example_result = "6869"},
    {.name = "UNHEX",
     .signature = "(digits STRING) -> BYTES",
     .flags = FUNCTION_COSTLY,
     .kernel = from_hex,
     .summary = "The bytes that hexadecimal digits spell, or NULL. An odd first digit gives a zero byte.",
     .example = "DECODE(UNHEX('6869'), 'UTF-8')",
     .example_result = "hi"},
    {.name = "TO_BASE64",
     .signature = "(data STRING|BYTES) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = to_base64,
     .summary = "The bytes in Base64.",
     .example = "TO_BASE64('hi')",
     .example_result = "aGk="},
    {.name = "FROM_BASE64",
     .signature = "(text STRING) -> STRING",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = from_base64,
     .bind = bind_unfolded,
     .summary = "The UTF-8 text that Base64 spells. Anything but Base64 is an error.",
     .example = "FROM_BASE64('aGk=')",
     .example_result = "hi"},
    {.name = "FROM_BASE64",
     .signature = "(text BYTES) -> BYTES",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = from_base64,
     .summary = "The bytes that Base64 spells, whether or not they are text.",
     .example = "HEX(FROM_BASE64(CAST('/w==' AS BYTES)))",
     .example_result = "FF"},
    {.name = "URL_ENCODE",
     .signature = "(text STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = url_encode,
     .summary = "The text as application/x-www-form-urlencoded.",
     .example = "URL_ENCODE('a b&c')",
     .example_result = "a+b%26c"},
    {.name = "URL_DECODE",
     .signature = "(text STRING) -> STRING",
     .flags = FUNCTION_COSTLY,
     .kernel = url_decode,
     .summary = "Undoes URL_ENCODE. NULL if a % starts no escape.",
     .example = "URL_DECODE('a+b%26c')",
     .example_result = "a b&c"},
    {.name = "ENCODE",
     .signature = "(text STRING, charset STRING) -> BYTES",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = convert_charset,
     .variant = ENCODING,
     .summary =
         "The text in a character set, such as UTF-8, UTF-16 or ISO-8859-1. A character that it lacks becomes ?.",
     .example = "HEX(ENCODE('é', 'ISO-8859-1'))",
     .example_result = "E9"},
    {.name = "DECODE",
     .signature = "(data BYTES, charset STRING) -> STRING",
     .flags = FUNCTION_COSTLY | FUNCTION_CAN_FAIL,
     .kernel = convert_charset,
     .variant = DECODING,
     .summary = "The text that bytes spell in a character set.",
     .example = "DECODE(X'00E9', 'UTF-16BE')",
     .example_result = "é"},
    {0},
};
