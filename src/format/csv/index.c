#include "format/csv/index.h"

#include "base/cpu.h"

#if HAVE_AVX2_PATH
#include <immintrin.h>
#endif

enum { BLOCK = 64 };

/* Each mask has a bit for each byte of a block. */
typedef struct {
    uint64_t delimiters, line_ends, quotes;
    bool has_non_ascii;
} block_masks;

/* All that differs between processors. */
typedef struct {
    block_masks (*classify)(const char *block, char delimiter, char quote);
    uint64_t (*find)(const char *block, char byte);
    uint32_t (*lowest_bit)(uint64_t mask); /* Any value if there is none. */
} block_functions;

/* What one block leaves to the next. Each is 0 or 1, but `is_inside` is 0 or all ones. */
typedef struct {
    uint64_t is_inside, follows_separator, follows_closing_quote;
} quote_state;

/* Bit i of the result is the parity of bits 0 to i. */
ALWAYS_INLINE uint64_t running_parity(uint64_t bits) {
    for (int shift = 1; shift < BLOCK; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Clears the separators that are inside quotes. Returns the bytes at which counting quotes goes wrong. */
ALWAYS_INLINE uint64_t apply_quotes(block_masks *masks, quote_state *state, unsigned *features) {
    uint64_t inside = running_parity(masks->quotes) ^ state->is_inside;
    masks->delimiters &= ~inside;
    masks->line_ends &= ~inside;
    uint64_t separators = masks->delimiters | masks->line_ends;
    uint64_t opening = masks->quotes & inside;
    uint64_t closing = masks->quotes & ~inside;
    uint64_t after_separator = separators << 1 | state->follows_separator;
    uint64_t after_closing = closing << 1 | state->follows_closing_quote;

    state->is_inside = (uint64_t)((int64_t)inside >> (BLOCK - 1));
    state->follows_closing_quote = closing >> (BLOCK - 1);
    *features |= CSV_HAS_QUOTES | (opening & after_closing ? CSV_HAS_ESCAPES : 0);
    return (opening & ~(after_separator | after_closing)) | (after_closing & ~(separators | opening));
}

ALWAYS_INLINE uint64_t write_offsets(block_functions cpu, uint64_t mask, uint32_t base, int count, uint32_t *out) {
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        uint32_t offset = base + cpu.lowest_bit(mask);
        /* Left alone, compilers pack these into a vector, which is slower than storing each. */
        __asm__("" : "+r"(offset));
        out[i] = offset;
        mask &= mask - 1;
    }
    return mask;
}

/* Writing more offsets than the mask has costs less than a branch that depends on how many it has. */
ALWAYS_INLINE uint32_t *flatten(block_functions cpu, uint64_t mask, uint32_t base, uint32_t *out) {
    uint32_t *end = out + __builtin_popcountll(mask);
    mask = write_offsets(cpu, mask, base, 8, out);
    for (out += 8; out < end; out += 4)
        mask = write_offsets(cpu, mask, base, 4, out);
    return end;
}

ALWAYS_INLINE csv_index_result index_blocks(block_functions cpu, csv_dialect dialect, csv_index_request request,
                                            uint32_t *edges) {
    /* Without quoting, any byte does as a quote that is then masked out. */
    uint64_t quote_mask = dialect.quote ? UINT64_MAX : 0;
    bool has_rare_bytes = dialect.escape || dialect.allows_comments;
    quote_state state = {.follows_separator = 1};
    unsigned features = 0;
    size_t line_end_count = 0;
    uint32_t *out = edges;
    const uint32_t *full = edges + request.max_edges;
    for (size_t at = request.start; at < request.end; at += BLOCK) {
        const char *block = request.bytes + at;
        block_masks masks = cpu.classify(block, dialect.delimiter, dialect.quote);
        masks.quotes &= quote_mask;
        features |= masks.has_non_ascii ? CSV_HAS_NON_ASCII : 0;

        uint64_t stops = 0;
        if (UNLIKELY(masks.quotes | state.is_inside | state.follows_closing_quote))
            stops = apply_quotes(&masks, &state, &features);
        if (UNLIKELY(has_rare_bytes))
            stops |= (dialect.escape ? cpu.find(block, dialect.escape) : 0) |
                     (dialect.allows_comments ? cpu.find(block, '#') : 0);
        if (UNLIKELY(request.end - at < BLOCK))
            stops |= UINT64_C(1) << (request.end - at);
        if (UNLIKELY(stops)) {
            masks.delimiters &= (stops - 1) & ~stops;
            masks.line_ends &= (stops - 1) & ~stops;
            request.end = at;
        }

        uint64_t separators = masks.delimiters | masks.line_ends;
        state.follows_separator = separators >> (BLOCK - 1);
        out = flatten(cpu, separators, (uint32_t)at, out);
        line_end_count += (size_t)__builtin_popcountll(masks.line_ends);
        if (UNLIKELY(out >= full || line_end_count >= request.max_line_ends))
            break;
    }
    return (csv_index_result){(size_t)(out - edges), line_end_count, features};
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

static inline uint64_t find_portable(const char *block, char byte) {
    uint64_t mask = 0;
    for (int i = 0; i < BLOCK; i += 8) {
        uint64_t word;
        memcpy(&word, block + i, sizeof word);
        word ^= EACH_BYTE(byte);
        uint64_t equal = ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) & EACH_BYTE(0x80);
        /* The product gathers the top bit of each byte into the top byte. */
        mask |= (equal * UINT64_C(0x0002040810204081)) >> 56 << i;
    }
    return mask;
}

static inline block_masks classify_portable(const char *block, char delimiter, char quote) {
    uint64_t words[BLOCK / 8];
    memcpy(words, block, sizeof words);
    uint64_t all = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        all |= words[i];
    return (block_masks){.delimiters = find_portable(block, delimiter),
                         .line_ends = find_portable(block, '\n') | find_portable(block, '\r'),
                         .quotes = find_portable(block, quote),
                         .has_non_ascii = all & EACH_BYTE(0x80)};
}

static inline uint32_t lowest_bit_portable(uint64_t mask) {
    return (uint32_t)__builtin_ctzll(mask | UINT64_C(1) << (BLOCK - 1));
}

#if HAVE_AVX2_PATH

TARGET_AVX2 ALWAYS_INLINE __m256i load_half(const char *block, size_t half) {
    return _mm256_loadu_si256((const __m256i *)block + half);
}

TARGET_AVX2 ALWAYS_INLINE uint64_t top_bits(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

TARGET_AVX2 static inline uint64_t find_avx2(const char *block, char byte) {
    __m256i wanted = _mm256_set1_epi8(byte);
    return top_bits(_mm256_cmpeq_epi8(load_half(block, 0), wanted), _mm256_cmpeq_epi8(load_half(block, 1), wanted));
}

/* Only CR and LF are equal to the entry that their low four bits pick. */
TARGET_AVX2 ALWAYS_INLINE __m256i match_line_ends(__m256i bytes) {
    __m128i table = _mm_setr_epi8(-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, '\n', 0, 0, '\r', 0, 0);
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), bytes), bytes);
}

