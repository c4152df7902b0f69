/* plan/describe.h: the columns of a table, a view or a query, with their types worked out. */
#pragma once

#include "plan/planner.h"

typedef struct {
    silt_field field;
    bool is_event_time, is_processing_time, is_in_key;
    const ast_column *declared; /* NULL unless it is a table's. */
} described_column;

typedef VECTOR(described_column) described_columns;

MUST_USE bool describe_relation(silt_catalog *catalog, const plan_settings *settings, const catalog_relation *relation,
                                silt_arena *arena, described_columns *out, silt_error *err);
MUST_USE bool describe_query(silt_catalog *catalog, const plan_settings *settings, const ast_query *query,
                             silt_arena *arena, described_columns *out, silt_error *err);
