/* runtime/committer.h: the commit points of a job that has a keeper. No step is shipped while one is under way, so all
 * stages come to rest at the same step, while pieces are still decoded. Then the heaps are saved and the sinks prepare,
 * as tasks for any threads, and a last task commits. Called under the job's lock, except for committer_run_task. */
#pragma once

#include "runtime/feeder.h"
#include "runtime/stage.h"

typedef struct committer committer;
typedef VECTOR(stage *) stage_list;

typedef enum { COMMIT_TASK_NONE, COMMIT_TASK_PREPARE, COMMIT_TASK_SAVE, COMMIT_TASK_COMMIT } commit_task_kind;

typedef struct {
    commit_task_kind kind;
    size_t heap;
} commit_task;

typedef struct {
    const silt_dataflow *dataflow;
    const job_options *options;
    const job_graph *graph;
    feeder *feeder; /* NULL, and no stages, if the record says that the job has ended. */
    stage_list stages;
} job_parts;

/* Gives stages and sinks what `record` has for them, which is NULL unless the job resumes. Lives until `arena` is
 * freed, which must come before the stages close. */
MUST_USE bool committer_open(const job_parts *parts, job_record *record, silt_arena *arena, committer **out,
                             silt_error *err);

void committer_request(committer *self);
/* Begins a commit point if one is due. True while one is under way. `is_at_rest` says that no step is. */
bool committer_holds_steps(committer *self, bool is_at_rest);
/* For a job with nothing to do: when, by the steady clock, a commit point is due. INT64_MAX if none will be. */
int64_t committer_hasten(committer *self);

/* Only when no step is under way. */
bool committer_start_task(committer *self, commit_task *task);
MUST_USE bool committer_run_task(committer *self, const commit_task *task, silt_error *err);
void committer_finish_task(committer *self, const commit_task *task);

/* The last commit point, once the threads have ended and every step is done. */
MUST_USE bool committer_finish(committer *self, silt_error *err);
