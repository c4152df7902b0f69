/* table/mapped/position.h: how far a version log has got. */
#pragma once

#include "table/mapped/mapped.h"

/* On the clock of the recorded column. */
typedef struct {
    int64_t latest;        /* INT64_MIN if there is no version. */
    uint64_t future_count; /* Versions that are recorded after the limit, and do not count. */
} log_position;

/* Reads the one column of every version. `limit_us` is an instant. */
MUST_USE bool mapped_log_position(store_txn *txn, const mapped_history *mapping, int64_t limit_us, log_position *out,
                                  silt_error *err);
