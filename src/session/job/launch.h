/* session/job/launch.h: from a job's record to its running thread, and waiting for what a statement needs of it. */
#pragma once

#include "session/job/board.h"

/* Gives the record the session's settings and current schema. */
void launch_take_settings(const silt_session *session, job_entry *record, silt_arena *arena);
MUST_USE bool launch_load_settings(const job_entry *record, session_settings *settings, silt_arena *arena,
                                   silt_error *err);
/* The view whose table this is, or NULL. */
const catalog_relation *launch_find_view(const silt_catalog *catalog, store_table_id table, silt_arena *arena);
/* A hash of what a view's rows were computed by. */
uint64_t launch_view_basis(const catalog_relation *view);

typedef enum {
    LAUNCH_OWNED,     /* The statement waits for it, and its failure is the session's. */
    LAUNCH_UNATTENDED /* Its failure is a notice. */
} launch_manner;

/* With no transaction open: plans the job and starts it, if it is unfinished and not running. *out is the running job,
 * which the caller releases, or NULL. One that is owned must be awaited. */
MUST_USE bool launch_job(silt_session *session, uint64_t id, launch_manner manner, live_job **out, silt_error *err);
/* The same for an INSERT that the statement has planned. It is owned, and takes the statement's arena. */
MUST_USE bool launch_planned(statement_run *run, const job_entry *record, const silt_plan *plan, live_job **out,
                             silt_error *err);
/* Waits until an owned job has finished, has caught up, or if it is endless has started. */
MUST_USE bool launch_await(statement_run *run, live_job *job, silt_error *err);
/* launch_job and launch_await. */
MUST_USE bool launch_and_await(statement_run *run, uint64_t id, silt_error *err);

/* Waits until the job has all that its stored inputs hold now, or cannot go on. With `is_interruptible`, also until the
 * session is interrupted. */
void launch_catch_up(silt_session *session, live_job *job, bool is_interruptible);
/* Lets jobs stamp their commits as the session would, and counts those that have. */
void launch_share_commit_time(silt_session *session);
