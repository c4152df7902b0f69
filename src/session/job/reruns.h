/* session/job/reruns.h: tells whether running a finished INSERT from files to files again would only repeat its rows.
 */
#pragma once

#include "plan/dataflow.h"
#include "session/job/record.h"

/* A hash of the statement and its connector tables' options. */
uint64_t rerun_basis(const char *sql, const silt_dataflow *dataflow, silt_arena *arena);
/* Of the job of `record`, with its files as they are now. Fails if they cannot be listed. */
MUST_USE bool rerun_take_fingerprint(const job_entry *record, const silt_dataflow *dataflow, job_fingerprint *out,
                                     silt_error *err);
/* Whether each sink that got rows from the finished job, whose plan this is, still has some of them. */
bool rerun_output_remains(const job_entry *record, const silt_dataflow *dataflow);
/* The folder itself if it cannot be resolved. NULL stands for the working folder. */
const char *rerun_absolute_folder(const char *folder, silt_arena *arena);
