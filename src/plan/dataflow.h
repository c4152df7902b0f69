/* plan/dataflow.h: the planner's product and the runtime's input: scans, operators and sinks, and how rows travel
 * between them. A node may feed several others. Read-only once built. */
#pragma once

#include "function/expr.h"
#include "io/connector.h"
#include "operator/operator.h"

/* A scan works on a row of the table's io columns followed by the computed ones. It decodes only what is used, and
 * applies the filter before it decodes the rest. Rows that the filter removes still advance the watermark. */
typedef struct {
    const silt_connector *connector;
    const io_table *table;
    const silt_expr *const *computed; /* Over the io columns. For a computed event time, so that it is computed once. */
    int computed_count;
    int time_column;            /* -1 without a watermark. NULL there is an error, unless the row is taken back. */
    const char *time_name;      /* For messages. */
    const silt_expr *watermark; /* A timestamp in 64 bits. */
    const silt_expr *filter;    /* May be NULL. */
    silt_column_list outputs;
    bool is_unbounded;
    /* If one scan has a turn, all have, from 1, and none has a watermark. Each is then read to its end, and its
     * consumers are told of that, before the next gives a row. */
    int turn;
    int64_t idle_timeout_us; /* A live split that has had no rows for this long holds back no watermark. 0 for never. */
} dataflow_scan;

typedef enum {
    ROUTE_LOCAL,  /* Rows stay on their thread. The only route into a stateless operator, and never into another. */
    ROUTE_BY_KEY, /* To the key's group. With no key columns there is one group. */
    ROUTE_SPREAD, /* To any group. For inserts only, into a union or a partial aggregate. */
} dataflow_route;

typedef struct dataflow_node dataflow_node;

typedef struct {
    const dataflow_node *node;
    dataflow_route route;
    silt_column_list key;
    /* The consumer's own result depends on the order of these rows. The runtime works out what that needs upstream.
     * Without it, rows from one split or one key group still keep their order. */
    bool needs_order;
    /* The consumer waits for this input to be loaded, which it learns from `is_loading`, and ignores its watermark. */
    bool is_loaded_first;
} dataflow_input;

typedef enum { DATAFLOW_SCAN, DATAFLOW_OPERATOR, DATAFLOW_SINK } dataflow_kind;

struct dataflow_node {
    dataflow_kind kind;
    int id;                         /* Its position in the dataflow. */
    const struct plan_node *origin; /* NULL if the planner did not make it. */
    silt_schema schema;
    const dataflow_input *inputs;
    int input_count;

    const dataflow_scan *scan;

    const operator_type *type;
    const void *spec;
    bool reads_watermarks; /* It needs each input row's watermark. */
    bool sets_order;       /* The order of its output owes nothing to that of its input, which needs no labels. */
    bool needs_clock;      /* It must be advanced as the clock moves, also when no rows come. */
    int64_t ttl_us;        /* 0 for none. */

    /* A sink has one input, whose route the runtime chooses. No connector means the caller's own sink: a SELECT. */
    const silt_connector *sink_connector;
    const io_table *sink_table;
    bool only_appends; /* It gets only inserts, and is not a view, whose rows must all come from one query. */
};

typedef struct {
    const dataflow_node *const *nodes; /* Each after its inputs. */
    int node_count;
} silt_dataflow;
