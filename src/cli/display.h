/* cli/display.h: text that is safe to show on a terminal, and how wide it is there. */
#pragma once

#include <stddef.h>
#include <string.h>

/* Growable bytes, empty when zeroed. Release with free(data). */
typedef struct {
    char *data;
    size_t length, capacity;
} text_buffer;

/* realloc that ends the process rather than fail. */
void *must_resize(void *memory, size_t size);
void text_grow(text_buffer *text, size_t extra);

/* Makes the text longer, and returns the start of the new part. */
static inline char *text_extend(text_buffer *text, size_t extra) {
    if (!text->data || extra > text->capacity - text->length)
        text_grow(text, extra);
    text->length += extra;
    return text->data + text->length - extra;
}

static inline void text_append(text_buffer *text, const char *bytes, size_t length) {
    memcpy(text_extend(text, length), bytes, length);
}

static inline void text_add(text_buffer *text, const char *string) {
    text_append(text, string, strlen(string));
}

static inline void text_repeat(text_buffer *text, char byte, size_t count) {
    memset(text_extend(text, count), byte, count);
}

/* Appends `bytes`, with escapes for control characters and for what is not UTF-8. Returns the columns that takes. */
size_t display_append(text_buffer *out, const char *bytes, size_t length);
