/* session/job/runner.h: the thread of one job. It opens the dataflow where the record says, commits as it goes, waits
 * while the job is paused or the disk is nearly full, tries again after an outage, and records a failure. */
#pragma once

#include "session/job/board.h"

/* Lists the job on the board, which holds it as the caller does. */
MUST_USE bool runner_start(live_job *job, silt_error *err);

/* keeper.c */

/* job_keeper.commit */
MUST_USE bool keeper_commit(job_keeper *keeper, const job_commit *point, silt_error *err);
/* Whether the data's disk is nearly full. Once it `was_short`, it takes more room to say no. */
bool keeper_lacks_room(const live_job *job, bool was_short);
/* watch_request.tick: asks for a commit point when room runs short. */
void keeper_watch_room(void *context);
/* Waits while the job is paused, or the disk is nearly full. */
void keeper_park(live_job *job, bool lacks_room);

typedef void (*record_change)(store_txn *txn, job_entry *record, const void *context);
/* Changes the job's record in a transaction of its own. Fails with SILT_CANCELED if that is no longer this job's. */
MUST_USE bool keeper_change_record(const live_job *job, record_change change, const void *context, silt_error *err);
