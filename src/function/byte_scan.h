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
static inline uint64_t scan_block(text_span text, size_t offset, char byte) {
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
