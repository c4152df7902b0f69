#include "state/packing.h"

#include "base/cpu.h"

#if HAVE_AVX2_PATH
#include <immintrin.h>
#endif

enum { MASK_BYTES = PAGE_BYTES / 8 };

static char *pack_portably(const char *page, uint8_t *masks, char *out) {
    for (size_t word = 0; word < MASK_BYTES; word++) {
        unsigned mask = 0;
        for (unsigned i = 0; i < 8; i++) {
            char byte = page[word * 8 + i];
            *out = byte;
            out += byte != 0;
            mask |= (unsigned)(byte != 0) << i;
        }
        masks[word] = (uint8_t)mask;
    }
    return out;
}

static void unpack_portably(const uint8_t *masks, const char *in, char *page) {
    for (size_t i = 0; i < PAGE_BYTES; i++) {
        bool is_kept = masks[i / 8] >> i % 8 & 1;
        page[i] = (char)(is_kept ? *in : 0);
        in += is_kept;
    }
}

#if HAVE_AVX2_PATH
TARGET_AVX2 static inline uint64_t bytes_of(uint8_t mask) {
    return _pdep_u64(mask, UINT64_C(0x0101010101010101)) * 0xff;
}

TARGET_AVX2 static char *pack_avx2(const char *page, uint8_t *masks, char *out) {
    for (size_t offset = 0; offset < PAGE_BYTES; offset += sizeof(__m256i)) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(page + offset));
        uint32_t kept = ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()));
        memcpy(masks + offset / 8, &kept, sizeof kept);
        for (size_t i = 0; i < sizeof kept; i++, kept >>= 8) {
            uint64_t word;
            memcpy(&word, page + offset + i * 8, sizeof word);
            word = _pext_u64(word, bytes_of((uint8_t)kept));
            memcpy(out, &word, sizeof word);
            out += __builtin_popcount(kept & 0xff);
        }
    }
    return out;
}

TARGET_AVX2 static void unpack_avx2(const uint8_t *masks, const char *in, char *page) {
    for (size_t i = 0; i < MASK_BYTES; i++) {
        uint64_t word;
        memcpy(&word, in, sizeof word);
        word = _pdep_u64(word, bytes_of(masks[i]));
        memcpy(page + i * 8, &word, sizeof word);
        in += __builtin_popcount(masks[i]);
    }
}
#else
#define pack_avx2 pack_portably
#define unpack_avx2 unpack_portably
#endif

size_t page_pack(const char *page, char *out, bool uses_avx2) {
    size_t length = (size_t)((uses_avx2 ? pack_avx2 : pack_portably)(page, (uint8_t *)out, out + MASK_BYTES) - out);
    if (length < PAGE_BYTES)
        return length;
    memcpy(out, page, PAGE_BYTES);
    return PAGE_BYTES;
}

bool page_unpack(const char *packed, size_t length, char *page, bool uses_avx2) {
    if (length == PAGE_BYTES) {
        memcpy(page, packed, PAGE_BYTES);
        return true;
    }
    TRY(length >= MASK_BYTES);
    size_t expected = MASK_BYTES;
    for (size_t i = 0; i < MASK_BYTES; i += sizeof(uint64_t)) {
        uint64_t masks;
        memcpy(&masks, packed + i, sizeof masks);
        expected += (size_t)__builtin_popcountll(masks);
    }
    TRY(length == expected);
    (uses_avx2 ? unpack_avx2 : unpack_portably)((const uint8_t *)packed, packed + MASK_BYTES, page);
    return true;
}
