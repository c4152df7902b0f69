/* plan/node/stored_scan.h: reads a stored table. */
#pragma once

#include "plan/node.h"
#include "table/source.h"

/* Has the source's columns. `row_count` is about how many rows the table has at the time that is read. */
plan_node *plan_stored_scan(const plan_context *context, stored_read read, uint64_t row_count);
/* NULL for any other node. */
const stored_read *plan_as_stored_scan(const plan_node *node);
/* Whether it is a stored scan of a table that is too large to be read in key order unasked. */
bool plan_is_large_scan(const plan_node *node);
/* If `rows` is a stored scan under calcs, and it is quicker to seek each key of `probes` in it than to read it all: the
 * same columns, for just those keys. Otherwise NULL. Only after the rewrites, and with estimates. */
plan_node *plan_stored_probe(const plan_context *context, plan_node *rows, silt_column_list key, plan_node *probes,
                             silt_column_list probe_key);

/* Once `graph` is lowered: has the scans read in key order whose order could show in a result. Any other order depends
 * on what has been flushed and compacted. */
void stored_scans_choose_order(const plan_context *context, plan_graph graph, const silt_dataflow *dataflow);
