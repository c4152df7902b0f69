/* The inner loops: finding lines, and matching them against a layout. No step fits a line feed, so none reads further
 * than a window past the end of its line. */
#include "base/cpu.h"
#include "format/json/layout.h"

#if HAVE_AVX2_PATH
#include <immintrin.h>
#endif

/* Lines matched singly before the lanes are tried, since a miss in one lane wastes the work of all. */
enum { WARM_UP_LINES = 3 };

/* How many bytes at the start of the window fit. */
typedef size_t count_fit(const layout_step *step, const char *window);

/* For a value that is not as the step expects. Returns where it ends, or 0 if the line does not match. */
static __attribute__((noinline)) size_t match_any_value(const layout_step *step, const char *bytes, size_t at,
                                                        size_t fit, size_t line_end, field_span *out) {
    size_t constant_length = step->value_offset - step->stop_width;
    if (fit < constant_length || !step->has_value)
        return 0;
    json_cursor cursor = json_cursor_over(bytes, at + constant_length, line_end);
    json_token token;
    if (!json_read(&cursor, step->depth, &token))
        return 0;
    *out = json_span_of(bytes, &token);
    return (size_t)(token.end - bytes);
}

/* Takes each of `lanes` lines, which are `slots` apart in `rows`, through one step. */
ALWAYS_INLINE bool match_step(const layout_step *step, const char *bytes, const uint32_t *starts, size_t lanes,
                              size_t *at, field_span *rows, size_t slots, count_fit *count) {
    /* All loads of the step come before any store, which the compiler must assume could change it. */
    size_t fits[LAYOUT_LANES];
    size_t value_offset = step->value_offset;
    size_t least_fit = step->least_fit;
    size_t stop_width = step->stop_width;
    uint32_t refused_lead = step->refused_lead;
    char stop = step->stop;
    field_span *out = rows + step->slot;
#pragma GCC unroll 4
    for (size_t lane = 0; lane < lanes; lane++)
        fits[lane] = count(step, bytes + at[lane]);
#pragma GCC unroll 4
    for (size_t lane = 0; lane < lanes; lane++, out += slots) {
        size_t start = at[lane] + value_offset;
        size_t end = at[lane] + fits[lane];
        uint16_t lead;
        memcpy(&lead, bytes + start, sizeof lead);
        if (UNLIKELY(fits[lane] < least_fit) || UNLIKELY(bytes[end] != stop) ||
            UNLIKELY((lead & LEADING_ZERO_BITS) == refused_lead)) {
            at[lane] = match_any_value(step, bytes, at[lane], fits[lane], starts[lane + 1] - 1, out);
            if (!at[lane])
                return false;
        } else {
            *out = (field_span){(uint32_t)start, (uint32_t)end};
            at[lane] = end + stop_width;
        }
    }
    return true;
}

ALWAYS_INLINE bool finish_line(const json_layout *layout, const char *bytes, size_t at, const uint32_t *starts,
                               field_span *rows) {
    uint64_t tail;
    memcpy(&tail, bytes + at, sizeof tail);
    if (UNLIKELY((tail & layout->tail_mask) != layout->tail))
        return false;
    if (layout->copies.count) {
        rows[JSON_LINE_SLOT] = (field_span){0, 0};
        for (size_t i = 0; i < layout->copies.count; i++)
            rows[layout->copies.items[i].slot] = rows[layout->copies.items[i].source];
    }
    field_span line = {starts[0], starts[1] - 1};
    rows[JSON_LINE_SLOT] = line;
    for (size_t row = 1; row < layout->row_count; row++)
        rows[row * layout->stride + JSON_LINE_SLOT] = line;
    return true;
}

/* Whether all of `lanes` lines match. */
ALWAYS_INLINE bool match_lanes(const json_layout *layout, const char *bytes, const uint32_t *starts, size_t lanes,
                               field_span *rows, count_fit *count) {
    size_t slots = layout->row_count * layout->stride;
    size_t at[LAYOUT_LANES];
#pragma GCC unroll 4
    for (size_t lane = 0; lane < lanes; lane++)
        at[lane] = starts[lane];
    const layout_step *step = layout->steps.items;
    for (size_t left = layout->steps.count; left > 0; left--, step++) {
        if (!match_step(step, bytes, starts, lanes, at, rows, slots, count))
            return false;
    }
#pragma GCC unroll 4
    for (size_t lane = 0; lane < lanes; lane++) {
        if (!finish_line(layout, bytes, at[lane], starts + lane, rows + lane * slots))
            return false;
    }
    return true;
}

