/* plan/bind/user_function.h: CREATE FUNCTION, and calls of what it creates. A user's function hides a built-in one. */
#pragma once

#include "catalog/functions.h"
#include "plan/bind/binder.h"

/* define_function.c. Checks the function, and puts it in the catalog. */
MUST_USE bool bind_create_function(silt_binder *binder, const ast_statement *create, silt_error *err);

/* user_function.c */

/* NULL if the call does not name a user's function. */
const catalog_function *bind_find_function(const silt_binder *binder, const ast_expr *call);
/* A user's aggregate or a built-in one, or NULL. */
const aggregate_function *bind_find_aggregate(const silt_binder *binder, const ast_expr *call);
/* Adds a hint to the error that the call's function does not exist, if a user's has nearly that name. */
void bind_suggest_function(const silt_binder *binder, const ast_expr *call, silt_error *err);

/* The call's arguments, which may be given by name, in the order of the function's parameters. */
MUST_USE bool bind_user_arguments(silt_binder *binder, const bind_scope *scope, const user_function *function,
                                  const ast_expr *call, plan_exprs *out, silt_error *err);
/* A call in an expression, of a function that is not an aggregate. */
MUST_USE bool bind_user_call(silt_binder *binder, const bind_scope *scope, const catalog_function *function,
                             const ast_expr *call, const silt_expr **out, silt_error *err);
/* The body of a function in SQL, whose parameters are its columns. */
MUST_USE bool bind_function_body(silt_binder *binder, const catalog_function *function, silt_span at,
                                 const silt_expr **out, silt_error *err);
