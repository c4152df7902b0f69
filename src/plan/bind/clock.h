/* plan/bind/clock.h: CURRENT_TIMESTAMP and its kin. They are the transaction's start in a statement that reads no
 * connector table, and in a time clause. Elsewhere they follow the wall clock, as in Flink. */
#pragma once

#include "plan/bind/binder.h"

bool bind_is_clock(const ast_expr *call);
MUST_USE bool bind_clock(silt_binder *binder, const ast_expr *call, const silt_expr **out, silt_error *err);
