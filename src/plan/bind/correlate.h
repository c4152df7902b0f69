/* plan/bind/correlate.h: UNNEST and table functions in FROM, which may read the columns to their left. */
#pragma once

#include "plan/bind/binder.h"

/* Whether that item of FROM is one. */
bool bind_is_correlate(const silt_binder *binder, const ast_from *from);
/* Binds `join`, whose right side is one. */
MUST_USE bool bind_correlate(silt_binder *binder, const ast_from *join, const bind_scope *left, bind_scope *out,
                             silt_error *err);
/* The same, with nothing to its left. */
MUST_USE bool bind_lone_correlate(silt_binder *binder, const ast_from *from, bind_scope *out, silt_error *err);
