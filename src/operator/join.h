/* operator/join.h: the regular join. It keeps both inputs, and each change meets the other side's rows of its key. */
#pragma once

#include "function/expr.h"
#include "operator/join_kind.h"
#include "operator/join_range.h"
#include "operator/operator.h"

typedef struct {
    silt_column_list key;
    silt_column_list kept; /* Its columns in the output. */
    bool retracts;
} regular_join_side;

/* The output is the left kept columns, the right ones, and the mark of JOIN_MARK. It has only +I and -D. */
typedef struct {
    join_kind kind;
    regular_join_side sides[2];
    const bool *matches_nulls;  /* For each column of the key. */
    const silt_expr *condition; /* Over the columns of the left input and then of the right. May be NULL. */
    bool is_single;             /* A second match for a left row is an error, */
    silt_span at;               /* which points here. */
    /* The inputs end and only insert, so rows without a partner wait for the end and nothing is taken back. */
    bool waits_for_end;
    /* The inputs only insert, and `first_side` is read first. Once it has ended, the other's rows are not kept. */
    bool has_first_side;
    int first_side;
    join_range range; /* Over the first side's rows. */
} regular_join_spec;

extern const operator_type regular_join_operator;
