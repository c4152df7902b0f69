/* operator/group_aggregate.h: GROUP BY. A group's first row gives +I, a changed result -U and +U, and the retraction of
 * its last row -D. An unchanged result gives nothing. The output is the key's columns, then the aggregates. */
#pragma once

#include "function/aggregate.h"
#include "operator/operator.h"

typedef enum {
    EMIT_EVERY_CHANGE,
    EMIT_FOLDED, /* At most one change for each key in a step. */
    EMIT_FINAL,  /* Only +I, when the input ends. Without a key there is then always one row. */
} aggregate_emission;

typedef struct {
    silt_column_list key;
    const aggregate_call *calls;
    int call_count;
    bool input_retracts;
    bool emits_update_before;
    bool holds_empty_row; /* There is no key, and its one row is given from the first step on, whatever the input. */
    aggregate_emission emission;
} group_aggregate_spec;

extern const operator_type group_aggregate_operator;
