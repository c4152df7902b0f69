/* Numbers, strings, dates and times as they are written. */
#include "sql/grammar.h"

#include "base/buffer.h"
#include "base/utf8.h"
#include "column/parse.h"

#include <ctype.h>
#include <math.h>
#include <utf8proc.h>

enum { MAX_TIME_PRECISION = 9 };

ast_expr *make_literal(sql_parser *p, const silt_type *type, silt_value value, silt_span at) {
    ast_expr *literal = make_expr(p, AST_LITERAL, at);
    literal->type = type;
    literal->value = value;
    return literal;
}

ast_expr *make_text(sql_parser *p, const silt_type *type, const char *text, silt_span at) {
    return make_literal(p, type, (silt_value){.text = text_copy(p->arena, text, strlen(text))}, at);
}

ast_expr *make_symbol(sql_parser *p, const char *keyword) {
    return make_text(p, &type_symbol, keyword, token_span(p, p->tokens.items[p->position ? p->position - 1 : 0]));
}

/* Strings */

typedef struct {
    const char *next, *end;
} text_reader;

/* From `least` to `most` digits, or -1. */
static int64_t read_digits(text_reader *in, int radix, int least, int most) {
    int64_t value = 0;
    int count = 0;
    for (; count < most && in->next < in->end && isxdigit((unsigned char)*in->next); count++, in->next++) {
        int digit = isdigit((unsigned char)*in->next) ? *in->next - '0' : tolower((unsigned char)*in->next) - 'a' + 10;
        if (digit >= radix)
            break;
        value = value * radix + digit;
    }
    return count < least ? -1 : value;
}

/* After the backslash of an E'...' string. */
static int64_t read_c_escape(text_reader *in) {
    static const char letters[] = "bfnrt";
    static const char controls[] = "\b\f\n\r\t";
    if (*in->next >= '0' && *in->next <= '7')
        return read_digits(in, 8, 1, 3);
    unsigned char c = (unsigned char)*in->next++;
    if (c == 'x')
        return read_digits(in, 16, 1, 2);
    if (c == 'u' || c == 'U')
        return c == 'u' ? read_digits(in, 16, 4, 4) : read_digits(in, 16, 8, 8);
    const char *letter = strchr(letters, c);
    if (letter)
        return controls[letter - letters];
    return c < 0x80 ? c : -1;
}

/* After the escape character of a U&'...' string. */
static int64_t read_unicode_escape(text_reader *in, char escape) {
    if (*in->next == escape)
        return (unsigned char)*in->next++;
    if (*in->next != '+')
        return read_digits(in, 16, 4, 4);
    in->next++;
    return read_digits(in, 16, 6, 6);
}

static int64_t read_escape(text_reader *in, char prefix, char escape) {
    if (in->next == in->end)
        return -1;
    return prefix == 'E' ? read_c_escape(in) : read_unicode_escape(in, escape);
}

