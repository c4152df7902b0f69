/* session/erase.h: carries ERASE through what was made from the erased versions: views, their histories, and state. */
#pragma once

#include "plan/planner.h"
#include "session/session.h"

/* After the statement's own plan has run. Fails, naming a view or a job, if that cannot be made again without them. */
MUST_USE bool erase_dependents(statement_run *run, const silt_plan *plan, silt_error *err);
