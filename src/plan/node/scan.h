/* plan/node/scan.h: reads a connector table. */
#pragma once

#include "plan/node.h"

/* Its columns are the table's io columns, then the computed ones of `scan`, whose filter and outputs are not yet set.
 */
plan_node *plan_scan(const plan_context *context, dataflow_scan scan, const io_traits *traits, silt_span at);
/* The declared primary key of the table that a scan reads, before any rewrite. Empty for any other node. */
silt_column_list plan_scan_primary_key(const plan_node *node);
bool plan_is_connector_scan(const plan_node *node);
