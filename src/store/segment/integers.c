#include "store/segment/integers.h"

#include "base/cpu.h"

/* Wider items could span nine bytes, so they take all 64 bits. */
enum { WIDEST_PACKED = 56 };

typedef struct {
    int64_t least, most;
} extent;

static unsigned width_of(extent range) {
    uint64_t span = (uint64_t)range.most - (uint64_t)range.least;
    unsigned width = span ? 64 - (unsigned)__builtin_clzll(span) : 0;
    return width > WIDEST_PACKED ? 64 : width;
}

ALWAYS_INLINE extent extent_above_line(const int64_t *items, size_t count, uint64_t slope) {
    int64_t least = items[0];
    int64_t most = items[0];
    uint64_t line = 0;
    for (size_t i = 0; i < count; i++, line += slope) {
        int64_t item = (int64_t)((uint64_t)items[i] - (line >> SLOPE_SHIFT));
        least = MIN(least, item);
        most = MAX(most, item);
    }
    return (extent){least, most};
}

VECTORISED static extent extent_of(const int64_t *items, size_t count, uint64_t slope) {
    return slope ? extent_above_line(items, count, slope) : extent_above_line(items, count, 0);
}

static uint64_t common_factor(const int64_t *items, size_t count, int64_t least) {
    uint64_t factor = 0;
    for (size_t i = 0; i < count && factor != 1; i++) {
        uint64_t other = (uint64_t)items[i] - (uint64_t)least;
        while (factor) {
            uint64_t rest = other % factor;
            other = factor;
            factor = rest;
        }
        factor = other;
    }
    return factor;
}

/* The line through the first and last items, if they are far apart and the middle one is near it. Otherwise zero. */
static uint64_t likely_slope(const int64_t *items, size_t count, extent range) {
    if (count < 8 || width_of(range) > 62 - SLOPE_SHIFT || items[count - 1] <= items[0])
        return 0;
    int64_t span = range.most - range.least;
    int64_t rise = items[count - 1] - items[0];
    if (rise < span / 2 || llabs(items[count / 2] - items[0] - rise / 2) > span / 4)
        return 0;
    return ((uint64_t)rise << SLOPE_SHIFT) / (count - 1);
}

static void pack(silt_buffer *out, const int64_t *items, size_t count, int64_t least, uint64_t slope, unsigned width) {
    size_t size = (count * width + 7) / 8;
    char *next = buffer_reserve(out, size + sizeof(uint64_t));
    uint64_t word = 0;
    uint64_t line = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < count; i++, line += slope) {
        word |= ((uint64_t)items[i] - (uint64_t)least - (line >> SLOPE_SHIFT)) << filled;
        memcpy(next, &word, sizeof word);
        filled += width;
        next += filled / 8;
        word = width == 64 ? 0 : word >> (filled & ~7U);
        filled %= 8;
    }
    out->length += size;
}

unsigned integers_encode(silt_buffer *out, const int64_t *items, size_t count, silt_arena *scratch) {
    extent range = count ? extent_of(items, count, 0) : (extent){0};
    uint64_t factor = range.least == range.most ? 1 : common_factor(items, count, range.least);
    uint64_t origin = 0;
    if (factor > 1) {
        origin = (uint64_t)range.least;
        int64_t *units = ARENA_ARRAY(scratch, int64_t, count);
        for (size_t i = 0; i < count; i++)
            units[i] = (int64_t)(((uint64_t)items[i] - origin) / factor);
        items = units;
        range = (extent){0, (int64_t)(((uint64_t)range.most - origin) / factor)};
    }
    uint64_t slope = likely_slope(items, count, range);
    extent rest = slope ? extent_of(items, count, slope) : range;
    if (width_of(rest) < width_of(range))
        range = rest;
    else
        slope = 0;
    unsigned width = width_of(range);
    chunk_put_number(out, width);
    chunk_put_signed(out, (int64_t)(origin + factor * (uint64_t)range.least));
    chunk_put_number(out, factor);
    chunk_put_number(out, slope);
    if (width)
        pack(out, items, count, range.least, slope, width);
    return width;
}

void integers_encode_bytes(silt_buffer *out, const uint8_t *items, size_t count, silt_arena *scratch) {
    if (count && memcmp(items, items + 1, count - 1) == 0)
        count = 1; /* A constant is written the same for any count. */
    int64_t *wide = ARENA_ARRAY(scratch, int64_t, count);
    for (size_t i = 0; i < count; i++)
        wide[i] = items[i];
    integers_encode(out, wide, count, scratch);
}

