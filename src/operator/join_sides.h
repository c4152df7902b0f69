/* operator/join_sides.h: what a regular join keeps of each side, and how pairs of rows become columns again. */
#pragma once

#include "operator/join.h"
#include "operator/join_store.h"
#include "state/table.h"

/* With a range, the index of the first side's bag follows it. */
typedef struct {
    join_bag bags[2];
} join_record;

typedef struct {
    join_store store;
    /* What is kept or tested, and not in the key. The condition's columns come first, so they can be decoded alone. */
    silt_column_list stored;
    int tested_count;
    silt_column_list tested; /* All that the condition reads. */
    int *places;             /* Where each input column is: in `stored`, or else at ~place in the key. */
    bool tracks_matches;     /* The output shows whether a row has any. */
} join_side;

typedef struct {
    const regular_join_spec *spec;
    const operator_context *context;
    state_table table;
    join_side sides[2];
} join_sides;

join_sides join_sides_open(const regular_join_spec *spec, const operator_context *context, size_t record_size);

/* Rows that are made of a left and a right one. A side comes from `input`, or else from its store. */
typedef struct {
    size_t count;
    uint32_t *causes; /* A row of `keys`, and of `input`. */
    const silt_column *keys;
    const silt_batch *input;
    const char **rows[2];   /* NULL for the side that `input` is. */
    uint8_t *is_padding[2]; /* These three may be NULL. */
    uint8_t *kinds;
    uint8_t *marks;
} join_pairs;

/* The columns of both inputs, of which just those that the condition reads are set. */
silt_batch join_pairs_to_test(const join_sides *sides, const join_pairs *pairs);
/* The output, without labels. */
silt_batch join_pairs_to_emit(const join_sides *sides, const join_pairs *pairs);
