/* session/job/record.h: what the store keeps of a job. README.md has the format. */
#pragma once

#include "catalog/record.h"
#include "runtime/job.h"

/* What the job is meant to be doing. Whether this process runs it is the board's to say. */
typedef enum { JOB_UNFINISHED, JOB_FINISHED, JOB_PAUSED, JOB_STOPPED, JOB_FAILED } job_state;

typedef VECTOR(store_table_id) job_table_ids;
typedef VECTOR(const char *) job_texts;

/* What an INSERT from files to files ran, and on which files. Both are 0 for any other job. See reruns.h. */
typedef struct {
    uint64_t plan, input;
} job_fingerprint;

/* What is not known is NULL or 0. Times are the wall clock's. */
typedef struct {
    uint64_t id; /* Also owns its archive and its pin. */
    const char *name;
    job_state state;

    store_table_id view; /* The table of the view that it fills, or 0 for an INSERT. */
    const char *sql, *schema, *folder, *sink;
    job_texts settings;          /* Each is name=value. */
    job_table_ids reads, writes; /* Stored tables. */
    bool is_unbounded;           /* An outside source never ends. */
    uint64_t basis;              /* A hash of the definition that made its output. */
    uint64_t script;             /* The run of a script that began it. 0 once that has ended cleanly. */
    uint64_t token;              /* Differs each time that it starts from nothing. */
    job_fingerprint fingerprint;
    uint64_t process; /* That of the board which made its last commit. */

    const char *problem;
    job_fault fault;
    job_texts skipped; /* The marks of rows that are left out. */

    uint64_t rows_read;
    int64_t started_us, committed_us;
    int64_t reached;         /* It has read its bounded sources, and followed its stored ones up to this commit. */
    record_facts checkpoint; /* The runtime's record. Empty if there is nothing to go on from. */
    record_facts report;     /* See report.h. */
} job_entry;

typedef VECTOR(job_entry) job_entries;

/* Records that are read live in `arena`. */
MUST_USE bool job_entries_read(store_txn *txn, silt_arena *arena, job_entries *out, silt_error *err);
/* out->id is 0 if there is none. */
MUST_USE bool job_entry_read(store_txn *txn, uint64_t id, silt_arena *arena, job_entry *out, silt_error *err);
MUST_USE bool job_entry_write(store_txn *txn, const job_entry *record, silt_error *err);
/* These two come after the job has been halted. The first leaves the writing to the caller. */
void job_entry_reset(store_txn *txn, job_entry *record);
MUST_USE bool job_entry_delete(store_txn *txn, const job_entry *record, silt_error *err);
/* Makes it unfinished, with no problem. */
void job_entry_revive(job_entry *record);

/* A row that was found but has no mark is of a source that will not give it again. */
static inline bool job_fault_can_be_skipped(const job_fault *fault) {
    return fault->mark || (fault->table && fault->text);
}

/* NULL if there is none. */
job_entry *job_entries_named(job_entries records, const char *name);
job_entry *job_entries_of_view(job_entries records, store_table_id view);
bool job_table_ids_have(job_table_ids ids, store_table_id id);
/* A number that no other call gives, in any process. Never 0. */
uint64_t job_new_token(void);
