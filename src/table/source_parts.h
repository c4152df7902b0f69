/* table/source_parts.h: what the files of the stored source ask of one another. */
#pragma once

#include "function/evaluate.h"
#include "function/parameter.h"
#include "table/source.h"

typedef enum { LIMIT_FROM_BELOW = 1, LIMIT_FROM_ABOVE = 2, LIMIT_AMONG = 3 } limit_kind;

/* A conjunct that compares a column with values that read no column. */
typedef struct {
    int column;
    limit_kind kind;
    bool is_strict;
    bool pins; /* It is LIMIT_AMONG, and each value can equal only one value of the column. */
    VECTOR(const silt_expr *) values;
    size_t conjunct;
} read_limit;

/* Equalities on each of the first columns of a key or an index. */
typedef struct {
    const read_limit **items;
    int count;
} read_pins;

struct read_access {
    VECTOR(read_limit) limits;
    bool reads_current; /* The filter keeps no version that has ended. */
    read_pins key;      /* Empty unless it leaves few rows to each combination of values. */
    read_pins key_start;
    const stored_index *index;
    read_pins indexed;
    silt_column_list index_columns;
    silt_column_list fetched;            /* The store's columns that a lookup gets, */
    const int *places;                   /* and where each column of the source is among them. */
    VECTOR(const silt_expr *) conjuncts; /* Of a mapped history, as are the outputs. */
    silt_column_list outputs;
};

/* A source that is being opened. */
typedef struct {
    const stored_read *read;
    store_txn *txn;
    silt_arena *arena;
    store_table_facts facts;
    store_query query;
    int64_t latest_start_txn, latest_start_us; /* To be applied unless the sight is STORE_SEES_PAST. */
    bool is_empty;
    bool is_following; /* Later commits will be read as they come, so none is waited for. */
} read_opening;

static inline int read_store_column(const stored_table *stored, int column) {
    static const int hidden[HIDDEN_COUNT] = {STORE_START_US, STORE_END_US,   STORE_START_TXN,
                                             STORE_END_TXN,  STORE_START_OP, STORE_END_OP,
                                             STORE_END_TXN,  STORE_START_US, STORE_END_US};
    return column < stored->width ? column : hidden[column - stored->width];
}

MUST_USE static inline bool read_evaluate(const read_opening *opening, const silt_expr *expr, silt_value *out,
                                          silt_error *err) {
    return expr_peek(expr, out) || evaluate_constant(expr, opening->arena, out, err);
}

static inline void range_narrow(store_range *range, int64_t least, int64_t most) {
    *range = (store_range){MAX(range->least, least), MIN(range->most, most)};
}

/* source.c. About the most rows that it gives with the present parameters, from how much of the table it would read. */
uint64_t read_most_rows(const stored_read *read, store_txn *txn);

/* Makes a column of the source out of the store's, unless it is HIDDEN_STATE. */
void read_present_column(const stored_read *read, int column, size_t count, silt_arena *arena, silt_column *values);

/* change_set.c. */
MUST_USE bool read_open_maintained(const stored_read *read, const source_request *request, silt_arena *arena,
                                   silt_source **out, silt_error *err);

/* source_follow.c. */
MUST_USE bool read_open_followed(const stored_read *read, const source_request *request, silt_arena *arena,
                                 silt_source **out, silt_error *err);

/* source_time.c. Sets the query's window and sight. */
MUST_USE bool read_choose_window(read_opening *opening, silt_error *err);

/* source_limits.c. The stored values that can pass the limit with this value, which is not NULL. */
store_bound limit_bound(const stored_read *read, const read_limit *limit, const silt_type *type, silt_value value);
/* Whether values of this type are compared with the column in a way that limit_bound can follow, and pin it. */
bool limit_can_follow(const silt_type *column, const silt_type *value, bool *pins);
/* Narrows the query's window, and gives it bounds. */
void read_apply_limits(read_opening *opening);

/* source_lookup.c. Finds the rows by the key or an index. *is_found is false if they are better scanned for. */
MUST_USE bool read_look_up(read_opening *opening, silt_batch *rows, bool *is_found, silt_error *err);
