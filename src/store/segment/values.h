/* store/segment/values.h: a run of one column's values, encoded, with random access. */
#pragma once

#include "store/segment/integers.h"
#include "store/version.h"

enum {
    VALUES_HAVE_NULLS = 1,
    VALUES_HAVE_DICTIONARY = 2,
    LONGEST_PREFIXED_TEXT = 64, /* Longer text keeps its prefix, so that it can be handed out without a copy. */
    MOST_DECIMAL_PLACES = 9,
};

enum { SAMPLE_ROWS = 16 };

/* For sorted text, the mark of every so many values, taken after the bytes that all of them start with. A search
 * through these touches far less memory than one through the text. */
typedef struct {
    const char *shared;
    size_t shared_length;
    uint32_t count;
    int64_t marks[];
} text_samples;

typedef struct {
    bool is_plain_integer; /* Then `numbers` is all that there is. */
    bool has_nulls;
    silt_storage storage;
    packed_integers numbers; /* Integers, doubles, the low halves of wide numbers, or where texts start. */
    const void *dictionary;  /* If there is one, it is decoded, and `codes` index it. */
    packed_integers codes, nulls, highs;
    double divisor; /* Of doubles that are decimal fractions. Zero if they are kept as their bits. */
    const char *prefix, *bytes;
    size_t prefix_length;
    const text_samples *samples; /* Only of the first column of heads' keys, and not always. */
} value_chunk;

/* Overwrites the values of NULL rows. Returns whether a general compressor is likely to gain much more. */
bool values_encode(silt_buffer *out, silt_column *column, size_t count, silt_arena *scratch);
/* Unless in->is_bad is set, each of the `count` values is then safe to read. */
void values_parse(chunk_reader *in, silt_storage storage, size_t count, chunk_memory *memory, value_chunk *out);

/* The rows from `at` on of a column of `row_count` rows. They are not NULL yet. */
typedef struct {
    silt_arena *arena;
    silt_column *column;
    size_t row_count, at;
} value_target;

/* Long text may be borrowed from the chunk. */
void values_decode(const value_chunk *chunk, row_choice choice, const value_target *target);
/* The order of the value in `row` against `value`. */
int values_compare(const value_chunk *chunk, size_t row, const silt_value *value);

/* For values that are in order. */
void values_take_samples(value_chunk *chunk, size_t count, chunk_memory *memory);
/* Narrows [*first, *end), which is all rows, to those that are not known to be before or after `value`. */
void values_narrow(const value_chunk *chunk, const silt_value *value, uint32_t *first, uint32_t *end);

/* How many of the marks, which are in order, are below `mark`. */
static inline uint32_t marks_below(const int64_t *marks, uint32_t count, int64_t mark) {
    uint32_t below = 0;
    for (count++; count > 1; count -= count / 2)
        below += -(uint32_t)(marks[below + count / 2 - 1] < mark) & count / 2;
    return below;
}

/* A value's mark is a number that never falls as values rise. It is what blocks keep the range of. */
int64_t value_mark(silt_storage storage, const silt_value *value);
void column_marks(const silt_column *column, size_t count, int64_t *out);

static inline double decimal_divisor(unsigned places) {
    static const double powers[MOST_DECIMAL_PLACES + 1] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    return powers[places];
}
