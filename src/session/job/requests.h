/* session/job/requests.h: what statements ask of the database's jobs. README.md says how jobs live.
 *
 * Each call is made inside a statement's transaction. The job's record changes in that transaction. The job itself
 * starts once that has committed and before the statement returns, so a rollback or a rerun starts nothing. */
#pragma once

#include "session/session.h"

typedef enum {
    /* The view is new, or has been replaced: its job takes the session's settings. A replaced job keeps its positions
     * and unchanged state, or reads bounded sources again and commits the difference; otherwise the call fails. */
    JOB_DEFINE,
    JOB_FOLLOW,  /* The same for a change to a table that it uses, but an endless job that is at rest stays so. */
    JOB_REPEAT,  /* A CREATE has repeated the view as it is. An unfinished job goes on where it was. */
    JOB_REFRESH, /* Reads bounded sources again, and commits the difference. */
    JOB_REBUILD, /* Forgets state and positions, reads all sources again, and commits the difference. */
    JOB_DROP,    /* Ends the job at once, and deletes its record and state. Harmless if the view has none. */
} job_request_kind;

/* `view` reads a connector table, and is in the catalog by now, except for JOB_DROP. */
MUST_USE bool job_request(silt_session *session, job_request_kind kind, const catalog_relation *view, silt_error *err);

/* A job that reads or writes a relation. */
typedef struct {
    const char *name;
    const catalog_relation *view; /* NULL for an INSERT. */
    bool reads, is_unbounded;     /* `is_unbounded`: a source never ends, and it is no stopped INSERT. */
} job_user;

typedef VECTOR(job_user) job_users;

/* Also those of earlier processes, but for INSERTs that have ended and keep no state. */
MUST_USE bool job_find_users(silt_session *session, const catalog_relation *relation, silt_arena *arena, job_users *out,
                             silt_error *err);
/* For ERASE: ends the job at once, and deletes its state and positions in this transaction. After the commit a
 * view's starts again as for JOB_REBUILD. An INSERT is dropped. */
MUST_USE bool job_forget_state(silt_session *session, const char *name, silt_error *err);

/* For ERASE from a view's own versions, which the operators of its job may hold too. Deletes the state and positions of
 * a job that is stopped, and fails if it has state and is not. */
MUST_USE bool job_forget_own_state(silt_session *session, const catalog_relation *view, silt_error *err);

/* Runs `sql` every `interval_us` while the database is open, in a session of its own with this one's settings. A
 * failure is a notice. It takes the place of any schedule with that key, and an interval of 0 only removes that.
 * This is not part of the transaction, is not durable, and keeps no `silt run` up. */
void job_schedule(silt_session *session, const char *key, const char *sql, int64_t interval_us);
/* Whether the session is one that runs a schedule. */
bool job_is_scheduled(const silt_session *session);
