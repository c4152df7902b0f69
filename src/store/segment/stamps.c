#include "store/segment/stamps.h"

#include "base/cpu.h"

void stamp_ranges_encode(silt_buffer *out, stamp_ranges ranges) {
    chunk_put_signed(out, ranges.txn.least);
    chunk_put_signed(out, ranges.txn.most);
    chunk_put_signed(out, ranges.time_us.least);
    chunk_put_signed(out, ranges.time_us.most);
}

stamp_ranges stamp_ranges_parse(chunk_reader *in) {
    stamp_ranges ranges;
    ranges.txn.least = chunk_take_signed(in);
    ranges.txn.most = chunk_take_signed(in);
    ranges.time_us.least = chunk_take_signed(in);
    ranges.time_us.most = chunk_take_signed(in);
    return ranges;
}

void stamps_encode(silt_buffer *out, stamp_list stamps, silt_arena *scratch) {
    int64_t *txns = ARENA_ARRAY(scratch, int64_t, stamps.count);
    int64_t *times = ARENA_ARRAY(scratch, int64_t, stamps.count);
    for (size_t i = 0; i < stamps.count; i++) {
        txns[i] = stamps.items[i].txn;
        times[i] = stamps.items[i].time_us;
    }
    chunk_put_number(out, stamps.count);
    integers_encode(out, txns, stamps.count, scratch);
    integers_encode(out, times, stamps.count, scratch);
}

stamp_list stamps_parse(chunk_reader *in, chunk_memory *memory) {
    uint32_t count = chunk_take_number(in, MOST_STAMPS);
    packed_integers txns = integers_parse(in, count);
    packed_integers times = integers_parse(in, count);
    if (in->is_bad)
        return (stamp_list){0};
    store_stamp *items = chunk_alloc(memory, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = (store_stamp){integers_get(&txns, i), integers_get(&times, i)};
        in->is_bad |= i > 0 && items[i].txn < items[i - 1].txn;
    }
    return (stamp_list){items, count};
}

static unsigned code_width(uint32_t stamp_count) {
    return (stamp_count > 1) + (stamp_count > 256);
}

void stamp_codes_encode(silt_buffer *out, const uint16_t *codes, size_t count, uint32_t stamp_count) {
    unsigned width = code_width(stamp_count);
    if (width == 2)
        buffer_append(out, codes, count * sizeof *codes);
    if (width != 1)
        return;
    uint8_t *bytes = (uint8_t *)buffer_reserve(out, count);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)codes[i];
    out->length += count;
}

stamp_codes stamp_codes_parse(chunk_reader *in, size_t count, uint32_t stamp_count) {
    stamp_codes codes = {.width = code_width(stamp_count)};
    codes.bytes = chunk_take_bytes(in, count * codes.width);
    if (in->is_bad)
        return codes;
    uint16_t most = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t code = (uint16_t)stamp_code(codes, i);
        most = MAX(most, code);
    }
    in->is_bad = most >= stamp_count;
    return codes;
}

