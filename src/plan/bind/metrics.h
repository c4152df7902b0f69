/* plan/bind/metrics.h: a metric is a relation whose query selects one aggregate. METRICS puts several in a GROUP BY. */
#pragma once

#include "plan/bind/binder.h"

/* What binding its query does not check. */
MUST_USE bool bind_check_metric(silt_binder *binder, const ast_statement *create, silt_error *err);
/* The SELECT that an AST_METRICS query stands for, where bare names are in `schema`. */
MUST_USE bool metrics_expand(const silt_binder *binder, const char *schema, const ast_query *query,
                             const ast_query **out, silt_error *err);
