/* function/byte_scan.h: finds bytes sixteen at a time, and never reads outside the text. */
#pragma once

#include "function/characters.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { SCAN_LANES = 16 };

/* A bit for each of the sixteen bytes at `bytes` that is `byte`. */
static inline uint32_t scan_lanes(const char *bytes, char byte) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)bytes), _mm_set1_epi8(byte)));
#else
    uint32_t bits = 0;
    for (int i = 0; i < SCAN_LANES; i++)
        bits |= (uint32_t)(bytes[i] == byte) << i;
    return bits;
#endif
}

/* The same for up to 64 bytes from `offset`, which is inside the text. No branch depends on a length above 16. */
ALWAYS_INLINE uint64_t scan_block(text_span text, size_t offset, char byte) {
    uint64_t bits = 0;
    if (text.length < SCAN_LANES) {
        for (size_t i = offset; i < text.length; i++)
            bits |= (uint64_t)(text.bytes[i] == byte) << (i - offset);
        return bits;
    }
    size_t last = text.length - SCAN_LANES;
    if (offset > last)
        return scan_lanes(text.bytes + last, byte) >> (offset - last);
    for (size_t lane = 0; lane < 64; lane += SCAN_LANES) {
        size_t start = MIN(offset + lane, last);
        bits |= (uint64_t)scan_lanes(text.bytes + start, byte) << (start - offset);
    }
    return bits;
}

static inline bool text_is_ascii(const silt_text *text) {
    const uint64_t high_bits = UINT64_C(0x8080808080808080);
    if (text->length <= TEXT_INLINE)
        return !((text->words[0] | text->words[1]) & high_bits);
    if (text->length < SCAN_LANES)
        return span_is_ascii(span_of(text));
    uint64_t seen __attribute__((vector_size(SCAN_LANES))) = {0};
    size_t last = text->length - SCAN_LANES;
    for (size_t offset = 0; offset < text->length; offset += 64) {
        for (size_t lane = 0; lane < 64; lane += SCAN_LANES) {
            __typeof__(seen) bytes;
            memcpy(&bytes, text->pointer + MIN(offset + lane, last), sizeof bytes);
            seen |= bytes;
        }
    }
    return !((seen[0] | seen[1]) & high_bits);
}

/* As span_find. Only places where its first and last bytes fit are compared. */
static inline const char *scan_find(text_span text, text_span needle) {
    enum { LONGEST_TO_SCAN = 32 }; /* So that false starts cannot take quadratic time. */
    if (needle.length < 2 || needle.length > LONGEST_TO_SCAN || text.length < needle.length - 1 + SCAN_LANES)
        return span_find(text, needle);
    size_t reach = needle.length - 1;
    size_t last = text.length - reach - SCAN_LANES;
    for (size_t next = 0; next < last + SCAN_LANES; next += 64) {
        size_t offset = MIN(next, last);
        uint64_t bits = 0;
        for (size_t lane = 0; lane < 64; lane += SCAN_LANES) {
            size_t start = MIN(offset + lane, last);
            uint64_t heads = scan_lanes(text.bytes + start, needle.bytes[0]);
            bits |= (heads & scan_lanes(text.bytes + start + reach, needle.bytes[reach])) << (start - offset);
        }
        for (; bits; bits &= bits - 1) {
            const char *start = text.bytes + offset + __builtin_ctzll(bits);
            if (memcmp(start, needle.bytes, reach) == 0)
                return start;
        }
    }
    return NULL;
}
