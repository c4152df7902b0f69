/* plan/node/stored_scan.h: reads a stored table. */
#pragma once

#include "plan/node.h"
#include "table/source.h"

/* Has the source's columns. `row_count` is about how many rows the table has at the time that is read. */
plan_node *plan_stored_scan(const plan_context *context, stored_read read, uint64_t row_count);
/* NULL for any other node. */
const stored_read *plan_as_stored_scan(const plan_node *node);
/* About how many rows pass its filter. */
uint64_t stored_scan_estimate(const plan_context *context, const plan_node *node);

/* Once `graph` is lowered: has the scans read in key order whose order could show in a result. Any other order depends
 * on what has been flushed and compacted. */
void stored_scans_choose_order(const plan_context *context, plan_graph graph, const silt_dataflow *dataflow);