packed_integers integers_parse(chunk_reader *in, size_t count) {
    packed_integers packed;
    packed.width = chunk_take_number(in, 64);
    packed.base = (uint64_t)chunk_take_signed(in);
    packed.factor = chunk_take_number(in, UINT64_MAX);
    packed.slope = chunk_take_number(in, UINT64_MAX);
    packed.mask = packed.width == 64 ? UINT64_MAX : (UINT64_C(1) << packed.width) - 1;
    packed.bits = chunk_take_bytes(in, (count * packed.width + 7) / 8);
    in->is_bad |= packed.factor == 0 || (packed.width > WIDEST_PACKED && packed.width < 64);
    return packed;
}

ALWAYS_INLINE void decode(packed_integers packed, row_choice choice, int64_t *restrict out) {
    if (choice.rows) {
        for (size_t i = 0; i < choice.count; i++)
            out[i] = integers_get(&packed, choice.first + choice.rows[i]);
    } else {
        for (size_t i = 0; i < choice.count; i++)
            out[i] = integers_get(&packed, choice.first + i);
    }
}

void integers_decode(const packed_integers *packed, row_choice choice, int64_t *out) {
    /* The constants let the compiler drop what each case does not need. */
    if (packed->slope == 0 && packed->width == 0)
        decode((packed_integers){packed->bits, packed->base}, choice, out);
    else if (packed->slope == 0 && packed->factor == 1)
        decode((packed_integers){packed->bits, packed->base, 1, 0, packed->mask, packed->width}, choice, out);
    else if (packed->width == 0 && packed->factor == 1)
        decode((packed_integers){packed->bits, packed->base, 1, packed->slope}, choice, out);
    else
        decode(*packed, choice, out);
}

void bits_encode(silt_buffer *out, const uint32_t *set, size_t set_count, size_t count) {
    size_t size = (count + 7) / 8;
    uint8_t *bytes = memset(buffer_reserve(out, size), 0, size);
    for (size_t i = 0; i < set_count; i++)
        bytes[set[i] / 8] |= 1 << (set[i] % 8);
    out->length += size;
}

ranked_bits bits_parse(chunk_reader *in, size_t count, chunk_memory *memory) {
    size_t size = (count + 7) / 8;
    const uint8_t *bytes = chunk_take_bytes(in, size);
    in->is_bad = in->is_bad || (count % 8 && bytes[size - 1] >> (count % 8));
    if (in->is_bad)
        return (ranked_bits){0};
    size_t word_count = bits_word_count(count);
    uint64_t *words = chunk_alloc(memory, word_count * sizeof *words);
    uint32_t *ranks = chunk_alloc(memory, word_count * sizeof *ranks);
    memset(words, 0, word_count * sizeof *words);
    memcpy(words, bytes, size);
    uint32_t set_count = 0;
    for (size_t w = 0; w < word_count; w++) {
        ranks[w] = set_count;
        set_count += (uint32_t)__builtin_popcountll(words[w]);
    }
    return (ranked_bits){words, ranks, set_count};
}

VECTORISED static size_t count_bits(const uint64_t *words, size_t word_count) {
    size_t count = 0;
    for (size_t w = 0; w < word_count; w++)
        count += (size_t)__builtin_popcountll(words[w]);
    return count;
}

size_t bits_count(const uint64_t *words, size_t word_count) {
    return count_bits(words, word_count);
}

VECTORISED static void list_bits(const uint64_t *words, size_t word_count, uint32_t first, uint32_t *out) {
    for (size_t w = 0; w < word_count; w++, first += 64) {
        uint64_t word = words[w];
        uint32_t *next = out;
        out += __builtin_popcountll(word);
        /* Eight at a time, wanted or not, because the end of the loop is hard to predict. */
        for (; word; next += BITS_LIST_SLACK) {
            for (int i = 0; i < BITS_LIST_SLACK; i++, word &= word - 1)
                next[i] = first + (uint32_t)__builtin_ctzll(word | UINT64_C(1) << 63);
        }
    }
}

void bits_list(const uint64_t *words, size_t word_count, uint32_t first, uint32_t *out) {
    list_bits(words, word_count, first, out);
}
