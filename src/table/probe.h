/* table/probe.h: reads a stored table once for each distinct key of its input, which spares a join the rest of it. */
#pragma once

#include "operator/operator.h"
#include "table/source.h"

typedef struct {
    const stored_read *read;
    silt_column_list key;
    silt_value *slots;       /* Get each key in turn, for the filter to read. So there is one key group. */
    const silt_expr *filter; /* What the source does not serve. May be NULL. */
    silt_column_list outputs;
} stored_probe_spec;

/* Its input only inserts. */
extern const operator_type stored_probe_operator;
