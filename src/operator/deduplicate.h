/* operator/deduplicate.h: keeps one row for each key of an insert-only, ordered input. A key's first row is +I, and a
 * row that replaces it gives -U and +U. The output has the input's columns.
 * Going by arrival, a row that equals the kept one gives nothing. Going by event time, it is still an update. */
#pragma once

#include "operator/operator.h"

typedef struct {
    silt_column_list key;
    int time_column; /* Event time, or -1 to go by arrival. Of equal times, "first" is the first to arrive. */
    bool keeps_last;
    bool emits_update_before;
    bool folds;        /* At most one change for each key in a step. */
    const char *table; /* Named when rows are late. Only for earliest_operator. */
} deduplicate_spec;

extern const operator_type deduplicate_operator;

/* Keep-first by event time as Flink runs it without mini-batch: insert-only. A key's earliest row is held until the
 * watermark reaches its time. A row behind the watermark is late, and is left out. Reads watermarks, and takes a
 * deduplicate_spec. */
extern const operator_type earliest_operator;
