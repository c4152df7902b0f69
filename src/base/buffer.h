/* base/buffer.h: growable bytes, empty when zeroed. */
#pragma once

#include "base/memory.h"

typedef struct {
    char *data;
    size_t length, capacity;
} silt_buffer;

void buffer_grow(silt_buffer *buffer, size_t extra);

/* Room for `extra` bytes at the end. The caller adds what it writes to `length`. */
static inline char *buffer_reserve(silt_buffer *buffer, size_t extra) {
    if (UNLIKELY(!buffer->data || extra >= buffer->capacity - buffer->length))
        buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline void buffer_append(silt_buffer *buffer, const void *bytes, size_t length) {
    char *end = buffer_reserve(buffer, length);
    if (length)
        memcpy(end, bytes, length);
    buffer->length += length;
}

static inline void buffer_put(silt_buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

static inline void buffer_puts(silt_buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

PRINTF_LIKE(2, 3) void buffer_printf(silt_buffer *buffer, const char *format, ...);
/* The contents with a NUL after them, until the next change. */
const char *buffer_string(silt_buffer *buffer);
void buffer_free(silt_buffer *buffer);
