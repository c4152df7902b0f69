/* operator/correlate.h: joins each row to the rows that a table function makes of it, which keep its kind. Stateless.
 */
#pragma once

#include "function/table_function.h"
#include "operator/operator.h"

/* The joined row is the `kept` columns of the input, then the `produced` ones of the function. */
typedef struct {
    table_binding function;
    silt_column_list kept;
    silt_column_list produced;  /* The one after the function's last field numbers each row's rows from 1. */
    const silt_expr *condition; /* On the joined row. May be NULL. */
    bool is_left_join;
} correlate_spec;

extern const operator_type correlate_operator;
