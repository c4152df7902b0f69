/* PAUSE, RESUME, REBUILD and STOP JOB, and resuming every job. */
#include "base/clock.h"
#include "catalog/job_tables.h"
#include "catalog/materialized.h"
#include "session/capture.h"
#include "session/job/launch.h"
#include "session/job/parts.h"

#define WRONG_STATE "55000"

typedef struct {
    statement_run *run;
    job_entry record;
} control;

static bool find_job(void *context, silt_error *err) {
    control *self = context;
    silt_session *session = self->run->session;
    silt_arena *arena = self->run->arena;
    ast_names path = self->run->statement->name;
    TRY(transaction_check_writable(session, self->run->statement->at, err));
    job_entries records;
    TRY(job_entries_read(session->transaction.txn, arena, &records, err));
    const catalog_relation *view = NULL;
    const job_entry *found = NULL;
    if (catalog_find(session->catalog, session->schema, path, &view, err) && view->upkeep)
        found = job_entries_of_view(records, materialized_target(view)->id);
    const char *name = path.items[path.count - 1].text;
    if (path.count > 1)
        name = arena_printf(arena, "%s.%s", path.items[path.count - 2].text, name);
    name_list names = NAMES_OF(records.items, records.count, name);
    int position = name_find(names, name);
    found = found || position < 0 ? found : &records.items[position];
    if (found) {
        self->record = *found;
        return true;
    }
    error_set(err, SILT_UNDEFINED_OBJECT, ast_path_span(path), "there is no job \"%s\"", name);
    if (view && view->upkeep)
        return silt_hint(err, "That view reads only stored relations, and changes in the same commit as they do.");
    error_set_hint(err, "SHOW JOBS lists them.");
    return name_suggest(names, name, err);
}

static bool reject_row(store_txn *txn, job_entry *record, silt_arena *arena, silt_error *err) {
    const job_fault *fault = &record->fault;
    if (record->state != JOB_FAILED)
        return silt_fail(err, WRONG_STATE, NO_SPAN, "job \"%s\" has not stopped at a bad row", record->name);
    if (!job_fault_can_be_skipped(fault)) {
        error_set(err, WRONG_STATE, NO_SPAN, "job \"%s\" has no row that can be skipped: %s", record->name,
                  record->problem);
        return silt_hint(err, "Put the cause right, and use RESUME JOB.");
    }
    silt_value cells[REJECTED_WIDTH] = {
        [REJECTED_JOB] = cell_of_text(record->name),
        [REJECTED_AT] = {.i64 = clock_wall_us()},
        [REJECTED_TABLE] = cell_of_text(fault->table),
        [REJECTED_FILE] = cell_of_text(fault->file),
        [REJECTED_LINE] = {.i64 = (int64_t)fault->line, .is_null = !fault->line},
        [REJECTED_ROW] = cell_of_text(fault->text),
        [REJECTED_REASON] = cell_of_text(record->problem),
    };
    if (fault->mark)
        ARENA_PUSH(arena, &record->skipped, fault->mark);
    return rows_write(txn, &rejected_rows_table, ROW_INSERT, cells, 1, err);
}

static bool change_record(void *context, silt_error *err) {
    control *self = context;
    silt_session *session = self->run->session;
    store_txn *txn = session->transaction.txn;
    ast_job_action action = self->run->statement->job_action;
    job_entry record;
    TRY(job_entry_read(txn, self->record.id, self->run->arena, &record, err));
    if (!record.id)
        return silt_fail(err, SILT_UNDEFINED_OBJECT, NO_SPAN, "job \"%s\" has been dropped", self->record.name);
    if (action == AST_JOB_REBUILD)
        return job_start_afresh(session, &record, err);
    TRY(action != AST_JOB_SKIP_ROW || reject_row(txn, &record, self->run->arena, err));
    bool is_resumed = action == AST_JOB_RESUME || action == AST_JOB_SKIP_ROW;
    if (record.state == JOB_FINISHED && (is_resumed || !record.view)) {
        report_notice(session->reporter, "job \"%s\" has already finished", record.name);
        return true;
    }
    /* A view that has finished still has its FRESHNESS to pause. */
    if (is_resumed && record.reached == INT64_MAX) {
        record.state = JOB_FINISHED;
    } else if (is_resumed) {
        job_entry_revive(&record);
        job_start_later(session, record.id);
    } else if (action == AST_JOB_STOP || record.state != JOB_FAILED) {
        record.state = action == AST_JOB_STOP ? JOB_STOPPED : JOB_PAUSED;
    }
    return job_entry_write(txn, &record, err);
}

