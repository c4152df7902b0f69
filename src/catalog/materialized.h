/* catalog/materialized.h: what the catalog knows of a materialized view besides its query and its columns. */
#pragma once

#include "catalog/stored.h"
#include "table/view_sink.h"

/* The settings that its result depends on, as they were when it was created. See plan_settings. */
typedef struct {
    bool corrects_late, fails_on_late;
    bool is_batch, has_mini_batch, splits_distinct;
    int64_t horizon_us, idle_timeout_us, state_ttl_us;
} view_settings;

/* Read-only once built. A stored table with mapped history has one too, and is maintained like a view of itself. */
typedef struct materialization {
    bool is_job;         /* It reads a connector table. Otherwise it is maintained in each commit. */
    bool is_unbounded;   /* A job, one of whose connector tables has no end. */
    bool has_valid_time; /* Something that it reads has. */
    /* Differs for each definition, and for each rebuild that is asked for. It is from store_new_table_id. */
    uint64_t generation;
    /* What its plan scans: stored tables, and the tables of materialized views and version logs. */
    const store_table_id *inputs;
    size_t input_count;
    view_settings settings;
    int64_t freshness_us; /* 0 if it has no FRESHNESS. */
    view_keying keying;
    /* Its history before this commit was made by other queries, which read these tables. 0 if there were none. */
    int64_t replaced_txn;
    const store_table_id *former_inputs;
    size_t former_input_count;
} materialization;

/* The table that its dataflow writes. Its id lasts through OR REPLACE. A maintained view's state is archived under its
 * generation. */
const stored_table *materialized_target(const catalog_relation *view);
bool materialized_reads(const catalog_relation *view, store_table_id table);
bool materialized_reads_any(const catalog_relation *view, const store_table_id *tables, size_t count);

/* Every relation that has an `upkeep`, each after those whose target it reads. */
catalog_relations catalog_materialized(const silt_catalog *catalog, silt_arena *arena);

/* Gives a view a new generation. If it is maintained, this transaction's commit then throws its state away, runs its
 * query over all rows, and writes the difference, which flows on to its readers. For a job, that is the caller's to do.
 * `view` is no longer current afterwards: see catalog_current. */
MUST_USE bool catalog_rebuild_view(silt_catalog *catalog, const catalog_relation *view, silt_error *err);
/* The same for every maintained view that reads the table, also through others. */
MUST_USE bool catalog_rebuild_readers(silt_catalog *catalog, store_table_id table, silt_error *err);

/* For a definition that takes the place of `old` and may give other rows. */
void materialized_note_replaced(silt_catalog *catalog, const materialization *old, materialization *upkeep);

/* After store_enter: false if the catalog is sure that its transaction means nothing to any materialized view. */
bool catalog_may_change_views(const silt_catalog *catalog);
/* Whether the transaction has defined it, or has changed anything that it reads, also through other views. */
bool materialized_is_behind(const silt_catalog *catalog, const catalog_relation *view);

/* outline_table for a view, whose definition has its columns and any PRIMARY KEY. `key` lists fields, of which the one
 * after the columns is the row's number. */
MUST_USE bool outline_view(silt_arena *keep, catalog_relation *view, silt_column_list key, table_outline *out,
                           silt_error *err);
/* Gives a stored table that is about to be put in the catalog the `upkeep` that its mapping needs, if it has one. */
void materialized_track_table(silt_catalog *catalog, catalog_relation *table);
