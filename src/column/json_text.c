#include "column/json_text.h"

#include <utf8proc.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { UNICODE_ESCAPE_BYTES = 6 };

/* What follows a backslash, and what it stands for. */
static const char short_escapes[256] = {
    ['"'] = '"', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};

static bool fail_at(json_cursor *cursor, const char *at, const char *problem) {
    cursor->at = at;
    cursor->problem = problem;
    return false;
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/* The code unit of the \uXXXX at `at`, or -1. */
static int32_t unicode_escape(const char *at, const char *end) {
    if (end - at < UNICODE_ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < UNICODE_ESCAPE_BYTES; i++) {
        int lower = at[i] | 0x20;
        if (is_digit(at[i]))
            unit = unit * 16 + (at[i] - '0');
        else if (lower >= 'a' && lower <= 'f')
            unit = unit * 16 + (lower - 'a' + 10);
        else
            return -1;
    }
    return unit;
}

/* The first quote, backslash or control character, or `end`. */
ALWAYS_INLINE const char *skip_plain_characters(const char *at, const char *end) {
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        __m128i quotes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"'));
        __m128i backslashes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
        unsigned stops = (unsigned)_mm_movemask_epi8(_mm_or_si128(controls, _mm_or_si128(quotes, backslashes)));
        if (stops)
            return at + __builtin_ctz(stops);
    }
#endif
    while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ')
        at++;
    return at;
}

ALWAYS_INLINE bool read_string(json_cursor *cursor, json_token *out) {
    const char *end = cursor->end;
    const char *at = cursor->at + 1;
    bool has_escapes = false;
    while ((at = skip_plain_characters(at, end)) < end) {
        if (LIKELY(*at == '"')) {
            *out = (json_token){cursor->at, at + 1, JSON_STRING, has_escapes};
            cursor->at = at + 1;
            return true;
        }
        if (*at != '\\') {
            if (!cursor->is_lenient)
                return fail_at(cursor, at, "a control character is not escaped");
            at++;
        } else if (end - at >= 2 && short_escapes[(uint8_t)at[1]]) {
            has_escapes = true;
            at += 2;
        } else if (unicode_escape(at, end) >= 0) {
            has_escapes = true;
            at += UNICODE_ESCAPE_BYTES;
        } else {
            return fail_at(cursor, at, "a backslash starts no escape");
        }
    }
    return fail_at(cursor, end, "a string is not closed");
}

