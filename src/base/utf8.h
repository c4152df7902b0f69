/* base/utf8.h: counting the characters of UTF-8 text, and quoting text in a message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool byte_continues_character(char byte) {
    return (signed char)byte < -64;
}

static inline size_t utf8_count_characters(const char *bytes, size_t length) {
    const uint64_t low_bits = UINT64_C(0x0101010101010101);
    size_t count = length;
    size_t i = 0;
    for (; i + 8 <= length; i += 8) {
        uint64_t word;
        memcpy(&word, bytes + i, sizeof word);
        count -= (word >> 7 & ~word >> 6 & low_bits) * low_bits >> 56;
    }
    for (; i < length; i++)
        count -= byte_continues_character(bytes[i]);
    return count;
}

enum { EXCERPT_BYTES = 100 };

typedef struct {
    char text[EXCERPT_BYTES + sizeof "\\uffffffff..."];
} text_excerpt;

/* Any bytes as they can stand in a message: cut short, and with what is invisible or not UTF-8 escaped. */
text_excerpt excerpt_of(const char *start, const char *end);
