/* format/value_write.h: the spellings that written formats share. An instant is in UTC, so no zone is needed. */
#pragma once

#include "column/print.h"

/* A value that is not NULL and not held as text, as Flink's json and csv formats spell it, without quotes: true, 1.50,
 * 2026-10-03 10:02:00.5Z, PT1H30M. Writes at most PRINT_MAX_SCALAR bytes and returns the end. */
char *value_write_scalar(char *out, const silt_type *type, const silt_value *value);
/* As Java's BigDecimal spells it once its trailing zeros are stripped: 1.5, 1E+5, 1E-7. */
char *value_write_short_decimal(char *out, int128 unscaled, int scale);
void value_write_base64(silt_buffer *out, const silt_text *bytes);

/* Moves the buffer's end to `end`, which lies in the room that buffer_reserve gave. */
static inline void buffer_end_at(silt_buffer *buffer, const char *end) {
    buffer->length = (size_t)(end - buffer->data);
}

typedef uint8_t text_lanes __attribute__((vector_size(16)));

/* Copies text, and says whether it is free of control characters and of the three `special` ones. `out` has room for
 * 16 bytes more. Nothing past the text is read. */
ALWAYS_INLINE bool value_copy_plain(char *out, const silt_text *text, const char special[3]) {
    static const text_lanes positions = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    size_t length = text->length;
    text_lanes lanes;
    text_lanes found = {0};
    for (size_t at = 0; at < length; at += sizeof lanes) {
        if (length >= sizeof lanes) {
            at = MIN(at, length - sizeof lanes);
            memcpy(&lanes, text->pointer + at, sizeof lanes);
        } else {
            /* Thirteen bytes or more are borrowed, and the second half is then read from their end. */
            const char *bytes = text_data(text);
            uint64_t __attribute__((vector_size(16))) halves = {0, text->words[1] >> 32};
            uint64_t word;
            memcpy(&word, bytes, sizeof word);
            halves[0] = word;
            if (length > TEXT_INLINE) {
                memcpy(&word, bytes + length - sizeof word, sizeof word);
                halves[1] = word >> 8 * (sizeof lanes - length);
            }
            lanes = (text_lanes)halves;
        }
        memcpy(out + at, &lanes, sizeof lanes);
        found |= (text_lanes)((lanes == (uint8_t)special[0]) | (lanes == (uint8_t)special[1]) |
                              (lanes == (uint8_t)special[2]) | (lanes < ' '));
    }
    found &= (text_lanes)(positions < (uint8_t)MIN(length, sizeof lanes));
    uint64_t words[2];
    memcpy(words, &found, sizeof words);
    return !(words[0] | words[1]);
}