ALWAYS_INLINE bool read_word(json_cursor *cursor, const char *word) {
    size_t length = strlen(word);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, word, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

/* Moves past one digit or more. */
ALWAYS_INLINE bool skip_digits(const char **at, const char *end) {
    const char *start = *at;
#ifdef __SSE2__
    if (end - start >= 16) {
        __m128i values = _mm_sub_epi8(_mm_loadu_si128((const __m128i *)start), _mm_set1_epi8('0'));
        __m128i digits = _mm_cmpeq_epi8(_mm_min_epu8(values, _mm_set1_epi8(9)), values);
        *at += __builtin_ctz(~(unsigned)_mm_movemask_epi8(digits));
    }
#endif
    while (*at < end && is_digit(**at))
        ++*at;
    return *at > start;
}

static bool read_non_finite(json_cursor *cursor) {
    if (cursor->is_lenient &&
        (read_word(cursor, "NaN") || read_word(cursor, "Infinity") || read_word(cursor, "-Infinity")))
        return true;
    return fail_at(cursor, cursor->at, "expected a value");
}

ALWAYS_INLINE bool read_number(json_cursor *cursor) {
    const char *end = cursor->end;
    const char *digits = cursor->at + (cursor->at < end && *cursor->at == '-');
    const char *at = digits;
    if (!skip_digits(&at, end))
        return read_non_finite(cursor);
    if (*digits == '0' && at - digits > 1)
        return fail_at(cursor, digits, "a number has a leading zero");
    if (at < end && *at == '.') {
        at++;
        if (!skip_digits(&at, end))
            return fail_at(cursor, at, "expected a digit");
    }
    if (at < end && (*at == 'e' || *at == 'E')) {
        at++;
        at += at < end && (*at == '+' || *at == '-');
        if (!skip_digits(&at, end))
            return fail_at(cursor, at, "expected a digit");
    }
    cursor->at = at;
    return true;
}

ALWAYS_INLINE bool next_item(json_cursor *cursor, char closer, const char *problem) {
    char byte = json_peek(cursor);
    bool is_first = cursor->just_entered;
    cursor->just_entered = false;
    if (byte == closer) {
        cursor->at++;
        return false;
    }
    if (is_first)
        return true;
    if (byte != ',')
        return fail_at(cursor, cursor->at, problem);
    cursor->at++;
    return true;
}

bool json_next_element(json_cursor *cursor) {
    return next_item(cursor, ']', "expected ',' or ']'");
}

bool json_next_member(json_cursor *cursor, json_token *key) {
    if (!next_item(cursor, '}', "expected ',' or '}'"))
        return false;
    if (json_peek(cursor) != '"')
        return fail_at(cursor, cursor->at, "expected a key in double quotes");
    if (!read_string(cursor, key))
        return false;
    if (json_peek(cursor) != ':')
        return fail_at(cursor, cursor->at, "expected ':'");
    cursor->at++;
    return true;
}

static __attribute__((noinline)) bool read_container(json_cursor *cursor, int depth) {
    static_assert(JSON_MAX_DEPTH == 256, "the message states the limit");
    if (depth >= JSON_MAX_DEPTH)
        return fail_at(cursor, cursor->at, "arrays and objects are nested more than 256 deep");
    bool is_object = *cursor->at == '{';
    json_token item;
    json_enter(cursor);
    while (is_object ? json_next_member(cursor, &item) : json_next_element(cursor)) {
        if (!json_read(cursor, depth + 1, &item))
            return false;
    }
    return !cursor->problem;
}

bool json_read(json_cursor *cursor, int depth, json_token *out) {
    char first = json_peek(cursor);
    if (first == '"')
        return read_string(cursor, out);
    const char *start = cursor->at;
    json_kind kind = JSON_NUMBER;
    bool is_valid = true;
    if (first == '{' || first == '[') {
        kind = first == '{' ? JSON_OBJECT : JSON_ARRAY;
        is_valid = read_container(cursor, depth);
    } else if (first == 'n' && read_word(cursor, "null")) {
        kind = JSON_NULL;
    } else if ((first == 't' && read_word(cursor, "true")) || (first == 'f' && read_word(cursor, "false"))) {
        kind = JSON_BOOLEAN;
    } else {
        is_valid = read_number(cursor);
    }
    *out = (json_token){start, cursor->at, kind, false};
    return is_valid;
}

/* The character of the checked escape at *at, which is moved past it. -1 for half of a surrogate pair. */
static int32_t read_escape(const char **at, const char *end) {
    int32_t unit = unicode_escape(*at, end);
    if (unit < 0) {
        *at += 2;
        return short_escapes[(uint8_t)(*at)[-1]];
    }
    *at += UNICODE_ESCAPE_BYTES;
    if (unit < 0xd800 || unit > 0xdfff)
        return unit;
    int32_t low = unicode_escape(*at, end);
    if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return -1;
    *at += UNICODE_ESCAPE_BYTES;
    return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
}

char *json_unescape(const json_token *string, char *out) {
    const char *at = string->start + 1;
    const char *end = string->end - 1;
    while (at < end) {
        if (*at != '\\') {
            const char *stop = skip_plain_characters(at + 1, end);
            out = mempcpy(out, at, (size_t)(stop - at));
            at = stop;
            continue;
        }
        int32_t character = read_escape(&at, end);
        if (character < 0)
            return NULL;
        out += utf8proc_encode_char(character, (utf8proc_uint8_t *)out);
    }
    return out;
}

static void put_string_character(int32_t character, silt_buffer *out) {
    if (character >= ' ' && character != '"' && character != '\\') {
        out->length += (size_t)utf8proc_encode_char(character, (utf8proc_uint8_t *)buffer_reserve(out, 4));
        return;
    }
    for (const char *letter = "\"\\bfnrt"; *letter; letter++) {
        if (short_escapes[(uint8_t)*letter] == character) {
            buffer_append(out, (char[]){'\\', *letter}, 2);
            return;
        }
    }
    buffer_printf(out, "\\u%04X", (unsigned)character);
}

/* Returns the end of the string that starts at `at`. */
static const char *compact_string(const char *at, const char *end, silt_buffer *out) {
    buffer_put(out, *at++);
    for (;;) {
        const char *stop = skip_plain_characters(at, end);
        buffer_append(out, at, (size_t)(stop - at));
        at = stop;
        if (*at == '"')
            break;
        int32_t character = *at == '\\' ? read_escape(&at, end) : *at++;
        if (character < 0)
            buffer_append(out, stop, UNICODE_ESCAPE_BYTES);
        else
            put_string_character(character, out);
    }
    buffer_put(out, '"');
    return at + 1;
}

void json_compact(const json_token *value, silt_buffer *out) {
    json_cursor cursor = {.at = value->start, .end = value->end};
    for (char byte = json_peek(&cursor); byte; byte = json_peek(&cursor)) {
        if (byte == '"')
            cursor.at = compact_string(cursor.at, cursor.end, out);
        else
            buffer_put(out, *cursor.at++);
    }
}
