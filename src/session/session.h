/* session/session.h: what a silt_session holds. */
#pragma once

#include "plan/planner.h"
#include "session/database.h"
#include "session/jobs.h"
#include "session/results.h"
#include "session/scripts.h"
#include "session/settings.h"
#include "session/transaction.h"

struct silt_session {
    silt_config config;
    silt_reporter *reporter;
    silt_database *database; /* NULL if it could not be opened. */
    const char *user;
    session_transaction transaction;
    silt_catalog *catalog;
    const char *schema; /* The current one. NULL for the default. */
    session_settings settings;
    script_store scripts;
    job_set jobs;

    silt_error error;
    silt_problem problem;
    silt_arena problem_arena;
};

/* Makes `error` the last problem, and gives SILT_FAILED. */
silt_status session_report_failure(silt_session *session);

/* One statement as it is run. */
typedef struct {
    silt_session *session;
    const ast_statement *statement;
    const char *folder;
    silt_arena *arena; /* Holds the statement. A job that goes on takes it. */
    bool is_cut_short; /* It would have ended, but was stopped first. */
} statement_run;

MUST_USE bool statement_execute(statement_run *run, silt_error *err);
/* SHOW and DESCRIBE. */
MUST_USE bool statement_show(const statement_run *run, silt_error *err);
MUST_USE bool statement_explain(const statement_run *run, const plan_settings *settings, silt_error *err);

/* What the session's settings mean for a statement. */
plan_settings statement_planning(const statement_run *run);
job_options statement_job_options(const statement_run *run);
result_shape statement_shape(const statement_run *run, silt_schema schema);
