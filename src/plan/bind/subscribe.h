/* plan/bind/subscribe.h: planning SUBSCRIBE. */
#pragma once

#include "plan/node.h"

/* Its query, as a statement. */
const ast_statement *subscribed_query(silt_arena *arena, const ast_statement *subscribe);
bool subscribe_reads_outside(silt_catalog *catalog, const plan_settings *settings, const ast_statement *subscribe,
                             silt_arena *arena);
/* A maintained plan, for which it changes `settings`. *start is the transaction that it names, or -1. */
MUST_USE bool subscribe_plan(silt_catalog *catalog, plan_settings *settings, const ast_statement *subscribe,
                             silt_arena *arena, silt_plan *out, int64_t *start, silt_error *err);

/* Columns in which no two rows of a node, as it was bound, agree. NULL if none are known. */
const silt_column_list *plan_unique_key(silt_arena *arena, const plan_node *node);
