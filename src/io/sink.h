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
} sink_request;

struct silt_sink {
    /* Optional. The runtime applies it in parallel, and `write` gets its output as the only columns. */
    const silt_encoder *encoder;
    /* NULL for a sink that discards its rows, which are then computed and dropped on every thread, in no order. */
    bool (*write)(silt_sink *sink, const silt_batch *changes, silt_error *err);
    /* Optional. Follows each step: what was written must now be seen. */
    bool (*flush)(silt_sink *sink, silt_error *err);
    /* Optional, and given together. At a commit point `prepare` makes what it can durable but not yet visible, and
     * describes that in `pending`; with `is_last` it must leave nothing out. `commit` then makes it visible. */
    bool (*prepare)(silt_sink *sink, int64_t watermark, bool is_last, silt_buffer *pending, silt_error *err);
    bool (*commit)(silt_sink *sink, const char *pending, size_t length, silt_error *err);
    /* `commit` by a sink that was opened after a crash, which may have come before, during or after the commit. */
    bool (*recover)(silt_sink *sink, const char *pending, size_t length, silt_error *err);
    /* Optional. Throws away what was written but never prepared. */
    void (*close)(silt_sink *sink);
};
