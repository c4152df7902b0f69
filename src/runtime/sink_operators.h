/* runtime/sink_operators.h: the end of a dataflow, as operators. */
#pragma once

#include "io/sink.h"
#include "operator/operator.h"

/* Stateless, with a sink_spec for its spec. Each change becomes one value of bytes. */
extern const operator_type encode_operator;

typedef struct {
    silt_sink *sink;
    silt_arena arena; /* The sink's own. */
    int64_t commit_interval_us;
    bool is_kept;      /* It commits when the job does, and not by itself. */
    uint64_t identity; /* With the name, only if the job is durable. */
    const char *durable_name;

    /* Kept up by its one operator. */
    int64_t next_commit_us, watermark;
    bool has_news; /* It has been given rows since the job's last commit. */
} sink_spec;

/* Commits what the sinks have been given, but only once all of them have prepared it. */
MUST_USE bool sinks_commit(sink_spec *const *specs, size_t count, bool is_last, silt_error *err);

/* Writes each batch, flushes after each step, and emits nothing. In a live job it also commits now and then. */
extern const operator_type write_operator;
/* Stateless. Takes rows, which have been computed in full, and does nothing with them. */
extern const operator_type discard_operator;
