#include "connector/records/lines.h"

/* Blocks of a fixed size, with a sum that fits a byte, are what compilers vectorise well. */
enum { BLOCK_BYTES = 128 };

static inline uint8_t ends_line(char before, char byte) {
    return (byte == '\r') | ((byte == '\n') & (before != '\r'));
}

line_counter lines_after(line_counter counter, const char *bytes, size_t length) {
    if (length == 0)
        return counter;
    uint64_t total = counter.lines_passed + ends_line(counter.last_byte, bytes[0]);
    size_t at = 1;
    for (; at + BLOCK_BYTES <= length; at += BLOCK_BYTES) {
        uint8_t in_block = 0;
        for (size_t i = 0; i < BLOCK_BYTES; i++)
            in_block += ends_line(bytes[at + i - 1], bytes[at + i]);
        total += in_block;
    }
    for (; at < length; at++)
        total += ends_line(bytes[at - 1], bytes[at]);
    return (line_counter){total, bytes[length - 1]};
}
