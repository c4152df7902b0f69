/* session/execution.h: planning a statement that is a dataflow, and running that plan once or many times. */
#pragma once

#include "runtime/direct.h"
#include "session/session.h"

/* Lives in the run's arena. */
typedef struct {
    silt_plan plan;
    job_options options; /* Has the sink of its result, if it has one. */
    silt_direct *direct; /* NULL if it must always run as a job. */
} statement_plan;

MUST_USE bool execution_plan(statement_run *run, const plan_settings *settings, statement_plan *out, silt_error *err);
/* In the session's transaction. It runs to its end, unless it writes without end, and so goes on as a job. */
MUST_USE bool execution_run(statement_run *run, statement_plan *planned, silt_error *err);

/* The first part of that: readies the transaction and `options`, and runs the plan if its sources are small. */
MUST_USE bool execution_run_if_small(statement_run *run, statement_plan *planned, bool *has_run, silt_error *err);
