/* plan/parameters.h: the values of $1, $2 and so on. A plan reads them when it runs, so they must outlive it. */
#pragma once

#include "column/value.h"

typedef struct {
    const silt_type *type; /* type_null for a NULL of no known type. */
    silt_value value;
    /* The plan holds this value as a constant, and serves no other. The binder sets it where only a constant will do.
     */
    bool is_pinned;
} plan_parameter;

typedef struct plan_parameters {
    plan_parameter *items;
    int count;
    /* What a VALUES of no rows stands for. No SQL parses as that: it is how a program appends. */
    const struct given_table *given;
} plan_parameters;
