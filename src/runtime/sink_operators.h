/* runtime/sink_operators.h: the end of a dataflow, as operators. */
#pragma once

#include "io/sink.h"
#include "operator/operator.h"

/* Stateless, with a silt_encoder for its spec. Each change becomes one value of bytes. */
extern const operator_type encode_operator;

typedef struct {
    silt_sink *sink;
    int64_t commit_interval_us;
    int64_t next_commit_us, watermark; /* Kept up by its one operator. */
} sink_spec;

/* Prepares and commits what the sink has been given. */
MUST_USE bool sink_commit(sink_spec *spec, bool is_last, silt_error *err);

/* Writes each batch, flushes after each step, and emits nothing. In a live job it also commits now and then. */
extern const operator_type write_operator;
/* Stateless. Takes rows, which have been computed in full, and does nothing with them. */
extern const operator_type discard_operator;