TARGET_AVX2 static inline block_masks classify_avx2(const char *block, char delimiter, char quote) {
    __m256i low = load_half(block, 0);
    __m256i high = load_half(block, 1);
    return (block_masks){.delimiters = find_avx2(block, delimiter),
                         .line_ends = top_bits(match_line_ends(low), match_line_ends(high)),
                         .quotes = find_avx2(block, quote),
                         .has_non_ascii = _mm256_movemask_epi8(_mm256_or_si256(low, high))};
}

TARGET_AVX2 static inline uint32_t lowest_bit_avx2(uint64_t mask) {
    return (uint32_t)_tzcnt_u64(mask);
}

TARGET_AVX2 static csv_index_result index_avx2(const csv_dialect *dialect, const csv_index_request *request,
                                               uint32_t *edges) {
    return index_blocks((block_functions){classify_avx2, find_avx2, lowest_bit_avx2}, *dialect, *request, edges);
}

#endif

csv_index_result csv_index(const csv_dialect *dialect, const csv_index_request *request, bool use_avx2,
                           uint32_t *edges) {
#if HAVE_AVX2_PATH
    if (use_avx2)
        return index_avx2(dialect, request, edges);
#else
    (void)use_avx2;
#endif
    return index_blocks((block_functions){classify_portable, find_portable, lowest_bit_portable}, *dialect, *request,
                        edges);
}
