/* plan/planner.h: from a statement to a change of the catalog, or to a dataflow. See README.md for how it works. */
#pragma once

#include "catalog/catalog.h"
#include "plan/dataflow.h"

#define PLAN_DEFAULT_HORIZON_US (INT64_C(7) * 24 * 60 * 60 * 1000 * 1000)

/* What a scan of a stored relation gives. */
typedef enum {
    STORED_ONCE, /* Its rows, as the transaction sees them. */
    /* In a direct run, what job_options.changes says: all its rows at first, and later one commit's changes. There is
     * no watermark and no end of input: any timestamp drives windows and time joins, and each run's output is whole. */
    STORED_MAINTAINED,
    STORED_FOLLOWED, /* In a job: its rows, and then the changes of each commit, as a live source. */
} plan_stored_mode;

/* Text is borrowed only for the call. */
typedef struct {
    const silt_zone *zone;
    const char *schema;      /* The current one, as catalog_schema_name gives it. NULL for the default. */
    const char *base_folder; /* Where a relative path starts. NULL for the working folder. */
    bool is_batch;
    bool has_mini_batch;
    plan_stored_mode stored_mode;
    bool corrects_late;   /* silt.late-rows is `correct`. Always so for STORED_MAINTAINED. */
    bool fails_on_late;   /* It is `fail`. */
    bool is_materialized; /* The result is kept, so an aggregate without GROUP BY has its row before any input. */
    int threads;
    bool splits_distinct; /* Whatever the key. */
    int64_t horizon_us;   /* silt.late-rows.horizon. Negative if it is not set; INT64_MAX for no limit. */
    int64_t idle_timeout_us, state_ttl_us; /* 0 for none. */

    /* silt.as_of as a local time, and silt.as_recorded as an instant. They hold only in a query or COPY TO. */
    bool has_as_of, has_as_recorded;
    int64_t as_of_us, as_recorded_us;
    /* The instant that CURRENT_TIMESTAMP is in a statement that reads or writes only stored tables and constants, and
     * in a time clause. It is read when the plan runs, as is `parameters`. */
    const int64_t *now_us;
    const struct plan_parameters *parameters; /* May be NULL. */
    /* Runs a plan to its end while another is being made, as for a subquery in a time clause. */
    bool (*run)(void *context, const silt_dataflow *dataflow, silt_sink *results, silt_error *err);
    void *run_context;
} plan_settings;

typedef struct {
    silt_dataflow dataflow;             /* Has no nodes if there is nothing to run. */
    bool has_result;                    /* A query, whose changes go to the caller's sink. */
    silt_schema result;                 /* Its columns, with distinct names. */
    const silt_column_list *result_key; /* Of a maintained query: what tells its rows apart. May be NULL. */
    bool is_updating;                   /* A sink gets other changes than +I. */
    bool is_unbounded;
    bool reads_store, reads_outside;  /* Of stored tables, and of connector tables. */
    bool is_single_use;               /* It holds values that were read while it was made. */
    bool reads_views;                 /* Materialized ones, whose tables lag behind a transaction that has written. */
    VECTOR(store_table_id) written;   /* Stored tables. With `has_result`, the result is that of RETURNING. */
    const char *sink_name;            /* The first table that is written, or NULL. */
    const struct plan_sketch *sketch; /* From planner_sketch. */
} silt_plan;

/* CREATE TABLE without AS, CREATE VIEW, CREATE SCHEMA, ALTER and DROP. Keeps nothing of `statement`. */
MUST_USE bool planner_define(silt_catalog *catalog, const plan_settings *settings, const ast_statement *statement,
                             silt_error *err);

/* A query, an INSERT, a statement set, or CREATE TABLE AS, which also creates its table once planning has succeeded.
 * The plan lives in `arena`, and borrows from `statement` and from the catalog. */
MUST_USE bool planner_plan(silt_catalog *catalog, const plan_settings *settings, const ast_statement *statement,
                           silt_arena *arena, silt_plan *out, silt_error *err);

/* planner_plan for EXPLAIN: it creates nothing. `settings` must outlive the plan. */
MUST_USE bool planner_sketch(silt_catalog *catalog, const plan_settings *settings, const ast_statement *statement,
                             silt_arena *arena, silt_plan *out, silt_error *err);
/* Such a plan as a tree, in whole lines. `notes` may be NULL, or has one for each node of the dataflow. */
const char *planner_explain(const silt_plan *plan, bool shows_changes, const char *const *notes);
