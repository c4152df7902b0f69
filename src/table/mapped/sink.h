/* table/mapped/sink.h: the sink that adds a changelog to a mapped history. It reads nothing, unless its input is being
 * read anew. Its `prepare` settles what it has written, and it has `use_txn`. */
#pragma once

#include "io/connector.h"
#include "table/mapped/mapped.h"

/* After which changes versions and tombstones are judged. */
typedef enum {
    UNIT_STEP,   /* All those up to a commit point. */
    UNIT_UPDATE, /* Each, except that a -U goes with the +U after it. For changes that come straight from a source. */
    UNIT_RECORD, /* Those that one source record caused. */
} mapped_unit;

/* What a capture asks, and learns. */
typedef struct {
    /* Unless it is full, the input has only the rows recorded from this time on, so no other is known to be gone. */
    bool is_full;
    int64_t recorded_from;
    bool spares_most_keys; /* It fails instead of writing tombstones for more than half the keys. */
    uint64_t versions, tombstones;
} mapped_capture;

typedef struct {
    io_table io; /* First, since the connector is handed this. */
    const mapped_history *mapping;
    mapped_unit unit;
    bool holds_one_row; /* The input never has two rows of a key. */
    bool only_adds, is_unbounded;
    const bool *replaces;    /* May be NULL. Read when it opens: the input starts anew, and only what is new counts. */
    mapped_capture *capture; /* May be NULL. */
} mapped_sink_spec;

/* Not in the registry. Its io_table is that of a mapped_sink_spec. */
extern const silt_connector mapped_sink_connector;
