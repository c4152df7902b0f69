/* plan/node/upserts.h: the two steps that make a whole changelog of a change source with a primary key. */
#pragma once

#include "plan/node.h"

/* Comes straight after the scan, and leaves only new rows and deletes. */
plan_node *plan_upserts(const plan_context *context, plan_node *scan, silt_column_list key);
/* Keeps each key's row, to take it back when it is replaced or deleted. */
plan_node *plan_normalize(const plan_context *context, plan_node *upserts, silt_column_list key);
bool plan_is_normalize(const plan_node *node);
