#include "column/json_text.h"

static inline bool needs_escape(uint8_t byte) {
    return byte < ' ' || byte == '"' || byte == '\\';
}

/* Eight bytes at a time: subtracting sets the top bit of an ASCII byte that was below the subtrahend. */
static size_t plain_length(const char *text, size_t length) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    size_t i = 0;
    for (; i + sizeof(uint64_t) <= length; i += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, text + i, sizeof word);
        uint64_t below = (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        if (below & ~word & ones * 0x80)
            break;
    }
    while (i < length && !needs_escape((uint8_t)text[i]))
        i++;
    return i;
}

static void write_escape(silt_buffer *out, uint8_t byte) {
    static const char letters[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    static const char hex[] = "0123456789ABCDEF";
    if (letters[byte])
        buffer_append(out, (char[]){'\\', letters[byte]}, 2);
    else
        buffer_append(out, (char[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, 6);
}

void json_write_string(silt_buffer *out, const char *text, size_t length) {
    buffer_put(out, '"');
    for (const char *end = text + length; text < end;) {
        size_t plain = plain_length(text, (size_t)(end - text));
        buffer_append(out, text, plain);
        text += plain;
        if (text < end)
            write_escape(out, (uint8_t)*text++);
    }
    buffer_put(out, '"');
}
