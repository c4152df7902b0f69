/* plan/bind/synonyms.h: MySQL's names for date functions that Flink spells in another way. */
#pragma once

#include "plan/bind/binder.h"

bool bind_is_synonym(const ast_expr *call);
MUST_USE bool bind_synonym(silt_binder *binder, const ast_expr *call, plan_exprs args, const silt_expr **out,
                           silt_error *err);
