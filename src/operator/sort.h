/* operator/sort.h: ORDER BY and LIMIT over inserts. Each operator has one key group, and its input in order.
 * The output has the input's columns, and peers keep the order in which they came. */
#pragma once

#include "operator/horizon.h"
#include "operator/sort_order.h"

typedef struct {
    sort_keys order;
    bool has_no_ties;        /* So its input may come in any order. */
    bool is_processing_time; /* These three are for time_sort_operator. */
    late_policy late;
    const char *table; /* Named when rows are late. */
} sort_spec;

/* Gives all rows when the input ends. */
extern const operator_type sort_operator;

/* The first key is a time attribute, ascending. In event time it reads watermarks, and gives each row when the
 * watermark has reached it. A row that is no later than one that has been given is late, and is left out.
 * If late rows correct, such a row is given as soon as it comes, unless it is beyond the horizon; there may be several
 * key groups; and retractions wait as rows do, and are given as -D. In processing time it gives each step's rows at the
 * end of that step. */
extern const operator_type time_sort_operator;

typedef struct {
    uint64_t first, last; /* The rows to pass on, counted from 1. */
} limit_spec;

/* It is finished once it has given the last. */
extern const operator_type limit_operator;
