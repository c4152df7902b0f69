/* column/text.h: a 16-byte view of bytes. Up to 12 are held in the view itself, padded with zeros; longer ones are
 * borrowed, with their first four repeated in the view so that most comparisons need not follow the pointer. */
#pragma once

#include "base/arena.h"

enum {
    TEXT_INLINE = 12,
    TEXT_MAX_BYTES = 256 << 20, /* No value that Silt reads or makes is longer. */
};

typedef union {
    struct {
        uint32_t length;
        char prefix[4];
        const char *pointer;
    };
    struct {
        uint32_t inline_length;
        char bytes[TEXT_INLINE];
    };
    uint64_t words[2];
} silt_text;

/* For short text this points into `*text`, which must therefore outlive the result. */
static inline const char *text_data(const silt_text *text) {
    return text->length <= TEXT_INLINE ? text->bytes : text->pointer;
}

/* Borrows `bytes` if they are long. */
static inline silt_text text_view(const char *bytes, size_t length) {
    silt_text text = {.words = {0, 0}};
    text.length = (uint32_t)length;
    if (length > TEXT_INLINE) {
        memcpy(text.prefix, bytes, sizeof text.prefix);
        text.pointer = bytes;
    } else if (length) {
        memcpy(text.bytes, bytes, length);
    }
    return text;
}

/* text_view without branches, where 12 bytes can be read at `bytes` whatever the length. */
static inline silt_text text_view_padded(const char *bytes, size_t length) {
    static const uint8_t keep[2 * TEXT_INLINE] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    const uint8_t *mask = keep + TEXT_INLINE - MIN(length, (size_t)TEXT_INLINE);
    uint32_t head;
    uint32_t head_mask;
    uint64_t tail;
    uint64_t tail_mask;
    memcpy(&head, bytes, 4);
    memcpy(&head_mask, mask, 4);
    memcpy(&tail, bytes + 4, 8);
    memcpy(&tail_mask, mask + 4, 8);
    tail = length > TEXT_INLINE ? (uintptr_t)bytes : tail & tail_mask;
    return (silt_text){.words = {length | (uint64_t)(head & head_mask) << 32, tail}};
}

static inline silt_text text_copy(silt_arena *arena, const char *bytes, size_t length) {
    return text_view(length > TEXT_INLINE ? arena_copy(arena, bytes, length) : bytes, length);
}

static inline bool text_equal(const silt_text *a, const silt_text *b) {
    if (a->words[0] != b->words[0])
        return false;
    return a->words[1] == b->words[1] || (a->length > TEXT_INLINE && memcmp(a->pointer, b->pointer, a->length) == 0);
}

/* By bytes, which for UTF-8 is by code points. */
static inline int text_compare(const silt_text *a, const silt_text *b) {
    uint64_t left = __builtin_bswap32((uint32_t)(a->words[0] >> 32));
    uint64_t right = __builtin_bswap32((uint32_t)(b->words[0] >> 32));
    if (left == right && a->length <= TEXT_INLINE && b->length <= TEXT_INLINE) {
        left = __builtin_bswap64(a->words[1]);
        right = __builtin_bswap64(b->words[1]);
    } else if (left == right) {
        int order = memcmp(text_data(a), text_data(b), MIN(a->length, b->length));
        if (order)
            return order;
    }
    if (left != right)
        return left < right ? -1 : 1;
    return (a->length > b->length) - (a->length < b->length);
}

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "views and stored state are laid out little-endian");
