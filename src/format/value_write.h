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
