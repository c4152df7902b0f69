#include "session/job/runner.h"

#include "base/deadline.h"
#include "session/job/watch.h"
#include "store/follow.h"

#include <inttypes.h>

#define FIRST_RETRY_US (100 * US_PER_MS)
#define LONGEST_RETRY_US (30 * US_PER_SECOND)

/* A statement waits for a bounded job, and is owed an answer in the end. */
enum { BOUNDED_RETRIES = 6, THREAD_STACK_BYTES = 8 << 20 };

static job_board *board_for(const live_job *job) {
    return job->database->jobs;
}

static void ask_for_commit(void *context) {
    const live_job *job = context;
    job_request_commit(job->run);
}

static bool view_has_rows(store_txn *txn, store_table_id view) {
    store_table_facts facts;
    return store_describe(txn, view, &facts) && (facts.version_count || facts.row_estimate);
}

/* Readies the keeper to go on from the last commit. */
static bool load_record(live_job *job, silt_error *err) {
    job_keeper *keeper = &job->keeper;
    job_entry record;
    TRY(job_entry_read(keeper->txn, job->id, &job->run_arena, &record, err));
    if (record.token != job->token)
        return silt_fail(err, SILT_CANCELED, NO_SPAN, "the job has been dropped or rebuilt");
    bool resumes = record.checkpoint.length > 0;
    bool replaces = job->view && !resumes && view_has_rows(keeper->txn, job->view);
    if (job->replaces)
        *job->replaces = replaces;
    job->earlier = resumes ? job_report_decode(record.report, &job->run_arena) : (job_report){0};

    /* Part of a view's new rows must not take the place of all its old ones. */
    keeper->needs_whole = !job->is_endless && (replaces || !job->is_resumable);
    keeper->commit = keeper_commit;
    keeper->interval_us = job->interval_us;
    keeper->is_durable = job->is_resumable;
    keeper->owner = job->id;
    keeper->name = arena_printf(&job->run_arena, "%016" PRIx64, job->token);
    keeper->record = resumes ? record.checkpoint.bytes : NULL;
    keeper->record_length = record.checkpoint.length;
    keeper->skipped = record.skipped.items;
    keeper->skipped_count = record.skipped.count;
    return true;
}

static void publish_run(live_job *job, silt_job *run) {
    job_board *board = board_for(job);
    pthread_mutex_lock(&board->lock);
    job->run = run;
    if (run) {
        job->run_started_us = clock_steady_us();
        job->has_opened = true;
        job->is_retrying = false;
    }
    if (run && job->must_stop)
        board_ask_to_stop(job, job->must_abandon);
    pthread_cond_broadcast(&board->change);
    pthread_mutex_unlock(&board->lock);
}

static const char *copy_text(silt_arena *arena, const char *text) {
    return text ? arena_strdup(arena, text) : NULL;
}

static bool run_opened(live_job *job, silt_job *run, job_fault *fault, silt_error *err) {
    silt_arena *arena = &job->run_arena;
    publish_run(job, run);
    watch_request request = {.job = run,
                             .node_count = job->dataflow.node_count,
                             .subject = arena_printf(arena, "job \"%s\"", job->name),
                             .patience_us = job->is_endless ? job->patience_us : 0,
                             .reporter = job->options.reporter,
                             .tick = job->is_resumable ? keeper_watch_room : NULL,
                             .context = job};
    job_watch *watch = request.patience_us || request.tick ? watch_start(&request) : NULL;
    bool is_done = job_run(run, err);
    watch_end(&watch);
    publish_run(job, NULL);
    if (is_done)
        return true;
    job_fault met = job_get_fault(run);
    if (job->staging.refused.length) {
        met = job_trace_row(run, job->staging.refused_origin);
        met.kind = JOB_FAULT_BAD_ROW;
        met.text = buffer_string(&job->staging.refused);
    }
    *fault = (job_fault){met.kind, copy_text(arena, met.table), copy_text(arena, met.file),
                         met.line, copy_text(arena, met.text),  copy_text(arena, met.mark)};
    return false;
}

static bool attempt(live_job *job, job_fault *fault, silt_error *err) {
    store_txn_options user = {job->user};
    arena_reset(&job->run_arena);
    *fault = (job_fault){0};
    job->keeper.txn = store_begin(job->database->store, &user);
    job_options options = job->options;
    options.keeper = &job->keeper;
    options.txn = job->reads_store ? store_begin(job->database->store, &user) : NULL;
    silt_job *run = NULL;
    bool is_done = load_record(job, err) && job_open(&job->dataflow, &options, &run, err);
    if (is_done)
        is_done = run_opened(job, run, fault, err);
    else if (job_error_is_outage(err))
        fault->kind = JOB_FAULT_OUTAGE;
    job_close(&run);
    buffer_free(&job->staging.refused);
    job->staging.refused = (silt_buffer){0};
    store_end(&options.txn);
    store_end(&job->keeper.txn);
    store_end(&job->staging.replaced);
    return is_done;
}

static void note_problem(store_txn *txn, job_entry *record, const void *message) {
    (void)txn;
    record->problem = message;
}

static bool is_stopping(const live_job *job) {
    pthread_mutex_lock(&board_for(job)->lock);
    bool must_stop = job->must_stop;
    pthread_mutex_unlock(&board_for(job)->lock);
    return must_stop;
}

