#include "format/csv/index.h"

#include "format/csv/flatten.h"

#if HAVE_AVX2_PATH
#include <immintrin.h>
#endif

/* Each mask has a bit for each byte of a block. */
typedef struct {
    uint64_t separators; /* Delimiters and line ends. */
    uint64_t line_ends;
    uint32_t any_quote, any_non_ascii; /* 0 if there is none. */
} block_masks;

/* All that differs between processors. */
typedef struct {
    block_masks (*classify)(const char *block, char delimiter, char quote);
    uint64_t (*find)(const char *block, char byte);
    uint32_t *(*flatten)(const uint64_t *words, size_t word_count, uint32_t base, uint32_t *out);
} block_functions;

typedef struct {
    const char *block, *end;
    ptrdiff_t line_ends_left;
    unsigned features;
    uint32_t any_non_ascii;
    /* What the last block leaves to the next: 0 or all ones, and 0 or 1. */
    uint64_t is_inside, follows_closing_quote;
} index_state;

/* Bit i of the result is the parity of bits 0 to i. */
ALWAYS_INLINE uint64_t running_parity(uint64_t bits) {
    for (int shift = 1; shift < CSV_BLOCK; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Clears the separators that are inside quotes. Returns the bytes at which counting quotes goes wrong. */
ALWAYS_INLINE uint64_t apply_quotes(index_state *state, uint64_t quotes, uint64_t previous_separators,
                                    block_masks *masks) {
    uint64_t inside = running_parity(quotes) ^ state->is_inside;
    masks->separators &= ~inside;
    uint64_t opening = quotes & inside;
    uint64_t closing = quotes & ~inside;
    uint64_t after_separator = masks->separators << 1 | previous_separators >> (CSV_BLOCK - 1);
    uint64_t after_closing = closing << 1 | state->follows_closing_quote;

    state->is_inside = -(inside >> (CSV_BLOCK - 1));
    state->follows_closing_quote = closing >> (CSV_BLOCK - 1);
    state->features |= (quotes ? CSV_HAS_QUOTES : 0) | (opening & after_closing ? CSV_HAS_ESCAPES : 0);
    return (opening & ~(after_separator | after_closing)) | (after_closing & ~(masks->separators | opening));
}

/* The innermost loop: writes the separators of blocks up to `last` that have no quote, and returns where it stopped. */
ALWAYS_INLINE uint64_t *take_plain_blocks(block_functions cpu, csv_dialect dialect, index_state *state, uint64_t *word,
                                          const uint64_t *last) {
    for (; word < last && state->line_ends_left > 0; word++, state->block += CSV_BLOCK) {
        block_masks masks = cpu.classify(state->block, dialect.delimiter, dialect.quote);
        if (UNLIKELY(masks.any_quote))
            break;
        *word = masks.separators;
        state->any_non_ascii |= masks.any_non_ascii;
        state->line_ends_left -= __builtin_popcountll(masks.line_ends);
    }
    return word;
}

/* Takes any block. `word[-1]` has the separators of the one before. */
ALWAYS_INLINE void take_block(block_functions cpu, csv_dialect dialect, index_state *state, uint64_t *word) {
    const char *block = state->block;
    block_masks masks = cpu.classify(block, dialect.delimiter, dialect.quote);
    uint64_t stops = dialect.quote ? apply_quotes(state, cpu.find(block, dialect.quote), word[-1], &masks) : 0;
    if (UNLIKELY(dialect.escape))
        stops |= cpu.find(block, dialect.escape);
    if (UNLIKELY(dialect.allows_comments))
        stops |= cpu.find(block, '#');
    if (UNLIKELY(state->end - block < CSV_BLOCK))
        stops |= UINT64_C(1) << (state->end - block);
    if (UNLIKELY(stops)) {
        masks.separators &= (stops - 1) & ~stops;
        state->end = block;
    }
    *word = masks.separators;
    state->any_non_ascii |= masks.any_non_ascii;
    state->line_ends_left -= __builtin_popcountll(masks.line_ends & masks.separators);
    state->block += CSV_BLOCK;
}

ALWAYS_INLINE bool has_more(const index_state *state) {
    return state->block < state->end && state->line_ends_left > 0;
}

ALWAYS_INLINE csv_index_result index_blocks(block_functions cpu, csv_dialect dialect, csv_index_request request,
                                            uint32_t *edges) {
    enum { WORDS = CSV_CHUNK / CSV_BLOCK };
    ptrdiff_t max_line_ends = (ptrdiff_t)MIN(request.max_line_ends, request.end);
    index_state state = {request.bytes + request.start, request.bytes + request.end, .line_ends_left = max_line_ends};
    uint64_t storage[1 + WORDS + FLATTEN_GROUP];
    uint64_t *words = storage + 1;
    words[-1] = UINT64_MAX;
    uint32_t *out = edges;
    while (has_more(&state) && out < edges + request.max_edges) {
        uint32_t base = (uint32_t)(state.block - request.bytes);
        uint64_t *word = words;
        /* Where there is one quote there are many, so the rest of its chunk goes the general way. */
        if (!(state.is_inside | state.follows_closing_quote) && !dialect.escape && !dialect.allows_comments)
            word = take_plain_blocks(cpu, dialect, &state, word,
                                     words + MIN((state.end - state.block) / CSV_BLOCK, WORDS));
        while (word < words + WORDS && has_more(&state))
            take_block(cpu, dialect, &state, word++);
        memset(word, 0, FLATTEN_GROUP * sizeof *word);
        out = cpu.flatten(words, (size_t)(word - words), base, out);
        words[-1] = word[-1];
    }
    return (csv_index_result){.edge_count = (size_t)(out - edges),
                              .line_end_count = (size_t)(max_line_ends - state.line_ends_left),
                              .features = state.features | (state.any_non_ascii ? CSV_HAS_NON_ASCII : 0)};
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

static inline uint64_t find_portable(const char *block, char byte) {
    uint64_t mask = 0;
    for (int i = 0; i < CSV_BLOCK; i += 8) {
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
    uint64_t words[CSV_BLOCK / 8];
    memcpy(words, block, sizeof words);
    uint64_t all = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        all |= words[i];
    uint64_t line_ends = find_portable(block, '\n') | find_portable(block, '\r');
    return (block_masks){.separators = find_portable(block, delimiter) | line_ends,
                         .line_ends = line_ends,
                         .any_quote = memchr(block, quote, CSV_BLOCK) != NULL,
                         .any_non_ascii = (all & EACH_BYTE(0x80)) != 0};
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
    __m256i quotes = _mm256_set1_epi8(quote);
    quotes = _mm256_or_si256(_mm256_cmpeq_epi8(low, quotes), _mm256_cmpeq_epi8(high, quotes));
    uint64_t line_ends = top_bits(match_line_ends(low), match_line_ends(high));
    return (block_masks){.separators = find_avx2(block, delimiter) | line_ends,
                         .line_ends = line_ends,
                         .any_quote = (uint32_t)_mm256_movemask_epi8(quotes),
                         .any_non_ascii = (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(low, high))};
}

TARGET_AVX2 static csv_index_result index_avx2(const csv_dialect *dialect, const csv_index_request *request,
                                               uint32_t *edges) {
    return index_blocks((block_functions){classify_avx2, find_avx2, flatten_avx2}, *dialect, *request, edges);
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
    return index_blocks((block_functions){classify_portable, find_portable, flatten_portable}, *dialect, *request,
                        edges);
}