/* A parked job keeps its state and its connections. But its files would stay hidden while it waits, and a refresh has
 * no commit point to wait at, so those are halted. */
static void pause_job(job_board *board, uint64_t id) {
    SCOPED(board_release) live_job *job = board_find(board, id);
    if (!job)
        return;
    pthread_mutex_lock(&board->lock);
    bool parks = job->run && !job->keeper.needs_whole && (job->writes_stored || !job->is_resumable);
    job->must_pause = parks;
    if (parks)
        job_request_commit(job->run);
    else
        board_ask_to_stop(job, false);
    while (!job->has_ended && !(parks && (job->is_parked || job->is_retrying || !job->must_pause)))
        pthread_cond_wait(&board->change, &board->lock);
    pthread_cond_broadcast(&board->change);
    pthread_mutex_unlock(&board->lock);
}

static void unpause_job(job_board *board, uint64_t id) {
    SCOPED(board_release) live_job *job = board_find(board, id);
    if (!job)
        return;
    pthread_mutex_lock(&board->lock);
    job->must_pause = false;
    job->is_parked = job->lacks_room;
    pthread_cond_broadcast(&board->change);
    pthread_mutex_unlock(&board->lock);
}

void job_park_for_alter(statement_run *run) {
    silt_session *session = run->session;
    control self = {run};
    silt_error ignored; /* The statement meets any fault again. */
    if (!transaction_run(session, find_job, &self, &ignored) || !self.record.view ||
        self.record.state != JOB_UNFINISHED)
        return;
    SCOPED(board_release) live_job *job = board_find(board_of(session), self.record.id);
    if (!job)
        return;
    pause_job(board_of(session), job->id);
    session->client->parked = job->id;
    SCOPED(board_release) live_job *parked = board_find(board_of(session), job->id);
    if (!parked)
        job_start_later(session, job->id);
}

void job_unpark(silt_session *session) {
    if (session->client->parked)
        unpause_job(board_of(session), session->client->parked);
    session->client->parked = 0;
}

bool job_control(statement_run *run, silt_error *err) {
    silt_session *session = run->session;
    job_board *board = board_of(session);
    ast_job_action action = run->statement->job_action;
    if (session->transaction.is_explicit) {
        error_set(err, "25001", run->statement->at, "a job cannot be controlled inside a transaction");
        return transaction_finish(session, true, err);
    }
    control self = {run};
    TRY(transaction_run(session, find_job, &self, err));
    if (action == AST_JOB_PAUSE)
        pause_job(board, self.record.id);
    else if (action == AST_JOB_STOP)
        board_halt(board, self.record.id, false);
    bool is_done = transaction_run(session, change_record, &self, err);
    if (is_done ? action == AST_JOB_RESUME : action == AST_JOB_PAUSE && self.record.state != JOB_PAUSED)
        unpause_job(board, self.record.id);
    return is_done;
}

typedef struct {
    silt_session *session;
    silt_arena arena;
    job_entries records;
} resumption;

static bool list_jobs(void *context, silt_error *err) {
    resumption *self = context;
    TRY(job_entries_read(self->session->transaction.txn, &self->arena, &self->records, err));
    for (size_t i = 0; i < self->records.count; i++) {
        const job_entry *record = &self->records.items[i];
        if (record->view)
            job_schedule_refresh(self->session, record->id,
                                 launch_find_view(self->session->catalog, record->view, &self->arena));
    }
    return true;
}

static bool resume_all(resumption *self, silt_error *err) {
    silt_session *session = self->session;
    if (session->transaction.is_explicit)
        return silt_fail(err, "25001", NO_SPAN, "jobs cannot be resumed inside a transaction");
    TRY(transaction_run(session, list_jobs, self, err) && capture_schedule_all(session, err));
    for (size_t i = 0; i < self->records.count; i++) {
        SCOPED(board_release) live_job *job = NULL;
        silt_error failure;
        if (!launch_job(session, self->records.items[i].id, LAUNCH_UNATTENDED, &job, &failure))
            report_notice(session->reporter, "%s; it was not resumed. %s", failure.message, failure.hint);
    }
    return true;
}

silt_status silt_resume_jobs(silt_session *session) {
    resumption self = {session};
    bool is_done = session_enter(session) && resume_all(&self, &session->error);
    arena_free(&self.arena);
    return is_done ? SILT_DONE : session_fail(session);
}
