#include "format/convert.h"

static int base64_digit(char byte) {
    if (byte >= 'A' && byte <= 'Z')
        return byte - 'A';
    if (byte >= 'a' && byte <= 'z')
        return byte - 'a' + 26;
    if (byte >= '0' && byte <= '9')
        return byte - '0' + 52;
    if (byte == '+' || byte == '-')
        return 62;
    return byte == '/' || byte == '_' ? 63 : -1;
}

bool convert_base64(const char *text, size_t length, silt_arena *arena, silt_text *out) {
    char *bytes = arena_alloc(arena, length);
    size_t size = 0;
    uint32_t bits = 0;
    int bit_count = 0;
    bool is_padded = false;
    for (size_t i = 0; i < length; i++) {
        is_padded |= text[i] == '=';
        if (text[i] == '=' || text[i] == '\n' || text[i] == '\r')
            continue;
        int digit = base64_digit(text[i]);
        if (digit < 0 || is_padded)
            return false;
        bits = bits << 6 | (uint32_t)digit;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            bytes[size++] = (char)(bits >> bit_count);
        }
    }
    *out = text_view(bytes, size);
    return bit_count != 6;
}
