#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_grow(silt_buffer *buffer, size_t extra) {
    buffer->capacity = MAX(buffer->capacity * 2, buffer->length + extra + 64);
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

void buffer_printf(silt_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(buffer_reserve(buffer, length + 1), length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

const char *buffer_string(silt_buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

void buffer_free(silt_buffer *buffer) {
    free(buffer->data);
    *buffer = (silt_buffer){0};
}
