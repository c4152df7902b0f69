/* plan/bind/capture.h: the version log of a connector table: its definition, and CAPTURE TABLE. */
#pragma once

#include "plan/bind/binder.h"

/* For a table that is being created or altered, and is otherwise sound: gives it the mapping that its options ask for.
 * `origins` is as in catalog_remap_history. catalog_keep_versions is to follow. */
MUST_USE bool bind_table_history(silt_binder *binder, silt_arena *keep, const catalog_relation *old, const int *origins,
                                 catalog_relation *table, silt_error *err);

/* The sink's mapped_capture is to be given its `recorded_from` before the plan runs. */
MUST_USE bool bind_capture(silt_binder *binder, const ast_statement *capture, plan_node **out, silt_error *err);
