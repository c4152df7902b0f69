/* session/erase_jobs.h: the jobs whose state may hold what ERASE removes. */
#pragma once

#include "session/job/requests.h"

/* Adds those that follow the relation. Fails, naming one, if it could not read its sources again. */
MUST_USE bool erase_find_jobs(statement_run *run, const catalog_relation *relation, job_users *jobs, silt_error *err);
/* If `relation` is a view whose job keeps rows in its state, deletes that state or fails. */
MUST_USE bool erase_own_job(statement_run *run, const catalog_relation *relation, silt_error *err);
