/* plan/node.h: the logical plan. Each kind of node is one file in node/ with one plan_node_type.
 * A node may have several consumers, so the binder never changes one that it has built. The rewrites do, in place. */
#pragma once

#include "operator/window_shape.h"
#include "plan/exprs.h"
#include "plan/planner.h"

enum {
    PLAN_MAX_COLUMNS = 4096,
    PLAN_MAX_HEIGHT = 4000, /* Nodes from a scan to a sink, as bound. Code that walks a plan may recurse. */
};

#define PLAN_MOST_ROWS (UINT64_C(1) << 50) /* No estimate is greater, so sums of them cannot overflow. */

typedef struct {
    silt_arena *arena;
    const plan_settings *settings;
    expr_env env;
    int64_t ttl_us; /* Of the nodes that are being made. */
    store_txn *txn; /* May be NULL. */
    bool has_sizes; /* It is a batch, and every scan has an `estimate`. */
    /* A probe reads while the plan runs, so it must not meet a table whose writes may be settled before it is done. */
    bool may_probe;
    const stored_table *target; /* May be NULL. */
    bool settles_early;         /* The target's writes may be. */
    bool is_single_use;         /* The plan holds values that were read while it was made. */
    bool reads_views;           /* As in silt_plan. */
} plan_context;

typedef struct plan_node plan_node;
typedef struct plan_pruner plan_pruner;
typedef struct plan_explainer plan_explainer;

/* Whether a column is a time attribute.
 *
 * Where plan_corrects holds, an event time promises less: a watermark says when a result is first due, but rows may
 * come, and be taken back, up to plan_horizon_us behind it. So a node whose results late rows revise is updating, and
 * keeps its time attributes all the same. In a maintained plan no column is a time attribute. */
typedef enum { TIME_NONE, TIME_EVENT, TIME_PROCESSING } plan_time;

/* Whether a column is a window's start, end or time. Every row comes before the watermark closes its window, or is
 * late. A node that keeps this true, as a window join or a window Top-N does, copies the roles of its inputs' columns.
 * Where plan_corrects holds, the rows of a closed window may still change, up to the horizon. A shape that
 * `has_no_clock`, as all do in a maintained plan, never closes: join or rank its rows as any others. */
typedef struct {
    const window_shape *shape; /* NULL if it is none of those. The columns of one window have the same pointer. */
    window_column which;
} plan_window_role;

/* What the consumers of a node ask of its changes. */
typedef struct {
    bool needs_update_before; /* Otherwise they go by key, and read nothing else of a -D either. */
    bool allows_folding;
} plan_demand;

/* A relation's history, as a temporal join reads it. */
typedef struct {
    const char *name; /* Set by the caller, for errors, */
    silt_span at;     /* as is this. */
    plan_node *node;  /* Every version, in the relation's columns, which more may follow. */
    silt_column_list key;
    int time_column;
    int visible_column; /* TRUE for the versions that pass the relation's filters. -1 if it has none. */
} plan_versions;

/* All but `name`, `derive`, `prune` and `lower` are optional. They are listed in the order of their first use. */
typedef struct {
    const char *name;
    bool trusts_retractions; /* It passes one on without knowing whether it gave the row. */

    /* Sets the node's derived properties from its inputs' and from its `demand`. Runs again after rewrites. */
    void (*derive)(const plan_context *context, plan_node *node);
    /* For a node that is versioned, or passes versions on. */
    bool (*versions)(const plan_context *context, plan_node *node, plan_versions *out, silt_error *err);

    /* Takes over a condition on its output, if it can. The node has one consumer, and the condition is not volatile. */
    bool (*push_filter)(const plan_context *context, plan_node *node, const silt_expr *condition);
    /* It applies a condition to no row that it would not have emitted, so it may be offered one that can fail. */
    bool takes_fallible_filters;
    /* `kept` marks the output columns that are read. Marks any others that the node cannot help emitting, calls
     * prune_input for each input, and renumbers its detail. The caller then removes the other fields. */
    void (*prune)(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept);
    /* About how many rows it emits, given its inputs' `row_estimate`. By default, as many as they do. */
    uint64_t (*estimate)(const plan_context *context, const plan_node *node);
    /* After the rewrites: may put more nodes between the node and its inputs. */
    void (*prepare)(const plan_context *context, plan_node *node);
    /* Changes what it asks of an input. By default that is -U, and no folding. Folded changes come at the end of a
     * step, so a node that reads watermarks or depends on order must not allow it. */
    void (*demand)(const plan_node *node, int input, plan_demand *demand);
    /* Once its changes are settled: may change how it makes them, and its inputs. Returns whether it did. */
    bool (*refine)(const plan_context *context, plan_node *node);

    /* Fills in the operator and its spec, and routes the inputs, which are local until it does. */
    bool (*lower)(const plan_context *context, const plan_node *node, dataflow_node *out, dataflow_input *inputs,
                  silt_error *err);
    void (*explain)(const plan_node *node, plan_explainer *out);
} plan_node_type;

