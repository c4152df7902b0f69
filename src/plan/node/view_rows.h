/* plan/node/view_rows.h: from a query's changes to a materialized view's table. */
#pragma once

#include "plan/node.h"
#include "table/view_sink.h"

/* `rows` has the view's columns. The spec's `io` is filled in here. */
plan_node *plan_view_sink(const plan_context *context, plan_node *rows, view_sink_spec spec, silt_span at);
