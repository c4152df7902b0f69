/* store/segment/integers.h: 64-bit integers packed into a few bits each, with random access, and bitmaps with rank. */
#pragma once

#include "base/arena.h"
#include "store/segment/bytes.h"

enum { SLOPE_SHIFT = 16 };

/* Item i is base + factor * (its bits + (slope * i >> SLOPE_SHIFT)), modulo 2^64. */
typedef struct {
    const uint8_t *bits;
    uint64_t base, factor, slope, mask, width;
} packed_integers;

/* Returns the bits that each item takes. */
unsigned integers_encode(silt_buffer *out, const int64_t *items, size_t count, silt_arena *scratch);
void integers_encode_bytes(silt_buffer *out, const uint8_t *items, size_t count, silt_arena *scratch);
packed_integers integers_parse(chunk_reader *in, size_t count);

static inline uint64_t integers_bits(const packed_integers *packed, size_t i) {
    uint64_t word;
    uint64_t bit = i * packed->width;
    memcpy(&word, packed->bits + bit / 8, sizeof word);
    return word >> (bit % 8) & packed->mask;
}

static inline int64_t integers_get(const packed_integers *packed, size_t i) {
    return (int64_t)(packed->base + packed->factor * (integers_bits(packed, i) + (packed->slope * i >> SLOPE_SHIFT)));
}

/* `count` items from `first` on, or if `rows` is not NULL, the items first + rows[i]. */
typedef struct {
    size_t first;
    const uint32_t *rows;
    size_t count;
} row_choice;

static inline size_t choice_row(row_choice choice, size_t i) {
    return choice.first + (choice.rows ? choice.rows[i] : i);
}

/* At most `most` of its rows, from number `from` on. */
static inline row_choice choice_slice(row_choice choice, size_t from, size_t most) {
    size_t count = MIN(most, choice.count - from);
    return choice.rows ? (row_choice){choice.first, choice.rows + from, count}
                       : (row_choice){choice.first + from, NULL, count};
}

void integers_decode(const packed_integers *packed, row_choice choice, int64_t *out);

typedef struct {
    const uint64_t *words;
    const uint32_t *ranks; /* The bits that are set before each word. */
    uint32_t set_count;
} ranked_bits;

static inline size_t bits_word_count(size_t count) {
    return (count + 63) / 64;
}

static inline void bits_set(uint64_t *words, size_t i) {
    words[i / 64] |= UINT64_C(1) << (i % 64);
}

/* The bits that are set before bit `i`. */
ALWAYS_INLINE uint32_t bits_rank(const ranked_bits *bits, size_t i) {
    return bits->ranks[i / 64] + (uint32_t)__builtin_popcountll(bits->words[i / 64] & ((UINT64_C(1) << (i % 64)) - 1));
}

/* Encodes the bitmap of `count` bits in which those that are listed are set. */
void bits_encode(silt_buffer *out, const uint32_t *set, size_t set_count, size_t count);
ranked_bits bits_parse(chunk_reader *in, size_t count, chunk_memory *memory);
size_t bits_count(const uint64_t *words, size_t word_count);

enum { BITS_LIST_SLACK = 8 };

/* Lists the bits that are set, numbered from `first`. `out` has room for BITS_LIST_SLACK more. */
void bits_list(const uint64_t *words, size_t word_count, uint32_t first, uint32_t *out);
