/* plan/bind/materialized.h: defining, following and reading materialized views. */
#pragma once

#include "catalog/materialized.h"
#include "plan/bind/survey.h"

/* view_query.c */

/* A view's query, bound as its own dataflow runs it. */
typedef struct {
    silt_binder binder;
    plan_node *rows;
} view_query;

/* `outer` is as for planner_view. */
MUST_USE bool bind_view_alone(silt_catalog *catalog, const plan_settings *outer, const catalog_relation *view,
                              silt_arena *arena, view_query *out, silt_error *err);
table_survey bind_survey_view(silt_catalog *catalog, const plan_settings *outer, const catalog_relation *view,
                              silt_arena *arena);
/* Puts the sink of the view's target after the rows, and makes the dataflow. */
MUST_USE bool bind_view_dataflow(view_query *query, const catalog_relation *view, const bool *replaces, silt_plan *out,
                                 silt_error *err);

/* view_define.c */

/* `create` is a CREATE MATERIALIZED VIEW, in the catalog's arena. *repeated is the view if it was there as it is. */
MUST_USE bool bind_create_materialized(silt_binder *binder, const ast_statement *create,
                                       const catalog_relation **repeated, silt_error *err);
/* For EXPLAIN: the rows of such a statement's view. The binder becomes the one that has bound them. */
MUST_USE bool bind_sketch_materialized(silt_binder *binder, const ast_statement *create, plan_node **out,
                                       silt_error *err);
/* Puts `view`, which is a changed copy of `old`, in its place. Its columns and its table follow from its query. Unless
 * `is_rebuilt`, its rows and its state are still good. */
MUST_USE bool bind_redefine_materialized(silt_binder *binder, const catalog_relation *old, catalog_relation *view,
                                         bool is_rebuilt, silt_error *err);
/* After a statement that began at this catalog_savepoint: defines anew each materialized view that uses what it has
 * changed. One that is broken is an error, or with `cascades` is dropped. */
MUST_USE bool bind_follow_changes(silt_binder *binder, size_t savepoint, const ast_statement *statement,
                                  silt_error *err);

/* view_table.c. Gives `view`, which has its columns, its `stored` and its keying, and makes the store agree. The rows
 * and the history of `old`, which may be NULL, are kept. *keying starts as what suits rows that have no key. */
MUST_USE bool bind_view_table(silt_binder *binder, const catalog_relation *old, catalog_relation *view,
                              const plan_node *rows, view_keying *keying, silt_error *err);

/* view_read.c. Whether, at the times in force, a materialized view is read from its table, or else is its query. */
MUST_USE bool bind_reads_view_table(silt_binder *binder, const catalog_relation *view, bool *out, silt_error *err);
