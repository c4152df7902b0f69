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

/* Room for one row's result. Once it is filled, text_view_padded makes the value. */
MUST_USE static inline bool call_text_room(const silt_call *call, size_t length, char **room) {
    if (UNLIKELY(length > TEXT_MAX_BYTES))
        return call_fail(call, SILT_LIMIT, "the result of %s would be longer than %d MB", call->expr->function->name,
                         TEXT_MAX_BYTES >> 20);
    *room = arena_alloc(call->arena, length);
    return true;
}
