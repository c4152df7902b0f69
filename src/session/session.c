/* Opening a session, and running scripts in it. */
#include "session/session.h"

#include "base/cpu.h"
#include "connector/push/stream.h"
#include "session/job/hooks.h"
#include "session/prepared.h"

static_assert((int)SILT_MAX_THREADS == JOB_MAX_THREADS && (int)SILT_MAX_BATCH_SIZE == JOB_MAX_BATCH_ROWS &&
                  (int)SILT_MAX_SCRIPT_BYTES == SQL_MAX_TEXT_BYTES,
              "silt.h repeats these limits");

const char *silt_version(void) {
    return SILT_VERSION;
}

static void deliver_notice(void *context, const char *message) {
    const silt_callbacks *callbacks = context;
    if (callbacks->on_notice)
        callbacks->on_notice(callbacks->context, message);
}

silt_status session_fail(silt_session *session) {
    const silt_error *err = &session->error;
    arena_reset(&session->problem_arena);
    session->problem = (silt_problem){err->sqlstate, err->message, err->hint[0] ? err->hint : NULL};
    scripts_locate(&session->scripts, err->at, &session->problem_arena, &session->problem);
    return SILT_FAILED;
}

static uint32_t keep_definition(void *scripts, const char *name, const char *text, size_t length) {
    return scripts_keep(scripts, name, text, length);
}

static void stop_database_jobs(void *context) {
    silt_session *session = context;
    if (session->database)
        job_stop_watched(session);
}

static silt_session *new_session(const silt_config *config) {
    silt_session *session = memory_new(sizeof *session);
    session->config = *config;
    session->config.threads = MIN(MAX(config->threads, 0), SILT_MAX_THREADS);
    session->config.batch_size = MIN(MAX(config->batch_size, 0), SILT_MAX_BATCH_SIZE);
    session->reporter = reporter_new(deliver_notice, &session->config.callbacks);
    session->catalog = catalog_new(keep_definition, &session->scripts);
    session->user = "admin";
    settings_init(&session->settings);
    session->core_count = cpu_count();
    session->default_memory_limit = budget_default_limit();
    jobs_init(&session->jobs);
    session->jobs.on_stop = stop_database_jobs;
    session->jobs.context = session;
    session->client = job_client_new();
    job_define_tables(session);
    cursors_init(&session->cursors);
    session->pushes = push_hub_new();
    return session;
}

silt_session *silt_open(const silt_config *config) {
    silt_session *session = new_session(config);
    if (database_open(config->data_folder, &session->database, &session->error))
        job_client_join(session);
    else
        session_fail(session);
    return session;
}

bool silt_is_open(const silt_session *session) {
    return session->database != NULL;
}

silt_session *session_open_internal(const silt_session *session, const silt_config *config) {
    silt_session *joined = new_session(config);
    joined->error = session->error;
    if (session->database)
        joined->database = database_join(session->database);
    else
        session_fail(joined);
    return joined;
}

silt_session *silt_connect(const silt_session *session, const silt_config *config) {
    silt_session *joined = session_open_internal(session, config);
    if (joined->database)
        job_client_join(joined);
    return joined;
}

void silt_close(silt_session *session) {
    if (!session)
        return;
    while (session->statements.count)
        prepared_detach(session->statements.items[session->statements.count - 1]);
    free(session->statements.items);
    cursors_free(&session->cursors);
    transaction_abandon(session);
    if (session->database)
        job_client_leave(session);
    push_hub_free(session->pushes);
    session_release(session);
}

void session_release(silt_session *session) {
    if (!job_client_release(session))
        return;
    job_client_free(session->client);
    jobs_free(&session->jobs);
    transaction_free(session);
    catalog_free(session->catalog);
    if (session->database)
        database_leave(session->database);
    reporter_free(session->reporter);
    settings_free(&session->settings);
    scripts_free(&session->scripts);
    arena_free(&session->problem_arena);
    free(session);
}

static bool is_canceled(const silt_error *err) {
    return strcmp(err->sqlstate, SILT_CANCELED) == 0;
}

/* A script that was cut short has not ended, so running it again must not repeat its finished inserts. */
static silt_status await_jobs(silt_session *session, bool ends_script) {
    bool was_stopped = false;
    if (session->database)
        job_await_watched(session);
    if (!jobs_settle(&session->jobs, &was_stopped, &session->error) && !is_canceled(&session->error))
        return session_fail(session);
    if (was_stopped || !session->database)
        return was_stopped ? SILT_STOPPED : SILT_DONE;
    job_catch_up_all(session);
    if (!jobs_settle(&session->jobs, &was_stopped, &session->error) ||
        (ends_script && !job_script_end(session, &session->error)))
        return session_fail(session);
    return SILT_DONE;
}

silt_status silt_wait(silt_session *session) {
    return await_jobs(session, true);
}

silt_status session_end_early(silt_session *session, silt_status status) {
    jobs_stop(&session->jobs);
    session->error.sqlstate[0] = '\0';
    if (await_jobs(session, false) == SILT_FAILED)
        return SILT_FAILED;
    return is_canceled(&session->error) ? SILT_STOPPED : status;
}

silt_status session_statement_failed(const statement_run *run) {
    if (!is_canceled(&run->session->error))
        return session_fail(run->session);
    return session_end_early(run->session, run->is_cut_short ? SILT_CUT_SHORT : SILT_STOPPED);
}

bool session_has_company(silt_session *session) {
    return job_others_may_commit(session);
}

bool session_enter(silt_session *session) {
    if (session->cursors.borrower)
        cursor_return_transaction(session->cursors.borrower);
    return session->database != NULL;
}

static silt_status run_statements(silt_session *session, sql_script *sql, const char *folder) {
    for (;;) {
        SCOPED(arena_free) silt_arena arena = {0};
        ast_statement *statement = NULL;
        bool is_parsed = sql_parse_next(sql, &arena, &statement, &session->error);
        if (jobs_are_stopping(&session->jobs))
            return session_end_early(session, is_parsed && !statement ? SILT_STOPPED : SILT_CUT_SHORT);
        if (!is_parsed) {
            session->transaction.is_aborted = session->transaction.is_explicit;
            return session_fail(session);
        }
        if (!statement)
            return SILT_DONE;
        if (statement->kind != AST_SET && statement->kind != AST_RESET)
            settings_report_skipped(&session->settings, session->reporter);
        statement_run run = {session, statement, folder, &arena, .output = &session->config};
        if (!statement_execute(&run, &session->error))
            return session_statement_failed(&run);
    }
}

silt_status silt_run(silt_session *session, const silt_script *script) {
    sql_script sql;
    if (!session_enter(session) || !scripts_add(&session->scripts, script, &sql, &session->error))
        return session_fail(session);
    job_script_begin(session);
    silt_status status = run_statements(session, &sql, script->folder);
    if (status == SILT_DONE && !job_script_end(session, &session->error))
        status = session_fail(session);
    settings_report_skipped(&session->settings, session->reporter);
    return status;
}

void silt_interrupt(silt_session *session) {
    jobs_stop(&session->jobs);
    cursors_stop(&session->cursors);
    push_hub_interrupt(session->pushes);
}

const silt_problem *silt_last_problem(const silt_session *session) {
    return &session->problem;
}

silt_progress silt_get_progress(silt_session *session) {
    silt_progress total = jobs_progress(&session->jobs);
    if (session->database)
        job_add_progress(session, &total);
    return total;
}