static void back_off(live_job *job, int retries, const silt_error *outage) {
    job_board *board = board_for(job);
    int64_t delay_us = MIN(FIRST_RETRY_US << MIN(retries, 16), LONGEST_RETRY_US);
    report_notice(job->options.reporter, "job \"%s\" has met an outage, and will retry in %.1f s: %s", job->name,
                  (double)delay_us / US_PER_SECOND, outage->message);
    silt_error ignored; /* The outage may be the data folder's own. */
    if (!retries)
        (void)!keeper_change_record(job, note_problem, outage->message, &ignored);
    int64_t until_us = clock_steady_us() + delay_us;
    pthread_mutex_lock(&board->lock);
    job->is_retrying = job->has_opened = true;
    job->error = *outage;
    pthread_cond_broadcast(&board->change);
    while (!job->must_stop && deadline_wait(&board->change, &board->lock, until_us))
        continue;
    pthread_mutex_unlock(&board->lock);
}

/* Without saved state, only a job that has yet to read anything can start again. */
static bool may_retry(const live_job *job, const job_fault *fault, int retries, const silt_error *err) {
    if (fault->kind != JOB_FAULT_OUTAGE && strcmp(err->sqlstate, SILT_CONFLICT) != 0)
        return false;
    if (!job->is_resumable)
        return job->writes_stored && job->is_endless && !job->run_started_us;
    return job->is_endless || retries < BOUNDED_RETRIES || keeper_lacks_room(job, true);
}

static bool run_to_end(live_job *job, job_fault *fault, silt_error *err) {
    for (int retries = 0;; retries++) {
        if (keeper_lacks_room(job, retries > 0))
            keeper_park(job, true);
        job->has_committed = false;
        if (is_stopping(job) || attempt(job, fault, err))
            return true;
        retries = job->has_committed ? 0 : retries;
        if (!may_retry(job, fault, retries, err))
            return false;
        back_off(job, retries, err);
    }
}

typedef struct {
    const job_fault *fault;
    const char *message;
} job_failure;

static void note_failure(store_txn *txn, job_entry *record, const void *context) {
    (void)txn;
    const job_failure *met = context;
    record->state = JOB_FAILED;
    record->problem = met->message;
    record->fault = *met->fault;
}

static void record_failure(live_job *job, const job_fault *fault, silt_error *err) {
    silt_error unrecorded;
    if (!keeper_change_record(job, note_failure, &(job_failure){fault, err->message}, &unrecorded))
        report_notice(job->options.reporter, "the failure of job \"%s\" could not be recorded: %s", job->name,
                      unrecorded.message);
    error_add_prefix(err, "job \"%s\": ", job->name);
    char hint[sizeof err->hint];
    memcpy(hint, err->hint, sizeof hint);
    const char *gap = hint[0] ? " " : "";
    if (strcmp(err->sqlstate, SILT_NEEDS_REBUILD) == 0)
        error_set_hint(err, "REBUILD JOB \"%s\" reads its sources again.", job->name);
    else if (job_fault_can_be_skipped(fault) && job->is_resumable)
        error_set_hint(err, "%s%sRESUME JOB \"%s\" SKIP ROW goes on without this row.", hint, gap, job->name);
}

static void announce_end(live_job *job, const silt_error *failure) {
    job_board *board = board_for(job);
    pthread_mutex_lock(&board->lock);
    if (failure) {
        job->has_failed = true;
        job->error = *failure;
    }
    bool is_untold = failure && !job->awaiter_count;
    if (is_untold && job->watcher && job->fails_watcher) {
        board_fail_watcher(job);
    } else if (is_untold) {
        pthread_mutex_unlock(&board->lock);
        report_notice(job->options.reporter, "%s; the job has stopped. %s", failure->message, failure->hint);
        pthread_mutex_lock(&board->lock);
    }
    job->has_ended = true;
    pthread_cond_broadcast(&board->change);
    pthread_mutex_unlock(&board->lock);
    store_wake_followers(job->database->store);
}

static void *run_job(void *untyped) {
    live_job *job = untyped;
    job_fault fault;
    silt_error err;
    bool has_failed = !run_to_end(job, &fault, &err) && strcmp(err.sqlstate, SILT_CANCELED) != 0;
    if (has_failed)
        record_failure(job, &fault, &err);
    announce_end(job, has_failed ? &err : NULL);
    return NULL;
}

static void pass_on_notice(void *context, const char *message) {
    const live_job *job = context;
    board_notify(board_for(job), job, message);
}

bool runner_start(live_job *job, silt_error *err) {
    job_board *board = board_for(job);
    job->options.reporter = reporter_new(pass_on_notice, job);
    job->staging = (job_staging){&job->keeper, job->user, ask_for_commit, job};
    job->dataflow = staging_apply(&job->staging, &job->dataflow, &job->arena);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_mutex_lock(&board->lock);
    int failure = pthread_create(&job->thread, &attributes, run_job, job);
    if (!failure) {
        job->holders++;
        VECTOR_PUSH(&board->jobs, job);
    }
    pthread_mutex_unlock(&board->lock);
    pthread_attr_destroy(&attributes);
    return !failure || silt_fail(err, SILT_LIMIT, NO_SPAN, "cannot start a thread for the job: %s", strerror(failure));
}
