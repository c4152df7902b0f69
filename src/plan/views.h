/* plan/views.h: the dataflow that fills a materialized view. */
#pragma once

#include "catalog/materialized.h"
#include "plan/planner.h"

typedef struct {
    silt_plan plan; /* Ends in the sink of materialized_target. */
    /* Starts as false. Set it before opening the dataflow when that starts with no state and reads all its input
     * anew (REFRESH, REBUILD, OR REPLACE): see view_sink_spec. Leave it false when resuming. */
    bool *replaces;
} view_plan;

/* Plans `view`, which has an `upkeep`, under the zone, schema and settings that it was created with. Of `settings`,
 * which must outlive the plan, it takes `stored_mode`, `threads` and `now_us`. The catalog is in a transaction.
 * The plan lives in `arena`, and borrows from the catalog. */
MUST_USE bool planner_view(silt_catalog *catalog, const plan_settings *settings, const catalog_relation *view,
                           silt_arena *arena, view_plan *out, silt_error *err);

/* CREATE MATERIALIZED VIEW. Only defines it. *repeated is the view if it was there already and stays, or else NULL. */
MUST_USE bool planner_create_view(silt_catalog *catalog, const plan_settings *settings, const ast_statement *create,
                                  const catalog_relation **repeated, silt_error *err);
