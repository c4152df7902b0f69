/* table/mapped/mapped.h: history that is mapped from three of a relation's own columns. README.md says how it is kept.
 * Read-only once built. */
#pragma once

#include "column/zone.h"
#include "table/table.h"

typedef enum { HISTORY_EVENTS, HISTORY_TIMELINE, HISTORY_UNDECIDED } history_kind;

/* What an entry says of the input. This is stored. */
typedef enum {
    ENTRY_ADDED,      /* It gained the row. */
    ENTRY_REPLACED,   /* It gained the row in the place of all that it held of the key. */
    ENTRY_OVERWROTE,  /* It gained the row in the place of one that a later ENTRY_TAKEN_BACK holds. */
    ENTRY_TAKEN_BACK, /* It lost the row. */
    ENTRY_LOST_SOME,  /* It lost rows of the key and gained none: a tombstone, if it now holds none. */
    ENTRY_LOST_ALL,   /* It lost all that it held of the key: a tombstone. */
} entry_kind;

static inline bool entry_is_version(int64_t kind) {
    return kind <= ENTRY_OVERWROTE;
}

/* The table of versions has the row's columns, and then these. */
enum { ENTRY_ARRIVAL, ENTRY_KIND, ENTRY_EXTRA_COLUMNS };

typedef struct mapped_history {
    stored_table versions; /* Named as the relation is. Its key is the business key, then the arrival. */
    int width;             /* Of a row: the relation's columns, but for those that are computed when it is read. */
    silt_column_list key;
    int valid, recorded;
    history_kind kind;
    const silt_zone *zone; /* In which a commit's time is compared with the row's local times. */
    uint32_t next_column_id;
    int64_t whole_from_us;  /* The recorded instant before which history was deleted, or INT64_MIN, */
    int64_t whole_from_txn; /* and the last commit before that was done, or 0. */

    bool is_log; /* Of a connector table, which alone has the rest. */
    int64_t first_capture_us;
    int64_t allowed_lateness_us, capture_interval_us, full_capture_interval_us;
} mapped_history;
