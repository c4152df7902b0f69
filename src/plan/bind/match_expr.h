/* plan/bind/match_expr.h: the expressions of MEASURES and DEFINE. */
#pragma once

#include "operator/match.h"
#include "plan/bind/binder.h"

typedef struct {
    silt_binder *binder;
    bind_scope input; /* In which each variable names all the columns. */
    name_list variables;
    plan_exprs operands;        /* Over the input. Until the node is made, a term's column is a position here. */
    const silt_type *time_type; /* Of the first key of ORDER BY. NULL if MATCH_ROWTIME has no value. */
} match_binder;

match_binder match_binder_new(silt_binder *binder, const bind_scope *input, const match_spec *spec);

/* Binds an expression whose columns are the terms, to which it adds those that it reads. */
MUST_USE bool bind_match_expr(match_binder *match, const ast_expr *ast, bool is_condition, match_terms *terms,
                              const silt_expr **out, silt_error *err);
MUST_USE bool bind_match_variable(const match_binder *match, ast_name name, int *out, silt_error *err);
