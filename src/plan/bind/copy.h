/* plan/bind/copy.h: COPY FROM and COPY TO, as a scan or a sink of the filesystem connector. */
#pragma once

#include "plan/bind/binder.h"

MUST_USE bool bind_copy(silt_binder *binder, const ast_statement *copy, plan_node **out, silt_error *err);
