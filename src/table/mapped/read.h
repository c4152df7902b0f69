/* table/mapped/read.h: a mapped history as a source. It is a stored_read with `mapped` set, so it is planned, probed
 * and followed like any other. Its `stored` has the row's columns and the business key, and its `time` is R. */
#pragma once

#include "table/changes.h"
#include "table/mapped/entries.h"
#include "table/source.h"

/* Of a stored table's hidden columns it has the times and the commit of the start. These take the next two places. */
enum { HIDDEN_VALID_FROM = HIDDEN_START_TXN + 1, HIDDEN_VALID_TO, HIDDEN_MAPPED_COUNT };

typedef struct mapped_read {
    const mapped_history *mapping;
    read_time valid;     /* READ_PRESENT is no limit. A point is a date or a timestamp. */
    marked_rows pending; /* What the transaction's commit would add, in key order. */
} mapped_read;

stored_read mapped_read_of(const expr_env *env, mapped_read mapped, read_time system, silt_span at);

static inline bool read_time_spans(read_time time) {
    return time.form != READ_PRESENT && time.form != READ_AS_OF;
}

/* The rows or changes of one run. Its pieces are read on any threads at once. It lasts as long as `arena`. */
typedef struct mapped_set mapped_set;

/* `feed` is NULL for a read that is not followed, and `reporter` may be. */
MUST_USE bool mapped_set_open(const stored_read *read, const bool *wanted, store_txn *txn, const stored_feed *feed,
                              silt_reporter *reporter, silt_arena *arena, mapped_set **out, size_t *piece_count,
                              silt_error *err);
/* A piece beyond the last is empty. */
MUST_USE bool mapped_set_read(const mapped_set *set, size_t piece, silt_arena *arena, silt_reader **out,
                              silt_error *err);
