/* connector/values/values.h: rows written in the query. It serves VALUES and a SELECT without FROM, and cannot be
 * named in a table's options. */
#pragma once

#include "function/expr.h"
#include "io/connector.h"

typedef struct {
    io_table table;
    const silt_expr *const *cells; /* Row after row. They read no column. */
    size_t row_count;
} values_table;

/* Its io_table is the first member of a values_table. */
extern const silt_connector values_connector;
