/* connector/records/lines.h: line numbers, for messages. */
#pragma once

#include "base/macros.h"

/* The line ends in these bytes. */
static inline uint64_t lines_count(const char *bytes, size_t length) {
    /* A fixed block and a byte-wide sum, so that compilers vectorise it. */
    enum { BLOCK_BYTES = 128 };
    uint64_t total = 0;
    size_t at = 0;
    for (; at + BLOCK_BYTES <= length; at += BLOCK_BYTES) {
        uint8_t in_block = 0;
        for (size_t i = 0; i < BLOCK_BYTES; i++)
            in_block += bytes[at + i] == '\n';
        total += in_block;
    }
    for (; at < length; at++)
        total += bytes[at] == '\n';
    return total;
}
