/* runtime/graph.h: a dataflow as it runs: sinks become operators, and each edge knows what must travel along it. */
#pragma once

#include "runtime/job.h"
#include "runtime/sink_operators.h"

typedef struct vertex vertex;

typedef struct {
    int id; /* Counts the edges that are not local. */
    vertex *from, *to;
    int input;
    silt_column_list key;
    bool is_local; /* Within a stage. */
    bool is_spread, is_ordered, is_loaded_first, carries_watermarks;
} edge;

typedef VECTOR(edge *) edge_list;

/* One instance of a vertex, as other threads see it under the job's lock. */
typedef struct {
    job_statistics statistics;
    size_t state_bytes;
    operator_waiting waiting; /* `awaited` is WATERMARK_NONE if nothing waits. */
    int64_t waiting_since_us;
} instance_status;

struct vertex {
    const dataflow_node *node;                 /* NULL for a sink's encoder. */
    VECTOR(const job_statistics *) statistics; /* Of each instance. */
    VECTOR(const instance_status *) statuses;
    sink_spec *sink;           /* Of the last vertex of a sink. */
    bool is_finished;          /* No more of its output is to come, or is wanted. */
    const dataflow_scan *scan; /* Or else it is an operator. */
    const operator_type *type;
    const void *spec;
    silt_schema schema;
    edge *inputs;
    int input_count;
    edge_list outputs;
    bool reads_watermarks, emits_watermarks, emits_places;
    bool labels_records;  /* Of a scan: the rows of one record, or of one commit, have one origin. */
    bool is_loaded_first; /* Its rows reach an input that is. */
    int last_turn;        /* Of the scans whose rows reach it. */

    vertex *root;    /* The first vertex of its stage: a scan or a keyed operator. */
    edge_list exits; /* Of a root: the edges that leave its stage. */
    int group_count; /* Of a keyed operator. */
};

typedef struct {
    VECTOR(vertex *) vertices; /* Each after its inputs. */
    int edge_count;
    bool uses_watermarks; /* Otherwise files need not be kept in step. */
    bool needs_clock;
    VECTOR(sink_spec *) committing_sinks;
} job_graph;

/* What a job's record knows a table by. */
uint64_t table_identity(const io_table *table);

/* Notes that an operator has said FLOW_FINISHED. Returns whether there is now no point in reading on. */
bool graph_finish(const job_graph *graph, vertex *finished);

/* Opens the sinks anew, once they have closed. Each must take its rows in the same way as before. */
MUST_USE bool graph_reopen_sinks(const job_graph *graph, const job_options *options, silt_arena *sink_arena,
                                 silt_error *err);

/* Opens the sinks, which close when `sink_arena` is freed. That may be `arena`, and must not outlive it. */
MUST_USE bool graph_build(const silt_dataflow *dataflow, const job_options *options, silt_arena *arena,
                          silt_arena *sink_arena, job_graph *out, silt_error *err);
