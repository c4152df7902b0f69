/* plan/node/join_stored.h: what a join can tell about an input that comes from stored relations which go on changing.
 */
#pragma once

#include "plan/node/join.h"

typedef struct {
    bool has_stored, has_outside;
    bool has_updates; /* A source takes rows back. */
} plan_sources;

plan_sources plan_sources_of(const plan_context *context, plan_node *node);

/* For the binder: whether the right table's key and periods leave each left row one match at most. */
bool join_matches_once(const plan_context *context, const plan_join *join);
