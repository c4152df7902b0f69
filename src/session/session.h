/* session/session.h: what a silt_session holds. */
#pragma once

#include "plan/planner.h"
#include "session/cursor.h"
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
    uint64_t settings_version; /* Changes with the settings and the current schema. */
    int core_count;
    size_t default_memory_limit;
    job_set jobs;              /* Its statement's dataflows. */
    struct job_client *client; /* Its part in the database's jobs. */
    cursor_set cursors;
    struct push_hub *pushes;
    VECTOR(silt_statement *) statements;

    silt_error error;
    silt_problem problem;
    silt_arena problem_arena;
};

/* One statement as it is run. */
typedef struct {
    silt_session *session;
    const ast_statement *statement;
    const char *folder;
    silt_arena *arena;                        /* Holds the statement. A job that goes on takes it. */
    bool is_cut_short;                        /* It would have ended, but was stopped first. */
    const silt_config *output;                /* The form of its result, and the callbacks that take it. */
    const struct plan_parameters *parameters; /* May be NULL. */
    uint64_t changed_rows;
} statement_run;

/* One that keeps no database open for the program. It is closed with silt_close. */
silt_session *session_open_internal(const silt_session *session, const silt_config *config);
/* A closed session is freed once no job borrows from its catalog. */
void session_release(silt_session *session);

/* What a call that runs SQL starts with. False if the session has no data, which is then in its `error`. */
MUST_USE bool session_enter(silt_session *session);
/* Whether anything but its own statements can commit. When that ceases, store_wake_followers is called. */
bool session_has_company(silt_session *session);
/* Makes its `error` the last problem. Always SILT_FAILED. */
silt_status session_fail(silt_session *session);
/* Stops its jobs and waits for them. Gives `status` unless one has failed. */
silt_status session_end_early(silt_session *session, silt_status status);
/* How a call ends whose statement has failed with the session's `error`. */
silt_status session_statement_failed(const statement_run *run);

MUST_USE bool statement_execute(statement_run *run, silt_error *err);
/* SHOW and DESCRIBE. */
MUST_USE bool statement_show(const statement_run *run, silt_error *err);
MUST_USE bool statement_explain(const statement_run *run, const plan_settings *settings, silt_error *err);

/* What the session's settings mean for a statement. */
plan_settings statement_planning(const statement_run *run);
/* The same, with the runtime mode settled for this statement, which is the run's or the one that it explains. */
plan_settings statement_planning_in_mode(const statement_run *run, const ast_statement *statement);
job_options statement_job_options(const statement_run *run);
result_shape statement_shape(const statement_run *run, silt_schema schema);
