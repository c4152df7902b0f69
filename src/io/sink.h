/* io/sink.h: where changes go. Calls come from any thread, one at a time. */
#pragma once

#include "io/table.h"

#include "base/buffer.h"
#include "column/batch.h"

/* Turns each change into bytes, with its line end. Keeps no state, so that many threads can use it at once. */
typedef struct silt_encoder silt_encoder;

struct silt_encoder {
    /* Fills a BYTES column with one value for each row. */
    bool (*encode)(const silt_encoder *encoder, const silt_batch *changes, silt_arena *arena, silt_column *out,
                   silt_error *err);
    bool gives_address; /* It also fills out[1], of BYTES, with where in the sink each row goes. */
};

typedef struct silt_sink silt_sink;

typedef struct {
    silt_reporter *reporter;
    struct store_txn *txn;       /* What a stored table is written in. */
    silt_sink *results;          /* Takes the rows of RETURNING. */
    uint64_t *changed_rows;      /* May be NULL. A stored table adds the rows that it inserted, updated or deleted. */
    struct state_budget *budget; /* May be NULL. */
    /* NULL unless the job can be resumed. Then it is the same for this sink in each run, and unlike any other sink's:
     * letters, digits and hyphens. */
    const char *durable_name;
} sink_request;

struct silt_sink {
    /* Optional. The runtime applies it in parallel, and `write` gets its output as the only columns. */
    const silt_encoder *encoder;
    /* A job then gives its rows their places, and those that one source record or commit caused share an origin. */
    bool reads_causes;
    bool ignores_order; /* It needs only the order within each split or key group. */
    /* NULL for a sink that discards its rows, which are then computed and dropped on every thread, in no order. */
    bool (*write)(silt_sink *sink, const silt_batch *changes, silt_error *err);
    /* Optional. Follows each step: what was written must now be seen. */
    bool (*flush)(silt_sink *sink, silt_error *err);
    /* Optional, and given together. At a commit point `prepare` makes what it can durable but not yet visible, and
     * describes that in `pending`; with `is_last` it must leave nothing out. `commit` then makes it visible. */
    bool (*prepare)(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err);
    bool (*commit)(silt_sink *sink, const char *pending, size_t length, silt_error *err);
    /* `commit` by a sink that was opened after a crash, which may have come before, during or after the commit.
     * A sink with a durable name gets this call before any other, with no `pending` if nothing was ever committed, and
     * also removes what earlier runs wrote and did not commit. */
    bool (*recover)(silt_sink *sink, const char *pending, size_t length, silt_error *err);
    /* For a sink that writes in a store transaction, which a job with a keeper replaces at each commit point. There its
     * `prepare` must settle all that it has written, with or without `is_last`. Then the transaction commits and ends,
     * and this gives the next one, before `commit` and any further `write`. Such a sink needs no `recover`,
     * unless it leaves a note for its next run in `pending`. */
    bool (*use_txn)(silt_sink *sink, struct store_txn *txn, silt_error *err);
    /* Optional. Throws away what was written but never prepared. */
    void (*close)(silt_sink *sink);
};
