/* connector/datagen/generator.h: what one column, or one part of a nested column, is filled with.
 * Immutable once planned. A value depends only on the seed, the row's number and the clock that it is given. */
#pragma once

#include "column/column.h"
#include "io/table.h"

typedef struct generator generator;

struct generator {
    const silt_type *type;
    bool is_sequence;
    double null_rate;
    /* Inclusive bounds: of a number (unscaled) or an interval, of a sequence, or of a timestamp's age in ms. */
    int128 low, high;
    double real_low, real_high; /* Of a random FLOAT or DOUBLE. */
    int64_t min_length, max_length;
    generator *parts; /* One for each field of a nested type. */
    size_t size;      /* The most bytes that a value takes. */
};

/* One generator for each column. Checks every option of the table: those in `own` and those under "fields.". */
MUST_USE bool generators_plan(const io_table *table, silt_option_group own, silt_arena *arena, generator **out,
                              silt_error *err);

typedef struct {
    uint64_t seed;
    int64_t now_us, local_now_us;
} generator_context;

/* The rows first_row + rows[i], or first_row + i if `rows` is NULL. */
silt_column generator_fill(const generator *plan, const generator_context *context, uint64_t first_row,
                           const uint32_t *rows, size_t count, silt_arena *arena);
