#include "base/utf8.h"

#include <stdio.h>
#include <utf8proc.h>

text_excerpt excerpt_of(const char *start, const char *end) {
    static const char controls[] = {'\n', '\r', '\t'};
    text_excerpt excerpt;
    char *out = excerpt.text;
    while (start < end && out - excerpt.text < EXCERPT_BYTES) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)start, end - start, &code);
        utf8proc_category_t category = size < 0 ? UTF8PROC_CATEGORY_CC : utf8proc_category(code);
        const char *control = memchr(controls, *start, sizeof controls);
        if (control)
            out += snprintf(out, sizeof "\\n", "\\%c", "nrt"[control - controls]);
        else if (category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_CF)
            out = mempcpy(out, start, (size_t)size);
        else if (size > 1)
            out += snprintf(out, sizeof "\\uffffffff", "\\u%04x", (unsigned)code);
        else
            out += snprintf(out, sizeof "\\xff", "\\x%02x", (uint8_t)*start);
        start += size > 1 ? size : 1;
    }
    (void)snprintf(out, sizeof "...", "%s", start < end ? "..." : "");
    return excerpt;
}
