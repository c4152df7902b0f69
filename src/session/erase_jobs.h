/* session/erase_jobs.h: the jobs whose state may hold what ERASE removes. */
#pragma once

#include "session/job/requests.h"

/* Adds those that follow the relation. Fails, naming one, if it could not read its sources again. */
MUST_USE bool erase_find_jobs(statement_run *run, const catalog_relation *relation, job_users *jobs, silt_error *err);
