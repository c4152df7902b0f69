/* session/views.h: the statements about materialized views, and what other definitions mean to their jobs. */
#pragma once

#include "session/session.h"

MUST_USE bool statement_create_materialized(statement_run *run, silt_error *err);
MUST_USE bool statement_refresh(statement_run *run, silt_error *err);
/* After a statement that began at this catalog_savepoint, and may have defined or dropped materialized views. */
MUST_USE bool views_after_definition(statement_run *run, size_t savepoint, silt_error *err);