/* Appends one escaped character, which takes two escapes if they are a surrogate pair. */
static bool append_escaped(silt_buffer *out, text_reader *in, char prefix, char escape) {
    int64_t code = read_escape(in, prefix, escape);
    if (code >= 0xD800 && code < 0xDC00 && in->next < in->end && *in->next++ == escape) {
        int64_t low = read_escape(in, prefix, escape);
        if (low >= 0xDC00 && low < 0xE000)
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    if (code < 0 || code > INT32_MAX || !utf8proc_codepoint_valid((int32_t)code))
        return false;
    uint8_t *target = (uint8_t *)buffer_reserve(out, 4);
    out->length += (size_t)utf8proc_encode_char((int32_t)code, target);
    return true;
}

static char prefix_of(const sql_parser *p, sql_token token) {
    return (char)toupper((unsigned char)*token_bytes(p, token));
}

static void append_unquoted(sql_parser *p, sql_token token, char prefix, char escape, silt_buffer *out) {
    const char *bytes = token_bytes(p, token);
    char quote = bytes[token.length - 1];
    if (quote == '$') {
        buffer_append(out, bytes + 2, token.length - 4);
        return;
    }
    text_reader in = {(const char *)memchr(bytes, quote, token.length) + 1, bytes + token.length - 1};
    while (in.next < in.end && !p->failed) {
        if (prefix == 'X') {
            int64_t byte = read_digits(&in, 16, 2, 2);
            if (byte < 0)
                parser_fail(p, SILT_SYNTAX, token_span(p, token), "a binary literal needs pairs of hexadecimal digits");
            buffer_put(out, (char)byte);
            continue;
        }
        char c = *in.next++;
        if (c == escape && (prefix == 'E' || prefix == 'U')) {
            if (!append_escaped(out, &in, prefix, escape))
                parser_fail(p, SILT_SYNTAX, token_span(p, token), "this string has an escape that is not a character");
        } else if (c != '\r' || *in.next != '\n') { /* A script means the same when saved with CRLF. */
            buffer_put(out, c);
            in.next += c == quote;
        }
    }
}

char *token_unquote(sql_parser *p, sql_token token, size_t *length) {
    SCOPED(buffer_free) silt_buffer text = {0};
    append_unquoted(p, token, prefix_of(p, token), '\\', &text);
    *length = text.length;
    return arena_copy(p->arena, buffer_string(&text), text.length + 1);
}

/* A string goes on in another that starts on a later line. */
static bool is_continued(sql_parser *p, sql_token token) {
    sql_token next = parser_peek(p, 0);
    uint32_t end = token.start + token.length;
    return next.kind == TOKEN_STRING && prefix_of(p, next) == '\'' &&
           memchr(p->lexer.text + end, '\n', next.start - end);
}

static ast_expr *parse_string_literal(sql_parser *p) {
    silt_span at = span_here(p);
    sql_token token = parser_take(p);
    char prefix = prefix_of(p, token);
    char escape = '\\';
    if (prefix == 'U' && take(p, "UESCAPE")) {
        ast_name given = parse_string(p, "an escape character");
        if (strlen(given.text) != 1)
            parser_fail(p, SILT_SYNTAX, given.at, "UESCAPE needs one ASCII character");
        escape = given.text[0];
    }
    SCOPED(buffer_free) silt_buffer text = {0};
    append_unquoted(p, token, prefix, escape, &text);
    while (is_continued(p, token)) {
        token = parser_take(p);
        append_unquoted(p, token, prefix, escape, &text);
    }
    int length = (int)(prefix == 'X' ? text.length : utf8_count_characters(text.data, text.length));
    silt_value value = {.text = text_copy(p->arena, text.data, text.length)};
    const silt_type *type = type_sized(p->arena, prefix == 'X' ? TYPE_BINARY : TYPE_CHAR, length);
    return make_literal(p, type, value, span_since(p, at));
}

ast_name parse_string(sql_parser *p, const char *what) {
    sql_token token = parser_peek(p, 0);
    ast_name string = {"", token_span(p, token)};
    if (token.kind != TOKEN_STRING || prefix_of(p, token) == 'X') {
        fail_expected(p, what);
        return string;
    }
    size_t length = 0;
    string.text = token_unquote(p, parser_take(p), &length);
    if (length == 1 && !string.text[0])
        string.text = "\\u0000"; /* As a character option spells it. */
    else if (strlen(string.text) != length)
        parser_fail(p, SILT_BAD_ENCODING, string.at, "this string cannot hold the character U+0000");
    return string;
}

/* Numbers */

int parse_integer(sql_parser *p, const char *what, int min, int max) {
    sql_token token = parser_peek(p, 0);
    if (token.kind != TOKEN_NUMBER) {
        fail_expected(p, what);
        return min;
    }
    text_reader in = {token_bytes(p, token), token_bytes(p, token) + token.length};
    int64_t value = read_digits(&in, 10, 1, 12);
    if (in.next != in.end || value < min || value > max) {
        parser_fail(p, SILT_BAD_PARAMETER, span_here(p), "%s must be a whole number from %d to %d", what, min, max);
        return min;
    }
    parser_take(p);
    return (int)value;
}

static ast_expr *make_exact_number(sql_parser *p, const char *text, bool is_negative, silt_span at) {
    while (text[0] == '0' && isdigit((unsigned char)text[1]))
        text++;
    const char *point = strchr(text, '.');
    size_t scale = point ? strlen(point + 1) : 0;
    size_t precision = strlen(text) - (point != NULL);
    if (text[0] == '0' && precision > DECIMAL_MAX_PRECISION)
        precision--;
    if (precision > DECIMAL_MAX_PRECISION) {
        parser_fail(p, SILT_OUT_OF_RANGE, at, "number has more than %d digits", DECIMAL_MAX_PRECISION);
        return make_literal(p, &type_null, NULL_VALUE, at);
    }
    int128 number = 0;
    for (const char *c = text; *c; c++) {
        if (c != point)
            number = number * 10 + (*c - '0');
    }
    number = is_negative ? -number : number;
    const silt_type *type = number == (int32_t)number ? &type_int : &type_bigint;
    if (scale || number != (int64_t)number)
        type = type_decimal(p->arena, (int)precision, (int)scale);
    return make_literal(p, type, value_from_wide(type, number), at);
}

/* The sign is part of the number, so that the least INT is an INT. */
static ast_expr *parse_number(sql_parser *p) {
    silt_span at = span_here(p);
    bool is_negative = take(p, "-");
    sql_token token = parser_take(p);
    at = span_since(p, at);
    const char *text = arena_strndup(p->arena, token_bytes(p, token), token.length);
    if (!strpbrk(text, "eE"))
        return make_exact_number(p, text, is_negative, at);
    silt_value value = {.f64 = 0};
    if (parse_value(&type_double, text, token.length, zone_utc(), &value) != PARSE_OK || isinf(value.f64))
        parser_fail(p, SILT_OUT_OF_RANGE, at, "number is out of range for DOUBLE");
    if (is_negative && value.f64 != 0)
        value.f64 = -value.f64;
    return make_literal(p, &type_double, value, at);
}

/* Dates and times */

static ast_expr *parse_datetime(sql_parser *p, silt_type_id id, silt_span at) {
    ast_name string = parse_string(p, "a string");
    at = span_since(p, at);
    const char *clock = strchr(string.text, ':');
    const char *point = clock ? strchr(clock, '.') : NULL;
    size_t digits = point ? strspn(point + 1, "0123456789") : 0;
    const silt_type *type = &type_date;
    if (id != TYPE_DATE)
        type = type_sized(p->arena, id, (int)MIN(digits, (size_t)MAX_TIME_PRECISION));
    silt_value value = {.i128 = 0};
    if (parse_value(type, string.text, strlen(string.text), zone_utc(), &value) != PARSE_OK && !p->failed) {
        const char *name = id == TYPE_DATE ? "date" : id == TYPE_TIME ? "time" : "timestamp";
        parser_fail(p, SILT_BAD_DATETIME, string.at, "'%s' is not a valid %s", string.text, name);
        error_set_hint(p->err, "Dates are written 2026-10-03, and times 14:30:00.");
    }
    bool has_offset = clock && clock[strspn(clock, "0123456789:. ")];
    if (id != TYPE_TIMESTAMP_LTZ && !has_offset)
        return make_literal(p, type, value, at);
    /* Its value depends on the session's time zone. */
    ast_expr *cast = make_expr(p, AST_CAST, at);
    cast->type = type;
    add_argument(p, cast, make_text(p, &type_string, string.text, string.at));
    return cast;
}

ast_expr *parse_literal(sql_parser *p) {
    silt_span at = span_here(p);
    token_kind kind = parser_peek(p, 0).kind;
    if (kind == TOKEN_STRING)
        return parse_string_literal(p);
    if (kind == TOKEN_NUMBER || (is_at(p, 0, "-") && parser_peek(p, 1).kind == TOKEN_NUMBER && !is_at(p, 2, "::")))
        return parse_number(p);
    if (take(p, "NULL"))
        return make_literal(p, &type_null, NULL_VALUE, at);
    int truth = take_any(p, PHRASES("FALSE", "TRUE"));
    if (truth >= 0)
        return make_literal(p, &type_boolean, (silt_value){.boolean = (uint8_t)truth}, at);
    if (kind != TOKEN_WORD)
        return NULL;
    if (is_at_any(p, 0, PHRASES("TIMESTAMP WITH", "TIMESTAMP WITHOUT"))) {
        parser_take(p);
        return parse_datetime(p, parse_time_zone_clause(p) ? TYPE_TIMESTAMP_LTZ : TYPE_TIMESTAMP, at);
    }
    if (parser_peek(p, 1).kind == TOKEN_STRING) {
        static const silt_type_id ids[] = {TYPE_DATE, TYPE_TIME, TYPE_TIMESTAMP, TYPE_TIMESTAMP_LTZ,
                                           TYPE_TIMESTAMP_LTZ};
        int index = take_any(p, PHRASES("DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMPTZ"));
        if (index >= 0)
            return parse_datetime(p, ids[index], at);
    }
    return parse_interval(p);
}
