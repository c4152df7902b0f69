/* plan/node/temporal_join.h: joins each probe row to the version that was in force at its event time. */
#pragma once

#include "operator/temporal_join.h"
#include "plan/node.h"

typedef struct {
    temporal_side sides[2]; /* The probe's and the versions'. Their tables are filled in later. */
    plan_exprs condition;   /* On the joined row. */
    bool is_left_join;
} plan_temporal;

plan_node *plan_temporal_join(const plan_context *context, plan_node *probe, plan_node *versions, plan_temporal join,
                              silt_span at);
