#include "cli/display.h"

#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

enum { LEAST_CAPACITY = 256, EMOJI_PRESENTATION = 0xFE0F };

void *must_resize(void *memory, size_t size) {
    memory = realloc(memory, size ? size : 1);
    if (!memory) {
        (void)fputs("silt: out of memory\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    return memory;
}

void text_grow(text_buffer *text, size_t extra) {
    text->capacity = 2 * text->capacity + extra + LEAST_CAPACITY;
    text->data = must_resize(text->data, text->capacity);
}

/* Also those that reorder the text around them, or break its line. */
static bool is_control(int32_t code) {
    return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static size_t append_escape(text_buffer *out, int32_t code, bool is_byte) {
    char escape[16];
    if (code == '\n' || code == '\r' || code == '\t')
        (void)snprintf(escape, sizeof escape, "\\%c", code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
    else
        (void)snprintf(escape, sizeof escape, is_byte ? "\\x%02x" : "\\u%04x", (unsigned)code);
    text_add(out, escape);
    return strlen(escape);
}

/* A cluster, such as a letter with accents or a joined emoji, is as wide as its widest character. */
static size_t append_unicode(text_buffer *out, const uint8_t *bytes, size_t length) {
    size_t width = 0;
    size_t cluster_width = 0;
    int32_t previous = 0;
    int32_t state = 0;
    for (size_t i = 0; i < length;) {
        int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate(bytes + i, (utf8proc_ssize_t)(length - i), &code);
        if (size < 0 || is_control(code)) {
            width += append_escape(out, size < 0 ? bytes[i] : code, size <= 1);
            i += size < 0 ? 1 : (size_t)size;
            previous = 0;
            state = 0;
            continue;
        }
        if (utf8proc_grapheme_break_stateful(previous, code, &state) || !previous) {
            cluster_width = 0;
        } else if (utf8proc_get_property(code)->boundclass == UTF8PROC_BOUNDCLASS_REGIONAL_INDICATOR) {
            code = EMOJI_PRESENTATION; /* The second half of a flag. */
        }
        size_t own_width = code == EMOJI_PRESENTATION ? 2 : (size_t)utf8proc_charwidth(code);
        if (own_width > cluster_width) {
            width += own_width - cluster_width;
            cluster_width = own_width;
        }
        text_append(out, (const char *)bytes + i, (size_t)size);
        i += (size_t)size;
        previous = code;
    }
    return width;
}

size_t display_append(text_buffer *out, const char *bytes, size_t length) {
    bool is_plain = true;
    for (size_t i = 0; i < length; i++)
        is_plain &= bytes[i] >= ' ' && bytes[i] <= '~';
    if (!is_plain)
        return append_unicode(out, (const uint8_t *)bytes, length);
    text_append(out, bytes, length);
    return length;
}
