/* operator/deduplicate.h: keeps one row for each key of an insert-only, ordered input. A key's first row is +I, and a
 * row that replaces it gives -U and +U. The output has the input's columns. */
#pragma once

#include "operator/operator.h"

typedef struct {
    silt_column_list key;
    int time_column; /* Event time, or -1 to go by arrival. Of equal times, "first" is the first to arrive. */
    bool keeps_last;
    bool emits_update_before;
    bool folds; /* At most one change for each key in a step. */
} deduplicate_spec;

extern const operator_type deduplicate_operator;
