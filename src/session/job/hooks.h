/* session/job/hooks.h: where sessions and statements meet the database's jobs. */
#pragma once

#include "session/execution.h"

typedef struct job_board job_board;
typedef struct job_client job_client;

/* board.c */

job_board *job_board_new(silt_store *store);
void job_board_free(job_board *board);

job_client *job_client_new(void);
void job_client_free(job_client *client);
/* For a program's session, once it has its database. */
void job_client_join(silt_session *session);
/* Its jobs go on without it, unless they need it or it is the last. */
void job_client_leave(silt_session *session);
/* Gives whether nothing borrows from the session any more. */
bool job_client_release(silt_session *session);
/* Safe from any thread: stops the jobs that silt_wait would wait for. */
void job_stop_watched(silt_session *session);
void job_await_watched(silt_session *session);
void job_add_progress(silt_session *session, silt_progress *total);
/* Whether another session, a job or a schedule may yet commit by itself. */
bool job_others_may_commit(silt_session *session);

/* statements.c */

/* These two go round a whole statement, with its reruns. The second gives what came of it all. */
void job_before_statement(statement_run *run);
MUST_USE bool job_after_statement(statement_run *run, bool is_done, silt_error *err);
/* A statement that changes definitions runs as `body`, so that jobs follow what it does to their relations. */
MUST_USE bool job_guard_definitions(statement_run *run, bool (*body)(statement_run *run, silt_error *err),
                                    silt_error *err);

/* reads.c */

/* Waits until the running views that follow stored tables have all that is committed. */
void job_catch_up_all(silt_session *session);

/* inserts.c */

bool job_takes_insert(const statement_run *run, const silt_plan *plan);
/* Ends the transaction, and returns once the job has finished or, if it has no end, has started. */
MUST_USE bool job_run_insert(statement_run *run, const statement_plan *planned, silt_error *err);
/* Whether a CREATE TABLE AS repeats one whose job is unfinished, which then goes on. */
MUST_USE bool job_repeats_create(statement_run *run, bool *out, silt_error *err);
void job_script_begin(silt_session *session);
/* After a script or a wait that went well. Unless a job of the script is unfinished, its inserts will write again,
 * but for those that reruns.h remembers. */
MUST_USE bool job_script_end(silt_session *session, silt_error *err);

/* control.c */

/* PAUSE, RESUME, REBUILD and STOP JOB. Starts its own transactions. */
MUST_USE bool job_control(statement_run *run, silt_error *err);

/* tables.c */

void job_define_tables(silt_session *session);
/* Name, kind, state and problem, for each job. */
MUST_USE bool job_show(const statement_run *run, const char ***cells, size_t *count, silt_error *err);
