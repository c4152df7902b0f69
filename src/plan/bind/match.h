/* plan/bind/match.h: MATCH_RECOGNIZE in FROM. */
#pragma once

#include "plan/bind/binder.h"

MUST_USE bool bind_match(silt_binder *binder, const ast_from *from, plan_node **out, silt_error *err);
