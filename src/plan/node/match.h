/* plan/node/match.h: MATCH_RECOGNIZE. It has a column for each of the spec's outputs. */
#pragma once

#include "operator/match.h"
#include "plan/node.h"

/* Of the spec's timeline, the caller sets the clock, the key and the order. */
plan_node *plan_match(const plan_context *context, plan_node *input, match_spec spec);