struct plan_node {
    const plan_node_type *type;
    void *detail; /* The type's own. */
    silt_span at;
    plan_node **inputs;
    int input_count;
    silt_field *fields;
    int width;
    plan_demand demand;
    int64_t ttl_us;

    /* Derived. Before `derive` runs there are no time attributes, windows or key, and changes are inserts only. */
    plan_time *times;
    plan_window_role *windows;
    unsigned changes; /* CHANGES_* */
    bool has_key;     /* The changes of one `key` replace one another, so they make sense without -U. */
    silt_column_list key;
    bool is_unbounded; /* Preset if any input is. */
    const char *table; /* Where the rows come from, for notices. Preset to the first input's. */
    int height;

    /* Set by plan_use_sizes, if the plan has sizes. */
    bool reads_large_table;
    uint64_t row_estimate; /* These two only if it has a join. */
    int read_turn;         /* Of a scan. */

    /* Set by plan_graph_of. */
    int position, consumer_count;
    const void *graph_mark;
};

/* The nodes that the roots reach, each after its inputs. */
typedef VECTOR(plan_node *) plan_graph;
plan_graph plan_graph_of(const plan_context *context, plan_graph roots);

/* Copies `model`, with its array of inputs, its fields and `detail_size` bytes of its detail, and derives the rest. */
plan_node *plan_node_new(const plan_context *context, plan_node model, size_t detail_size);
/* The same, for a node that has the columns of its one input, and then `extra_count` more. */
plan_node *plan_node_over(const plan_context *context, const plan_node_type *type, plan_node *input, void *detail,
                          size_t detail_size, const silt_field *extra, int extra_count);
void plan_derive(const plan_context *context, plan_node *node);
/* For `derive`: the node's first columns are its input's, and it passes each change on. */
void plan_derive_as_input(plan_node *node);
/* The kinds of change that make an update, as far as the node's consumers need them. */
unsigned plan_update_changes(const plan_node *node);
/* For `demand`: what is asked of the node is asked of its input. */
void plan_pass_demand(const plan_node *node, int input, plan_demand *demand);

static inline bool plan_updates(const plan_node *node) {
    return node->changes != CHANGES_INSERT;
}

/* Whether a late row revises results. In batch mode no row is late. */
static inline bool plan_corrects(const plan_context *context) {
    return context->settings->corrects_late && !context->settings->is_batch;
}

/* How far behind the watermark a row still does. INT64_MAX for no limit. */
static inline int64_t plan_horizon_us(const plan_context *context) {
    return context->settings->horizon_us < 0 ? INT64_MAX : context->settings->horizon_us;
}

const silt_expr *plan_column(const plan_context *context, const plan_node *node, int column);
MUST_USE bool plan_versions_of(const plan_context *context, plan_node *node, plan_versions *out, silt_error *err);

/* For `push_filter`: applies a condition, on that input's columns, to the rows that come from it. */
void plan_filter_input(const plan_context *context, plan_node *node, int input, const silt_expr *condition);
/* The same, for a node that has its input's columns, if the condition reads only `key`. */
bool plan_filter_by_key(const plan_context *context, plan_node *node, silt_column_list key, const silt_expr *condition);

/* For `prune`: from now on the input has exactly the `needed` columns. Returns the map to their new positions. */
const int *prune_input(plan_pruner *pruner, plan_node *node, int input, const bool *needed);
/* The `prune` of a node that has the columns of its one input, and needs them all. */
void prune_nothing(const plan_context *context, plan_pruner *pruner, plan_node *node, bool *kept);
/* For a node that only appends columns to each row: if none of those is kept, this removes it and returns true.
 * One that turns updates into final rows stays, and keeps its first. */
bool prune_if_unread(plan_pruner *pruner, plan_node *node, bool *kept);

/* For `lower`. */
static inline void lower_by_key(dataflow_input *input, silt_column_list key, bool needs_order) {
    *input = (dataflow_input){.node = input->node, .route = ROUTE_BY_KEY, .key = key, .needs_order = needs_order};
}

/* Fails if the expressions would give a retraction from `node` other values than they gave its row. */
MUST_USE bool lower_check_repeatable(const plan_node *node, plan_exprs exprs, silt_error *err);
