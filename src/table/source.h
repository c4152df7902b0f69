/* table/source.h: a stored table as a source. The connector cannot be named in a table's options.
 * Times and the values of a filter are computed when the source opens, so one plan serves many parameters. */
#pragma once

#include "function/expr.h"
#include "io/connector.h"
#include "table/table.h"

/* A source's columns are the table's fields, and then these. */
typedef enum {
    HIDDEN_ROW_START,
    HIDDEN_ROW_END,
    HIDDEN_START_TXN,
    HIDDEN_END_TXN,
    HIDDEN_OPERATION,
    HIDDEN_END_OPERATION,
    HIDDEN_STATE,
    HIDDEN_NAMED_COUNT,                   /* A query cannot name the rest. */
    HIDDEN_START_US = HIDDEN_NAMED_COUNT, /* Instants, which unlike local times never repeat. */
    HIDDEN_END_US,
    HIDDEN_COUNT,
} hidden_column;

typedef enum {
    READ_PRESENT,
    READ_AS_OF,
    READ_FROM_TO,
    READ_BETWEEN,
    READ_ALL,
    READ_COMMITTED, /* All versions, as they were before the transaction wrote. */
    READ_STARTED,   /* The versions that commits after `from`, up to and with `to`, made, */
    READ_ENDED,     /* and those that they ended. */
    READ_LOST,      /* Those that hold at `from` and not at `to`, */
    READ_GAINED,    /* and the other way round. */
} read_form;

/* A point is a TIMESTAMP(6) in the source's zone, a TIMESTAMP_LTZ(6), or the BIGINT number of a transaction. It reads
 * no column. If one is NULL, no version is read. */
typedef struct {
    read_form form;
    const silt_expr *from, *to;
} read_time;

/* A table of no more versions is always read in key order, which costs it little. */
enum { STORED_ORDERED_VERSIONS = 1 << 15 };

typedef struct read_access read_access;

/* As plan_stored_mode. */
typedef enum { READ_ONCE, READ_MAINTAINED, READ_FOLLOWED } read_mode;

typedef struct stored_read {
    io_table table;
    const stored_table *stored;
    read_time time;
    const read_access *access;
    uint64_t version_count; /* When it was planned. */
    bool needs_key_order;
    /* Optional. When the source opens, gets the earliest whole instant and transaction, for stored_checked_point. */
    store_stamp *whole_from;
    read_mode mode;
    const struct mapped_read *mapped; /* NULL unless it reads a mapped history: see mapped/read.h. */
    bool spans_valid_time;            /* Of such a read. */
} stored_read;

/* Whether it gives at most one version of each key. */
static inline bool read_is_one_moment(const stored_read *read) {
    const read_form form = read->time.form;
    return !read->spans_valid_time &&
           (form == READ_PRESENT || form == READ_AS_OF || form == READ_LOST || form == READ_GAINED);
}

static inline bool read_wants_end(const stored_read *read, const bool *wanted) {
    const bool *hidden = wanted + read->stored->width;
    return hidden[HIDDEN_ROW_END] || hidden[HIDDEN_END_TXN] || hidden[HIDDEN_END_OPERATION] || hidden[HIDDEN_END_US];
}

/* Its io_table is the first member of a stored_read. */
extern const silt_connector stored_source_connector;

/* Of the present, and with no access yet. */
stored_read stored_read_of(const expr_env *env, const stored_table *stored, silt_span at);

/* Chooses how to find the rows that pass the conjuncts, and sets read->access. Sets is_served[i] for each conjunct that
 * every row of the source is sure to pass. The others, and `outputs`, are all that will be asked for. */
void stored_read_plan(silt_arena *arena, stored_read *read, const silt_expr *const *conjuncts, size_t count,
                      silt_column_list outputs, bool *is_served);
/* For EXPLAIN: "key", the name of an index that may be used, or NULL. */
const char *stored_read_path(const stored_read *read);
typedef enum { SEEK_NONE, SEEK_RANGE, SEEK_ROW } read_seek;
/* How far the conjuncts from `first` on lead it to its rows: to a stretch of the key or an index, or to one key. */
read_seek stored_read_seek(const stored_read *read, size_t first);
/* About how many rows it gives, if the table has `row_count`. `txn` may be NULL. */
uint64_t stored_read_estimate(const stored_read *read, store_txn *txn, uint64_t row_count);

/* A point as a BIGINT, which is an instant unless it is a transaction's number. It may read columns. */
const silt_expr *stored_point(const expr_env *env, const silt_expr *time);
/* The same, but one before the table's history is whole is an error. `read` must have a `whole_from`. */
const silt_expr *stored_checked_point(const expr_env *env, const silt_expr *time, const stored_read *read);
/* The TIMESTAMP_LTZ(6) of such a number, as HIDDEN_START_US and HIDDEN_END_US hold. */
const silt_expr *stored_instant(const expr_env *env, const silt_expr *number);
