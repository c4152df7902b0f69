/* function/characters.h: what kernels on text share. Text is valid UTF-8, and SQL counts its characters. */
#pragma once

#include "base/utf8.h"
#include "function/function.h"

typedef struct {
    const char *bytes;
    size_t length;
} text_span;

/* Points into `*text` if that is short. */
static inline text_span span_of(const silt_text *text) {
    return (text_span){text_data(text), text->length};
}

static inline text_span call_text(const silt_call *call, int arg, size_t row) {
    return span_of(&call->args[arg].texts[row]);
}

static inline text_span span_from(text_span text, size_t offset) {
    return (text_span){text.bytes + offset, text.length - offset};
}

static inline bool span_is_ascii(text_span text) {
    unsigned char bits = 0;
    for (size_t i = 0; i < text.length; i++)
        bits |= (unsigned char)text.bytes[i];
    return bits < 0x80;
}

static inline size_t span_count_characters(text_span text) {
    return utf8_count_characters(text.bytes, text.length);
}

/* The bytes that the first `count` characters take, or all if there are fewer. */
static inline size_t span_skip_characters(text_span text, size_t count) {
    if (count >= text.length)
        return text.length;
    size_t offset = 0;
    while (count > 0 && offset < text.length) {
        size_t step = MIN(count, text.length - offset);
        count -= span_count_characters((text_span){text.bytes + offset, step});
        offset += step;
    }
    while (offset < text.length && byte_continues_character(text.bytes[offset]))
        offset++;
    return offset;
}

/* Of the first character of text that is not empty. */
static inline size_t span_character_width(text_span text) {
    unsigned char lead = (unsigned char)text.bytes[0];
    size_t width = 1 + (size_t)(lead >= 0xc0) + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    return MIN(width, text.length);
}

/* NULL if it is absent. memmem is slow to start but linear, so it takes over once the first byte has misled often. */
static inline const char *span_find(text_span text, text_span needle) {
    enum { MAX_FALSE_STARTS = 8 };
    for (int tries = 0; tries < MAX_FALSE_STARTS && needle.length > 0; tries++) {
        if (text.length < needle.length)
            return NULL;
        const char *start = memchr(text.bytes, needle.bytes[0], text.length - needle.length + 1);
        if (!start || needle.length == 1)
            return start;
        if (start[needle.length - 1] == needle.bytes[needle.length - 1] &&
            memcmp(start, needle.bytes, needle.length) == 0)
            return start;
        text = span_from(text, (size_t)(start - text.bytes) + 1);
    }
    return memmem(text.bytes, text.length, needle.bytes, needle.length);
}

static inline bool span_equal(text_span a, text_span b) {
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static inline text_span span_of_string(const char *string) {
    return (text_span){string, strlen(string)};
}

/* What comes before `end`, which points into the text. */
static inline text_span span_before(text_span text, const char *end) {
    return (text_span){text.bytes, (size_t)(end - text.bytes)};
}

/* A view of some of `whole`. It spares text_view's copy of a varying length where the bytes around allow. */
ALWAYS_INLINE silt_text span_view(text_span whole, text_span part) {
    size_t end = (size_t)(part.bytes - whole.bytes) + part.length;
    if (end - part.length + TEXT_INLINE <= whole.length)
        return text_view_padded(part.bytes, part.length);
    if (end < sizeof(uint128) || part.length == 0)
        return text_view(part.bytes, part.length);
    uint128 tail;
    memcpy(&tail, whole.bytes + end - sizeof tail, sizeof tail);
    tail = tail >> 8 * (sizeof tail - part.length) << 32;
    return (silt_text){.words = {(uint64_t)tail | part.length, (uint64_t)(tail >> 64)}};
}

static inline char *put_span(char *out, text_span text) {
    return mempcpy(out, text.bytes, text.length);
}

/* Takes the first character from text that is not empty. */
static inline int32_t span_take_character(text_span *text) {
    size_t width = span_character_width(*text);
    int32_t character = (uint8_t)text->bytes[0] & (width == 1 ? 0x7f : 0x7f >> width);
    for (size_t i = 1; i < width; i++)
        character = character << 6 | (text->bytes[i] & 0x3f);
    *text = span_from(*text, width);
    return character;
}

/* A character as Java holds it: in one UTF-16 unit, or two. Returns how many. */
static inline int character_units(int32_t character, uint16_t units[2]) {
    bool is_pair = character > 0xffff;
    units[0] = (uint16_t)(is_pair ? 0xd7c0 + (character >> 10) : character);
    units[1] = (uint16_t)(0xdc00 + (character & 0x3ff));
    return 1 + is_pair;
}

/* -1 for any other byte. */
static inline int hex_digit_value(char byte) {
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    int lower = byte | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

#define LOWER_HEX "0123456789abcdef"
#define UPPER_HEX "0123456789ABCDEF"

static inline char *put_hex(char *out, const void *bytes, size_t count, const char *digits) {
    for (const uint8_t *byte = bytes; count > 0; byte++, count--) {
        *out++ = digits[*byte >> 4];
        *out++ = digits[*byte & 15];
    }
    return out;
}

MUST_USE static inline bool call_check_length(const silt_call *call, size_t length) {
    if (UNLIKELY(length > TEXT_MAX_BYTES))
        return call_fail(call, SILT_LIMIT, "the result of %s would be longer than %d MB", call->expr->function->name,
                         TEXT_MAX_BYTES >> 20);
    return true;
}

/* Room for one row's result. Once it is filled, text_view_padded makes the value. */
MUST_USE static inline bool call_text_room(const silt_call *call, size_t length, char **room) {
    TRY(call_check_length(call, length));
    *room = arena_alloc(call->arena, length);
    return true;
}
