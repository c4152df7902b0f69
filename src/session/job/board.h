/* session/job/board.h: the jobs that this process runs for a database, and the sessions that hear of them.
 * Safe from any thread. */
#pragma once

#include "session/job/hooks.h"
#include "session/job/report.h"
#include "session/job/staging.h"

#define JOB_DISK_PROBLEM "the disk of the data folder is nearly full"

/* What a session has to do with jobs. */
struct job_client {
    atomic_int holders; /* The program, and each job whose plan borrows from the session's catalog. */
    bool is_scheduled;
    bool has_said_bounded;    /* In this statement, which may be run again. */
    VECTOR(uint64_t) pending; /* Jobs to start, if they are meant to run, once the transaction has ended. */
    uint64_t parked;          /* The job that waits for this statement to end, or 0. */
    uint64_t script;          /* Tells this run of a script from all others. 0 until it is needed. */
    VECTOR(uint64_t) inserts; /* Those that this run began or met. */
    /* silt.commit_time as of its last statement, or INT64_MIN; and the commits of jobs that have used it since. */
    _Atomic int64_t import_us, imported;
};

typedef struct live_job live_job;

struct live_job {
    job_keeper keeper; /* First, since the runtime hands this back. */

    /* Set before it starts. */
    silt_database *database;
    uint64_t id, token;
    const char *name, *user;
    silt_session *planner;
    silt_arena arena;
    silt_dataflow dataflow;
    job_options options;
    store_table_id view;
    bool *replaces; /* A view's. */
    job_table_ids followed;
    bool is_endless;    /* Otherwise it ends, or only follows stored tables. */
    bool is_resumable;  /* A later run can go on from its commits. */
    bool writes_stored; /* And nothing else. */
    bool is_pushed;     /* It reads rows that its planner's program pushes. */
    bool reads_store;
    int64_t interval_us, patience_us;
    job_fingerprint fingerprint;
    job_staging staging;
    pthread_t thread;

    /* Its thread's. */
    silt_arena run_arena;
    job_report earlier;
    bool has_committed;
    uint64_t watched_rows; /* Its watch's. */

    /* Guarded by the board's lock. */
    int holders;
    silt_session *watcher; /* Waits for it, stops it, and hears of it. Also guarded by the lock for notices. */
    bool fails_watcher;
    int awaiter_count; /* Statements that will report its failure themselves. */
    silt_job *run;
    int64_t run_started_us;
    bool must_stop, must_abandon, must_pause;
    bool has_opened, is_parked, lacks_room, is_retrying, has_failed, has_ended;
    int64_t reached; /* As in its record. */
    silt_error error;
};

typedef VECTOR(live_job *) live_jobs;

struct job_board {
    uint64_t process; /* Tells this opening of the database from all others. */
    pthread_mutex_t lock;
    pthread_cond_t change;
    live_jobs jobs;
    VECTOR(struct schedule *) schedules;
    pthread_mutex_t launching; /* Held from finding that a job is not running until it is listed. */
    atomic_int ballast;        /* An unnamed file that keeps room for a DROP, or -1. */
    atomic_bool has_views;     /* A view may have a job. */

    pthread_mutex_t notice_lock;
    VECTOR(silt_session *) sessions; /* The program's open ones, oldest first. */
};

static inline job_board *board_of(const silt_session *session) {
    return session->database->jobs;
}

/* The job if it has not ended, or NULL. The caller releases it. */
live_job *board_find(job_board *board, uint64_t id);
/* All that have not ended, for as long as `arena`. */
live_jobs board_list(job_board *board, silt_arena *arena);
/* Harmless on NULL. */
void board_release(live_job **handle);
/* For arena_defer. */
void board_release_untyped(void *untyped);
/* Gives the disk the ballast back. */
void board_drop_ballast(job_board *board);
/* Frees those that have ended. */
void board_reap(job_board *board);

/* With the lock held: asks it to end at a commit point, or with `abandons` at once. */
void board_ask_to_stop(live_job *job, bool abandons);
/* The same without the lock, and waits. Gives whether it was running. */
bool board_halt(job_board *board, uint64_t id, bool abandons);
void board_set_watcher(live_job *job, silt_session *watcher, bool fails_watcher);
/* To the job's watcher or, if it has none or `job` is NULL, to the oldest session. */
void board_notify(job_board *board, const live_job *job, const char *message);
/* With the lock held: makes the job's error that of its watcher's current or next call, and stops the rest. */
void board_fail_watcher(live_job *job);

/* schedule.c */
void schedules_end(job_board *board);
