/* store/segment/stamps.h: starts and ends are small codes into a sorted list of commits, so that a window of time
 * becomes a range of codes, and is tested many versions at a time. */
#pragma once

#include "store/segment/integers.h"
#include "store/version.h"

#define OPEN_STAMP ((store_stamp){STORE_OPEN_TXN, STORE_OPEN_END_US})

enum { MOST_STAMPS = UINT16_MAX };

typedef struct {
    store_range txn, time_us;
} stamp_ranges;

#define EMPTY_RANGE ((store_range){INT64_MAX, INT64_MIN})
#define NO_STAMPS ((stamp_ranges){EMPTY_RANGE, EMPTY_RANGE})

static inline void range_widen(store_range *range, store_range other) {
    *range = (store_range){MIN(range->least, other.least), MAX(range->most, other.most)};
}

static inline stamp_ranges stamp_ranges_at(store_stamp stamp) {
    return (stamp_ranges){{stamp.txn, stamp.txn}, {stamp.time_us, stamp.time_us}};
}

static inline void stamp_ranges_widen(stamp_ranges *ranges, stamp_ranges other) {
    range_widen(&ranges->txn, other.txn);
    range_widen(&ranges->time_us, other.time_us);
}

void stamp_ranges_encode(silt_buffer *out, stamp_ranges ranges);
stamp_ranges stamp_ranges_parse(chunk_reader *in);

typedef struct {
    const store_stamp *items;
    uint32_t count;
} stamp_list;

void stamps_encode(silt_buffer *out, stamp_list stamps, silt_arena *scratch);
stamp_list stamps_parse(chunk_reader *in, chunk_memory *memory);
/* How many are at or before `txn`. */
uint32_t stamps_until(stamp_list stamps, int64_t txn);

typedef struct {
    const uint8_t *bytes;
    unsigned width; /* 0, 1 or 2 bytes. */
} stamp_codes;

void stamp_codes_encode(silt_buffer *out, const uint16_t *codes, size_t count, uint32_t stamp_count);
stamp_codes stamp_codes_parse(chunk_reader *in, size_t count, uint32_t stamp_count);

static inline uint32_t stamp_code(stamp_codes codes, size_t i) {
    if (codes.width == 2)
        return codes.bytes[2 * i] | (uint32_t)codes.bytes[2 * i + 1] << 8;
    return codes.width ? codes.bytes[i] : 0;
}

/* A view's window, with its snapshot applied. */
typedef struct {
    stamp_ranges starts, ends;
    int64_t snapshot;
    bool takes_open; /* Whether what is current at the snapshot is in it. */
} stamp_window;

stamp_window stamp_window_of(const store_window *window, int64_t snapshot);

/* The codes in [first, end), and those from `open` on. */
typedef struct {
    uint32_t first, end, open;
} code_filter;

enum { NO_CODE = 1 << 20 };

code_filter filter_of_starts(stamp_list stamps, const stamp_window *window);
code_filter filter_of_ends(stamp_list stamps, const stamp_window *window);

static inline bool filter_takes(code_filter filter, uint32_t code) {
    return (code >= filter.first && code < filter.end) || code >= filter.open;
}

/* Clears the bits whose code the filter does not take. Bit 0 of `words` is for the code at 64 * first_word. */
void filter_apply(code_filter filter, stamp_codes codes, size_t first_word, size_t word_count, uint64_t *words);
