/* plan/bind/period.h: SQL:2011's period predicates, which are comparisons of the periods' ends. */
#pragma once

#include "plan/bind/binder.h"

/* Also true of a PERIOD (start, end) that stands outside one, which is then an error. */
bool bind_is_period_call(const ast_expr *call);
MUST_USE bool bind_period_call(silt_binder *binder, const bind_scope *scope, const ast_expr *call,
                               const silt_expr **out, silt_error *err);
