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

/* A value's mark is a number that never falls as values rise. It is what blocks keep the range of. */
int64_t value_mark(silt_storage storage, const silt_value *value);
void column_marks(const silt_column *column, size_t count, int64_t *out);

static inline double decimal_divisor(unsigned places) {
    static const double powers[MOST_DECIMAL_PLACES + 1] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    return powers[places];
}
