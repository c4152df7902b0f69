/* session/session.h: what a silt_session holds. */
#pragma once

#include "catalog/catalog.h"
#include "session/jobs.h"
#include "session/scripts.h"
#include "session/settings.h"

struct silt_session {
    silt_config config;
    silt_reporter *reporter;
    state_budget *budget; /* Shared by its jobs. */
    silt_catalog *catalog;
    const char *schema; /* The current one. NULL for the default. */
    session_settings settings;
    script_store scripts;
    job_set jobs;

    silt_error error;
    silt_problem problem;
    silt_arena problem_arena;
};

/* One statement as it is run. */
typedef struct {
    silt_session *session;
    const ast_statement *statement;
    const char *folder;
    silt_arena *arena; /* Holds the statement. A job that goes on takes it. */
    bool is_cut_short; /* It would have ended, but was stopped first. */
} statement_run;

MUST_USE bool statement_execute(statement_run *run, silt_error *err);
