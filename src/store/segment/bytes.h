/* store/segment/bytes.h: the numbers and strings that segments are written in. README.md has the format. */
#pragma once

#include "base/buffer.h"

/* What is read past the end, or is over its limit, is zero and sets `is_bad`, so that a parser checks once. */
typedef struct {
    const uint8_t *next, *end;
    bool is_bad;
} chunk_reader;

static inline chunk_reader chunk_reader_of(const void *bytes, size_t length) {
    return (chunk_reader){bytes, (const uint8_t *)bytes + length};
}

static inline size_t chunk_remaining(const chunk_reader *in) {
    return (size_t)(in->end - in->next);
}

static inline bool chunk_is_finished(const chunk_reader *in) {
    return !in->is_bad && in->next == in->end;
}

static inline void chunk_put_number(silt_buffer *out, uint64_t number) {
    for (; number >= 128; number >>= 7)
        buffer_put(out, (char)(number | 128));
    buffer_put(out, (char)number);
}

static inline void chunk_put_signed(silt_buffer *out, int64_t number) {
    chunk_put_number(out, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}

static inline uint64_t chunk_take_number(chunk_reader *in, uint64_t most) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && in->next < in->end; shift += 7) {
        uint8_t byte = *in->next++;
        number |= (uint64_t)(byte & 127) << shift;
        if (byte >= 128)
            continue;
        if (number <= most)
            return number;
        break;
    }
    in->is_bad = true;
    return 0;
}

static inline int64_t chunk_take_signed(chunk_reader *in) {
    uint64_t number = chunk_take_number(in, UINT64_MAX);
    return (int64_t)(number >> 1 ^ (0 - (number & 1)));
}

/* The bytes may be read only if `is_bad` is then false. */
static inline const void *chunk_take_bytes(chunk_reader *in, size_t length) {
    const uint8_t *bytes = in->next;
    if (length > chunk_remaining(in))
        in->is_bad = true;
    else
        in->next += length;
    return bytes;
}

/* Vector loads may run this far past the end of a chunk, or of what is made from it. */
enum { CHUNK_SLACK = 128 };

/* Allocations that are freed together. Unlike an arena, it takes no more than it is asked for. Empty when zeroed. */
typedef struct {
    struct chunk_allocation *last;
    size_t bytes;
} chunk_memory;

void *chunk_alloc(chunk_memory *memory, size_t size);
void chunk_memory_free(chunk_memory *memory);
