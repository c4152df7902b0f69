/* plan/bind/temporal_call.h: temporal table functions, and the keys of a temporal join that has no ON. */
#pragma once

#include "plan/bind/binder.h"

/* If the join's right side calls a table or a view with a time: the same join with FOR SYSTEM_TIME. Otherwise itself.
 */
const ast_from *bind_spell_as_of(silt_binder *binder, const ast_from *join);
/* Adds the equalities between the two sides that the query's WHERE has, and still applies. */
void bind_keys_from_where(silt_binder *binder, const bind_scope *joined, int left_width, plan_exprs *conjuncts);
/* The relation that a call names, if it is one. */
ast_names bind_called_path(silt_arena *arena, const ast_expr *call);
