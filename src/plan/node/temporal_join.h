/* plan/node/temporal_join.h: joins each probe row to the version that was in force at its event time. */
#pragma once

#include "plan/node/join_side.h"

plan_node *plan_temporal_join(const plan_context *context, plan_node *probe, plan_node *versions, plan_probe_join join,
                              silt_span at);
