/* operator/latest_join.h: the processing-time temporal join. Joins each probe row (input 0) to the rows that a copy of
 * a table (input 1) holds when it comes, and keeps its kind. Changes to the table revise nothing. Probe rows wait until
 * the table is loaded, so input 1 must be `is_loaded_first`. */
#pragma once

#include "function/expr.h"
#include "operator/join_range.h"
#include "operator/operator.h"

typedef struct {
    silt_column_list key;  /* Of the same types on both sides. */
    silt_column_list kept; /* The columns that are carried into the joined row. */
    bool retracts;
} latest_side;

/* The joined row is the probe's kept columns, then the table's. */
typedef struct {
    latest_side probe, table;
    const bool *matches_nulls;  /* For each key column. */
    const silt_expr *condition; /* On the joined row. May be NULL. */
    bool is_left_join;
    bool table_goes_on; /* It may change once it is loaded. */
    join_range range;   /* Only if it cannot. Its start and end are among the table's kept columns. */
} latest_join_spec;

extern const operator_type latest_join_operator;
