/* plan/node/latest_join.h: joins each probe row to the rows that a table has when it comes. */
#pragma once

#include "plan/node/join.h"

/* An inner or a left join, whose right input is the table. */
plan_node *plan_latest_join(const plan_context *context, plan_join join);
