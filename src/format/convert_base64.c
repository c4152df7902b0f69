#include "base/base64.h"
#include "format/convert.h"

bool convert_base64(const char *text, size_t length, silt_arena *arena, silt_text *out) {
    char *bytes = arena_alloc(arena, length);
    const char *end = base64_read(text, length, bytes);
    if (end)
        *out = text_view(bytes, (size_t)(end - bytes));
    return end != NULL;
}