ALWAYS_INLINE uint32_t count_until(stamp_list stamps, bool is_time, int64_t most) {
    if (most == INT64_MAX)
        return stamps.count;
    uint32_t first = 0;
    for (uint32_t end = stamps.count; first < end;) {
        uint32_t middle = (first + end) / 2;
        if ((is_time ? stamps.items[middle].time_us : stamps.items[middle].txn) <= most)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

uint32_t stamps_until(stamp_list stamps, int64_t txn) {
    if (stamps.count == 0 || stamps.items[stamps.count - 1].txn <= txn)
        return stamps.count;
    return count_until(stamps, false, txn);
}

static code_filter filter_within(stamp_list stamps, const stamp_ranges *ranges) {
    uint32_t txn_first = ranges->txn.least == INT64_MIN ? 0 : stamps_until(stamps, ranges->txn.least - 1);
    uint32_t time_first = ranges->time_us.least == INT64_MIN ? 0 : count_until(stamps, true, ranges->time_us.least - 1);
    uint32_t txn_end = stamps_until(stamps, ranges->txn.most);
    uint32_t time_end = count_until(stamps, true, ranges->time_us.most);
    return (code_filter){MAX(txn_first, time_first), MIN(txn_end, time_end), NO_CODE};
}

code_filter filter_of_starts(stamp_list stamps, const stamp_window *window) {
    return filter_within(stamps, &window->starts);
}

code_filter filter_of_ends(stamp_list stamps, const stamp_window *window) {
    code_filter filter = filter_within(stamps, &window->ends);
    if (window->takes_open)
        filter.open = stamps_until(stamps, window->snapshot);
    return filter;
}

stamp_window stamp_window_of(const store_window *window, int64_t snapshot) {
    return (stamp_window){
        .starts = {{window->start_txn.least, MIN(window->start_txn.most, snapshot)}, window->start_us},
        .ends = {{window->end_txn.least, MIN(window->end_txn.most, snapshot)}, window->end_us},
        .snapshot = snapshot,
        .takes_open = window->end_txn.most == STORE_OPEN_TXN && window->end_us.least <= STORE_OPEN_END_US &&
                      window->end_us.most >= STORE_OPEN_END_US,
    };
}

/* Both limits are included, so that they fit the width of a code. */
typedef struct {
    uint16_t least, most;
} code_range;

static code_range code_range_of(uint32_t first, uint32_t end, unsigned width) {
    end = MIN(end, 1U << (8 * width));
    return first < end ? (code_range){first, end - 1} : (code_range){1, 0};
}

ALWAYS_INLINE uint64_t gather_flags(const uint8_t flags[64]) {
    uint64_t word = 0;
    for (int i = 0; i < 64; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, sizeof eight);
        word |= (eight * UINT64_C(0x0102040810204080)) >> 56 << i;
    }
    return word;
}

VECTORISED static void apply_to_bytes(code_range a, code_range b, const uint8_t *codes, size_t word_count,
                                      uint64_t *words) {
    uint8_t a_least = a.least, a_most = a.most, b_least = b.least, b_most = b.most;
    for (size_t w = 0; w < word_count; w++, codes += 64) {
        uint8_t flags[64];
        for (int i = 0; i < 64; i++)
            flags[i] = ((codes[i] >= a_least) & (codes[i] <= a_most)) | ((codes[i] >= b_least) & (codes[i] <= b_most));
        words[w] &= gather_flags(flags);
    }
}

/* The ends of heads change under this. A code that changes is for a commit after the snapshot, before and after. */
VECTORISED __attribute__((no_sanitize("thread"))) static void
apply_to_pairs(code_range a, code_range b, const uint8_t *bytes, size_t word_count, uint64_t *words) {
    typedef uint16_t unaligned_code __attribute__((aligned(1)));
    const unaligned_code *codes = (const unaligned_code *)bytes;
    for (size_t w = 0; w < word_count; w++, codes += 64) {
        uint8_t flags[64];
        for (int i = 0; i < 64; i++) {
            uint16_t code = codes[i];
            flags[i] = ((code >= a.least) & (code <= a.most)) | ((code >= b.least) & (code <= b.most));
        }
        words[w] &= gather_flags(flags);
    }
}

void filter_apply(code_filter filter, stamp_codes codes, size_t first_word, size_t word_count, uint64_t *words) {
    code_range closed = code_range_of(filter.first, filter.end, codes.width);
    code_range open = code_range_of(filter.open, NO_CODE, codes.width);
    const uint8_t *bytes = codes.bytes + first_word * 64 * codes.width;
    if (codes.width == 2)
        apply_to_pairs(closed, open, bytes, word_count, words);
    else if (codes.width == 1)
        apply_to_bytes(closed, open, bytes, word_count, words);
    else if (!filter_takes(filter, 0))
        memset(words, 0, word_count * sizeof *words);
}
