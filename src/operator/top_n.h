/* operator/top_n.h: the rows of each partition whose rank lies in a range. The output has the input's columns, and then
 * the rank if that is asked for. Insert-only input keeps just the rows up to the last rank; other input keeps all. */
#pragma once

#include "operator/horizon.h"
#include "operator/sort_order.h"
#include "operator/window_shape.h"

typedef enum { TOP_ROW_NUMBER, TOP_RANK, TOP_DENSE_RANK } top_n_function;

#define TOP_NO_END INT64_MAX

typedef struct {
    silt_column_list partition;
    sort_keys order;
    top_n_function function;
    uint64_t first, last; /* Counted from 1. */
    bool later_wins_ties; /* Otherwise, of two peers, the earlier is first. Only for insert-only input. */
    bool input_retracts;
    bool emits_number;

    bool emits_update_before; /* These two are for top_n_operator. */
    bool folds;               /* Only what a whole step has changed. Only for ROW_NUMBER. */

    const window_shape *window; /* These four are for final_top_n_operator. */
    late_policy late;
    int window_end;    /* A column of the partition. */
    const char *table; /* Named when rows are late. */
} top_n_spec;

/* Whether the output is a row for each rank, which -U and +U replace. Otherwise rows come and go by +I and -D. */
static inline bool top_n_has_slots(const top_n_spec *spec) {
    return spec->function == TOP_ROW_NUMBER && (spec->emits_number || spec->first == spec->last);
}

extern const operator_type top_n_operator;
/* The state of a top_n_operator that works on rows which another operator keeps. */
struct ranked_rows;
void *top_n_over(struct ranked_rows *ranked);

/* Insert-only: gives a partition's rows in order, once its window closes or, without a window, the input ends.
 * With a window in event time it reads watermarks. A row for a closed window is late, and is left out, unless late
 * rows correct: then the window's rows are revised as top_n_operator would. */
extern const operator_type final_top_n_operator;
