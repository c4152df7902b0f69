#include "format/csv/flatten.h"

#if HAVE_AVX2_PATH
#include <immintrin.h>
#endif

/* Writing more offsets than there are bits costs less than a branch that is hard to predict. */
enum { STEP = 8 };

uint32_t *flatten_portable(const uint64_t *words, size_t word_count, uint32_t base, uint32_t *out) {
    for (size_t i = 0; i < word_count; i++, base += 64) {
        for (uint64_t word = words[i]; word;) {
            for (int bit = 0; bit < STEP; bit++) {
                *out = base + (uint32_t)__builtin_ctzll(word | UINT64_C(1) << 63);
                out += word != 0;
                word &= word - 1;
            }
        }
    }
    return out;
}

#if HAVE_AVX2_PATH

enum { LANES = 8, LANE_BITS = 32, FLOAT_BIAS = 127 };

/* Takes the lowest bit out of each lane. As a float, its position is in the exponent. */
TARGET_AVX2 ALWAYS_INLINE __m256i take_bit(__m256i *lanes) {
    __m256i below = _mm256_add_epi32(*lanes, _mm256_set1_epi32(-1));
    __m256i lowest = _mm256_andnot_si256(below, *lanes);
    *lanes = _mm256_and_si256(*lanes, below);
    return _mm256_castps_si256(_mm256_cvtepi32_ps(lowest));
}

/* An exponent in each byte. Bit 31 spills its sign into the next byte, but then no bit is left for that byte. */
TARGET_AVX2 ALWAYS_INLINE __m256i take_four_bits(__m256i *lanes) {
    __m256i exponents = _mm256_srli_epi32(take_bit(lanes), 23);
    exponents = _mm256_or_si256(exponents, _mm256_srli_epi32(take_bit(lanes), 15));
    exponents = _mm256_or_si256(exponents, _mm256_srli_epi32(take_bit(lanes), 7));
    return _mm256_or_si256(exponents, _mm256_slli_epi32(take_bit(lanes), 1));
}

/* Gives a word of STEP exponents for each lane. */
TARGET_AVX2 ALWAYS_INLINE void take_step(__m256i *lanes, uint64_t *exponents) {
    __m256i first = take_four_bits(lanes);
    __m256i second = take_four_bits(lanes);
    _mm256_storeu2_m128i((__m128i *)(exponents + 4), (__m128i *)exponents, _mm256_unpacklo_epi32(first, second));
    _mm256_storeu2_m128i((__m128i *)(exponents + 6), (__m128i *)(exponents + 2), _mm256_unpackhi_epi32(first, second));
}

TARGET_AVX2 ALWAYS_INLINE uint32_t *write_lanes(const uint32_t *lanes, uint64_t (*exponents)[LANES], int step_count,
                                                __m256i *base, uint32_t *out) {
    /* Read back from memory, the words are widened by the load itself. */
    __asm__("" : : "r"(exponents) : "memory");
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) {
        for (int step = 0; step < step_count; step++) {
            __m256i offsets = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&exponents[step][lane]));
            _mm256_storeu_si256((__m256i *)out + step, _mm256_add_epi32(offsets, *base));
        }
        out += __builtin_popcount(lanes[lane]);
        *base = _mm256_add_epi32(*base, _mm256_set1_epi32(LANE_BITS));
    }
    return out;
}

TARGET_AVX2 uint32_t *flatten_avx2(const uint64_t *words, size_t word_count, uint32_t base, uint32_t *out) {
    __m256i bases = _mm256_set1_epi32((int)(base - FLOAT_BIAS));
    for (size_t i = 0; i < word_count; i += FLATTEN_GROUP) {
        const uint32_t *group = (const uint32_t *)(words + i);
        uint64_t exponents[LANE_BITS / STEP][LANES];
        __m256i lanes = _mm256_loadu_si256((const __m256i *)group);
        take_step(&lanes, exponents[0]);
        if (LIKELY(_mm256_testz_si256(lanes, lanes))) {
            out = write_lanes(group, exponents, 1, &bases, out);
            continue;
        }
        int step_count = 1;
        while (!_mm256_testz_si256(lanes, lanes))
            take_step(&lanes, exponents[step_count++]);
        out = write_lanes(group, exponents, step_count, &bases, out);
    }
    return out;
}

#endif
