/* plan/ordering.h: the keys of an ORDER BY, in a node's detail. */
#pragma once

#include "operator/sort_order.h"
#include "plan/explain.h"

/* `directions` has an item for each column. Unless it says otherwise, NULL is the least value. */
sort_keys ordering_of(silt_arena *arena, silt_column_list columns, const ast_order *directions);
void ordering_mark(sort_keys keys, bool *used);
sort_keys ordering_renumber(silt_arena *arena, sort_keys keys, const int *map);
void explain_ordering(plan_explainer *out, const char *label, sort_keys keys, const silt_field *fields);
