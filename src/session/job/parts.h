/* session/job/parts.h: what the statements about jobs share. */
#pragma once

#include "session/job/board.h"

/* requests.c. These are for use in a transaction. */

const char *job_name_of_view(const catalog_relation *view, silt_arena *arena);
/* As SQL spells it. */
const char *job_path_of_view(const catalog_relation *view, silt_arena *arena);
/* Starts it once the transaction has ended, if its record then says that it is unfinished. */
void job_start_later(silt_session *session, uint64_t id);
MUST_USE bool job_drop(silt_session *session, const job_entry *record, silt_error *err);
MUST_USE bool job_start_afresh(silt_session *session, job_entry *record, silt_error *err);
/* What running its statement again does. */
MUST_USE bool job_repeat(silt_session *session, job_entry *record, silt_error *err);
/* Keeps the view's FRESHNESS while the process is up. With a NULL `view`, ends that. */
void job_schedule_refresh(silt_session *session, uint64_t id, const catalog_relation *view);

/* reads.c. These two start their own transactions, unless one is open. */

/* Brings the job views that the statement reads up to date, or says why that cannot be. */
void job_ready_views(statement_run *run);
/* Starts every view that follows stored tables and has no endless source. */
void job_start_followers(silt_session *session);

/* control.c */

/* A change to a view's table would fail the stretch that its job is in. So the job waits between two of them. */
void job_park_for_alter(statement_run *run);
void job_unpark(silt_session *session);

/* statements.c */
MUST_USE bool job_start_pending(statement_run *run, silt_error *err);

/* tables.c */
/* As SHOW JOBS gives it. *problem, which is in `arena`, may be NULL. */
const char *job_state_text(job_board *board, const job_entry *record, silt_arena *arena, const char **problem);
