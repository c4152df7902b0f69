/* store/version.h: the words that the store is described in. A version is a row, with the commits that made and ended
 * it. Versions of one key never overlap. */
#pragma once

#include "column/batch.h"

#define STORE_OPEN_TXN INT64_MAX
#define STORE_OPEN_END_US INT64_C(253402300799999999) /* 9999-12-31 23:59:59.999999 */

/* A commit. Within one table, times rise with numbers, and strictly so if it keeps history. */
typedef struct {
    int64_t txn, time_us;
} store_stamp;

typedef struct {
    int64_t least, most; /* Both are included. */
} store_range;

#define STORE_ANY ((store_range){INT64_MIN, INT64_MAX})

/* The versions whose start and end are in these ranges. A current one ends at STORE_OPEN_TXN and STORE_OPEN_END_US. */
typedef struct {
    store_range start_txn, start_us, end_txn, end_us;
} store_window;

#define STORE_ALL_VERSIONS ((store_window){STORE_ANY, STORE_ANY, STORE_ANY, STORE_ANY})
#define STORE_PRESENT ((store_window){STORE_ANY, STORE_ANY, {STORE_OPEN_TXN, STORE_OPEN_TXN}, STORE_ANY})

/* The store knows a column's storage, not its SQL type. Keys sort as value_compare does for store_type_of. */
typedef struct {
    uint32_t id; /* Never used again in its table, so that stored bytes outlive a change of the layout. */
    silt_storage storage;
    silt_value absent; /* What the versions from before it was added hold. */
} store_column;

typedef struct {
    const store_column *columns;
    int column_count;
    silt_column_list
        key; /* Positions. It may be NULL, which is least and equal to itself. Never other columns later. */
    bool keeps_history;
} store_layout;

/* A column is read by its position in the layout, or is one of these, which are 64-bit. */
enum {
    STORE_START_TXN = -1, /* These two are NULL for a version that is not yet committed. */
    STORE_START_US = -2,
    STORE_END_TXN = -3,  /* NULL while it is current. */
    STORE_END_US = -4,   /* STORE_OPEN_END_US while it is current. */
    STORE_START_OP = -5, /* ROW_INSERT or ROW_UPDATE_AFTER */
    STORE_END_OP = -6,   /* ROW_UPDATE_BEFORE, ROW_DELETE or NULL */
};

/* Rows whose column is NULL or outside these limits may be left out of a scan. A NULL limit is no limit. */
typedef struct {
    int column;
    silt_value least, most; /* Both are included. */
} store_bound;

/* The type of the columns that the store hands out. The caller gives them their SQL type. */
static inline const silt_type *store_type_of(silt_storage storage) {
    static const silt_type wide = {TYPE_DECIMAL, STORAGE_I128, DECIMAL_MAX_PRECISION};
    const silt_type *const types[] = {&type_boolean, &type_bigint, &type_double, &wide, &type_bytes};
    return types[storage];
}
