/* plan/bind/time_subquery.h: a subquery in a time clause, which is run while the plan is made. */
#pragma once

#include "plan/bind/binder.h"

/* The value of an expression that has subqueries and reads no column, as a constant. It is NULL if the settings cannot
 * run a plan. */
MUST_USE bool bind_computed_now(silt_binder *binder, const ast_expr *ast, const silt_expr **out, silt_error *err);

/* A binder for a batch that is run while the statement is planned. The rewrites change a plan in place, so it shares no
 * node with the statement's. */
silt_binder bind_separately(silt_binder *binder);
/* Runs the `rows` that it has bound, if the settings can. */
MUST_USE bool bind_run_now(silt_binder *binder, silt_binder *separate, plan_node *rows, silt_sink *results,
                           silt_error *err);
