/* io/connector.h: an outside system, as the planner and the runtime know it. */
#pragma once

#include "io/sink.h"
#include "io/source.h"

typedef struct {
    const char *key;
    const silt_type *type; /* The reader delivers this type, and the planner casts it to the column's. */
} io_metadata;

typedef struct {
    unsigned source_changes; /* CHANGES_* that reading can give. */
    bool is_unbounded;
    int64_t idle_timeout_us;     /* scan.watermark.idle-timeout, or 0. */
    const io_metadata *metadata; /* Readable keys, ending with a NULL one. May be NULL. */
    unsigned sink_changes;       /* CHANGES_* that writing accepts. */
    bool sink_discards;          /* Nothing is kept, so it needs no key to do without -U. */
    bool sink_overwrites;        /* It can do INSERT OVERWRITE. */
    bool sink_keeps_latest;      /* Nothing but the latest state is kept, so changes may be folded. */
} io_traits;

typedef struct {
    const char *name;
    const char *summary;
    const silt_option *options;
    /* Checks every option, and touches nothing outside the process. */
    bool (*describe)(const io_table *table, silt_arena *arena, io_traits *out, silt_error *err);
    /* Either is NULL where the connector cannot. `arena` outlives the source or sink, and is for this call alone. */
    bool (*open_source)(const io_table *table, const source_request *request, silt_arena *arena, silt_source **out,
                        silt_error *err);
    bool (*open_sink)(const io_table *table, const sink_request *request, silt_arena *arena, silt_sink **out,
                      silt_error *err);
} silt_connector;
