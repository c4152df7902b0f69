/* operator/set_operation.h: UNION ALL, INTERSECT and EXCEPT. All inputs have the output's columns. */
#pragma once

#include "operator/operator.h"

/* Passes on every change of any number of inputs. It has no spec. */
extern const operator_type union_operator;

typedef struct {
    bool is_except; /* Otherwise it is INTERSECT. */
    bool is_all;
} set_operation_spec;

/* Has two inputs, routed by all columns. A change adds one copy of its row to the result with +I, takes one away with
 * -D, or does nothing. */
extern const operator_type set_operation_operator;
