/* plan/bind/time_subquery.h: a subquery in a time clause, which is run while the plan is made. */
#pragma once

#include "plan/bind/binder.h"

/* The value of an expression that has subqueries and reads no column, as a constant. It is NULL if the settings cannot
 * run a plan. */
MUST_USE bool bind_computed_now(silt_binder *binder, const ast_expr *ast, const silt_expr **out, silt_error *err);
