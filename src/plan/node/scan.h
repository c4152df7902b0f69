/* plan/node/scan.h: reads a connector table. */
#pragma once

#include "plan/node.h"

/* Its columns are the table's io columns, then the computed ones of `scan`, whose filter and outputs are not yet set.
 */
plan_node *plan_scan(const plan_context *context, dataflow_scan scan, const io_traits *traits, silt_span at);