ALWAYS_INLINE size_t match_lines(const json_layout *layout, const char *bytes, const uint32_t *starts,
                                 size_t line_count, field_span *rows, count_fit *count) {
    size_t slots = layout->row_count * layout->stride;
    size_t done = 0;
    while (done < line_count && match_lanes(layout, bytes, starts + done, 1, rows + done * slots, count)) {
        if (++done != WARM_UP_LINES)
            continue;
        while (done + LAYOUT_LANES <= line_count &&
               match_lanes(layout, bytes, starts + done, LAYOUT_LANES, rows + done * slots, count))
            done += LAYOUT_LANES;
    }
    return done;
}

static inline size_t count_fit_portable(const layout_step *step, const char *window) {
    size_t fit = 0;
    while (fit < LAYOUT_WINDOW && (int8_t)(window[fit] ^ step->pattern[fit]) <= step->most[fit] && window[fit] != '\\')
        fit++;
    return fit;
}

static size_t match_portable(const json_layout *layout, const char *bytes, const uint32_t *starts, size_t count,
                             field_span *rows) {
    return match_lines(layout, bytes, starts, count, rows, count_fit_portable);
}

static json_lines find_lines_portable(const char *bytes, size_t from, size_t to, uint32_t *ends, size_t enough) {
    size_t count = 0;
    while (count < enough) {
        const char *line_feed = memchr(bytes + from, '\n', to - from);
        if (!line_feed)
            break;
        from = (size_t)(line_feed - bytes) + 1;
        ends[count++] = (uint32_t)from;
    }
    return (json_lines){count, false};
}

#if HAVE_AVX2_PATH
TARGET_AVX2 static inline __m256i load_vector(const void *bytes) {
    return _mm256_loadu_si256(bytes);
}

TARGET_AVX2 static inline size_t count_fit_avx2(const layout_step *step, const char *window) {
    __m256i bytes = load_vector(window);
    __m256i misfits = _mm256_cmpgt_epi8(_mm256_xor_si256(bytes, load_vector(step->pattern)), load_vector(step->most));
    __m256i backslashes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
    return _tzcnt_u32((uint32_t)_mm256_movemask_epi8(_mm256_or_si256(misfits, backslashes)));
}

TARGET_AVX2 static size_t match_avx2(const json_layout *layout, const char *bytes, const uint32_t *starts, size_t count,
                                     field_span *rows) {
    return match_lines(layout, bytes, starts, count, rows, count_fit_avx2);
}

TARGET_AVX2 static inline uint64_t line_feeds_in(__m256i bytes) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')));
}

TARGET_AVX2 static json_lines find_lines_avx2(const char *bytes, size_t from, size_t to, uint32_t *ends,
                                              size_t enough) {
    size_t count = 0;
    __m256i all = _mm256_setzero_si256();
    for (; from < to && count < enough; from += 64) {
        __m256i low = load_vector(bytes + from);
        __m256i high = load_vector(bytes + from + 32);
        all = _mm256_or_si256(all, _mm256_or_si256(low, high));
        uint64_t found = line_feeds_in(low) | line_feeds_in(high) << 32;
        /* Written whether or not there is one, as a branch on that could not be predicted. */
        ends[count] = (uint32_t)(from + 1 + _tzcnt_u64(found));
        count += found != 0;
        for (found = _blsr_u64(found); UNLIKELY(found); found = _blsr_u64(found))
            ends[count++] = (uint32_t)(from + 1 + _tzcnt_u64(found));
    }
    while (count && ends[count - 1] > to)
        count--;
    return (json_lines){count, _mm256_movemask_epi8(all) == 0};
}
#endif

const json_matcher *json_matcher_for(bool use_avx2) {
    static const json_matcher portable = {find_lines_portable, match_portable};
#if HAVE_AVX2_PATH
    static const json_matcher avx2 = {find_lines_avx2, match_avx2};
    if (use_avx2)
        return &avx2;
#endif
    (void)use_avx2;
    return &portable;
}
