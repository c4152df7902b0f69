/* plan/bind/values.h: rows that are already bound, as a scan. */
#pragma once

#include "connector/values/values.h"
#include "plan/bind/binder.h"

/* Of `values.table`, only the columns need be set. */
plan_node *bind_scan_values(silt_binder *binder, values_table values, silt_span at);
