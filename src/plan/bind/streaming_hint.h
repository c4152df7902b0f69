/* plan/bind/streaming_hint.h: OPTIONS('streaming' = 'true'), which has a statement follow all its stored tables. */
#pragma once

#include "plan/bind/binder.h"

bool hints_ask_streaming(ast_hints hints);
/* Checks that option, and gives the hints without it. */
MUST_USE bool bind_streaming_hint(silt_binder *binder, ast_hints hints, ast_hints *rest, silt_error *err);
/* For a statement that has it, and can go on without end. */
void binder_follow_stored(silt_binder *binder, bool has_outside_rows);
