#include "base/base64.h"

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

char *base64_read(const char *text, size_t length, char *out) {
    uint32_t bits = 0;
    int bit_count = 0;
    bool is_padded = false;
    for (size_t i = 0; i < length; i++) {
        is_padded |= text[i] == '=';
        if (text[i] == '=' || text[i] == '\n' || text[i] == '\r')
            continue;
        int digit = base64_digit(text[i]);
        if (digit < 0 || is_padded)
            return NULL;
        bits = bits << 6 | (uint32_t)digit;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            *out++ = (char)(bits >> bit_count);
        }
    }
    return bit_count == 6 ? NULL : out;
}

void base64_write(silt_buffer *out, const char *bytes, size_t length) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *data = (const uint8_t *)bytes;
    char *end = buffer_reserve(out, (length + 2) / 3 * 4);
    for (size_t i = 0; i < length; i += 3) {
        size_t count = MIN(length - i, 3);
        uint32_t group = 0;
        for (size_t j = 0; j < 3; j++)
            group = group << 8 | (j < count ? data[i + j] : 0);
        for (size_t j = 0; j < 4; j++)
            *end++ = (char)(j <= count ? alphabet[group >> (18 - 6 * j) & 63] : '=');
    }
    out->length = (size_t)(end - out->data);
}
