/* plan/node/version_check.h: refuses a row with a NULL in a mapped column while a job can still tell which source
 * record it came from, so that SKIP ROW can leave it out. The sink finds the same, but only after its rows have waited.
 */
#pragma once

#include "plan/node.h"
#include "table/mapped/mapped.h"

/* Every row that `input` gains must be a version. */
plan_node *plan_version_check(const plan_context *context, plan_node *input, const mapped_history *mapping);
