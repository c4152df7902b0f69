#include "session/job/launch.h"

#include "base/deadline.h"
#include "base/hash.h"
#include "connector/push/push.h"
#include "plan/views.h"
#include "session/job/reruns.h"
#include "session/job/runner.h"
#include "table/sink.h"
#include "table/source.h"

#define CATCH_UP_POLL_US US_PER_MS

static bool is_about_times(const char *name) {
    return strcmp(name, "silt.as_of") == 0 || strcmp(name, "silt.as_recorded") == 0 ||
           strcmp(name, "silt.commit_time") == 0;
}

void launch_take_settings(const silt_session *session, job_entry *record, silt_arena *arena) {
    record->schema = session->schema;
    record->settings = (job_texts){0};
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const char *name = settings_name(i);
        if ((session->settings.written[i] && !is_about_times(name)) || strcmp(name, "table.local-time-zone") == 0)
            ARENA_PUSH(arena, &record->settings,
                       arena_printf(arena, "%s=%s", name, settings_text(&session->settings, i)));
    }
}

bool launch_load_settings(const job_entry *record, session_settings *settings, silt_arena *arena, silt_error *err) {
    for (size_t i = 0; i < record->settings.count; i++) {
        const char *text = record->settings.items[i];
        size_t length = strcspn(text, "=");
        silt_property property = {arena_strndup(arena, text, length), text + length + (text[length] != '\0')};
        TRY(settings_set(settings, &property, err));
    }
    return true;
}

const catalog_relation *launch_find_view(const silt_catalog *catalog, store_table_id table, silt_arena *arena) {
    catalog_relations views = catalog_materialized(catalog, arena);
    for (size_t i = 0; i < views.count; i++) {
        if (views.items[i]->upkeep->is_job && materialized_target(views.items[i])->id == table)
            return views.items[i];
    }
    return NULL;
}

uint64_t launch_view_basis(const catalog_relation *view) {
    const char *sql = view->query && view->query->sql ? view->query->sql : "";
    return hash_word(hash_bytes(sql, strlen(sql)), materialized_target(view)->id);
}

static live_job *new_job(silt_session *session, const job_entry *record) {
    live_job *job = memory_new(sizeof *job);
    job->database = session->database;
    job->id = record->id;
    job->token = record->token;
    job->view = record->view;
    job->reached = record->checkpoint.length ? record->reached : 0;
    job->is_endless = record->is_unbounded;
    job->is_resumable = !kv_is_temporary(store_kv(session->database->store));
    job->holders = 1;
    job->planner = session;
    session->client->holders++;
    return job;
}

/* With the job's own settings in force. */
static void take_plan(live_job *job, const statement_run *run, const job_entry *record, const silt_plan *plan) {
    silt_arena *arena = &job->arena;
    const setting_values *values = &run->session->settings.values;
    job->name = arena_strdup(arena, record->name);
    job->user = arena_strdup(arena, run->session->user);
    job->options = statement_job_options(run);
    job->options.txn = NULL;
    job->options.reporter = NULL;
    job->interval_us = values->commit_interval_us;
    job->patience_us = values->held_back_us;
    job->dataflow = plan->dataflow;
    job->reads_store = plan->reads_store;
    job->writes_stored = true;
    for (int i = 0; i < plan->dataflow.node_count; i++) {
        const dataflow_node *node = plan->dataflow.nodes[i];
        const dataflow_scan *scan = node->scan;
        job->writes_stored &= job->view || !node->sink_connector || node->sink_connector == &table_sink_connector;
        job->is_pushed |= scan && scan->connector == &push_connector;
        const stored_read *read = scan && scan->connector == &stored_source_connector ? (void *)scan->table : NULL;
        if (read && read->mode == READ_FOLLOWED)
            ARENA_PUSH(arena, &job->followed, read->stored->id);
    }
}

static bool plan_view(live_job *job, statement_run *run, const job_entry *record, silt_error *err) {
    silt_catalog *catalog = run->session->catalog;
    const catalog_relation *view = launch_find_view(catalog, record->view, run->arena);
    if (!view)
        return silt_fail(err, SILT_UNDEFINED_TABLE, NO_SPAN, "its view no longer exists");
    if (record->basis != launch_view_basis(view)) {
        error_set(err, SILT_NEEDS_REBUILD, NO_SPAN,
                  "the view's new query cannot go on from the rows of its old one, and its sources never end");
        return silt_hint(err, "REBUILD JOB \"%s\" reads its sources again.", record->name);
    }
    plan_settings *settings = ARENA_NEW(run->arena, plan_settings);
    *settings = statement_planning(run);
    settings->is_batch = false;
    settings->stored_mode = STORED_FOLLOWED;
    settings->now_us = arena_copy(run->arena, settings->now_us, sizeof(int64_t));
    view_plan planned;
    TRY(planner_view(catalog, settings, view, run->arena, &planned, err));
    take_plan(job, run, record, &planned.plan);
    job->replaces = planned.replaces;
    job->options.fails_on_late = view->upkeep->settings.fails_on_late;
    if (view->upkeep->freshness_us)
        job->interval_us = MIN(job->interval_us, view->upkeep->freshness_us);
    return true;
}

static bool plan_insert(live_job *job, statement_run *run, const job_entry *record, silt_error *err) {
    silt_catalog *catalog = run->session->catalog;
    const char *title = arena_printf(run->arena, "job %s", record->name);
    TRY(catalog_keep_text(catalog, title, record->sql, &run->statement, err));
    if (run->statement->kind == AST_CREATE_TABLE) {
        const ast_statement *create = run->statement;
        ast_statement insert = {AST_INSERT, create->at, create->text, .name = create->name, .query = create->query};
        run->statement = arena_copy(run->arena, &insert, sizeof insert);
    }
    plan_settings *settings = ARENA_NEW(run->arena, plan_settings);
    *settings = statement_planning_in_mode(run, run->statement);
    silt_plan plan;
    if (!planner_plan(catalog, settings, run->statement, run->arena, &plan, err)) {
        bool is_missing = strcmp(err->sqlstate, SILT_UNDEFINED_TABLE) == 0;
        return is_missing && silt_hint(err, "If that table was temporary, run the job's script again.");
    }
    take_plan(job, run, record, &plan);
    silt_error ignored; /* The job meets it when it opens its sources, and records it. */
    (void)!rerun_take_fingerprint(record, &plan.dataflow, &job->fingerprint, &ignored);
    return true;
}

/* The session's catalog serves, under the job's settings. */
static bool plan_job(live_job *job, silt_session *session, const job_entry *record, silt_error *err) {
    session_settings own = session->settings;
    const char *own_schema = session->schema;
    settings_init(&session->settings);
    session->schema = record->schema ? arena_strdup(&job->arena, record->schema) : NULL;
    statement_run run = {session, .folder = record->folder, .arena = &job->arena, .output = &session->config};
    bool is_planned = launch_load_settings(record, &session->settings, &job->arena, err) &&
                      (record->view ? plan_view : plan_insert)(job, &run, record, err);
    settings_free(&session->settings);
    session->settings = own;
    session->schema = own_schema;
    return is_planned || silt_prefix(err, "job \"%s\": ", record->name);
}

typedef struct {
    silt_session *session;
    uint64_t id;
    live_job *job;
} launch;

static bool plan_if_unfinished(void *context, silt_error *err) {
    launch *self = context;
    SCOPED(arena_free) silt_arena arena = {0};
    job_entry record;
    TRY(job_entry_read(self->session->transaction.txn, self->id, &arena, &record, err));
    if (!record.id || record.state != JOB_UNFINISHED)
        return true;
    self->job = new_job(self->session, &record);
    if (!record.view && record.rows_read && !record.checkpoint.length) {
        error_set(err, SILT_NEEDS_REBUILD, NO_SPAN, "job \"%s\" cannot go on where it was without a data folder",
                  record.name);
        return silt_hint(err, "REBUILD JOB \"%s\" writes all its rows again.", record.name);
    }
    return plan_job(self->job, self->session, &record, err);
}

static bool start(silt_session *session, live_job *job, launch_manner manner, silt_error *err) {
    job->watcher = session;
    job->fails_watcher = manner == LAUNCH_OWNED && !session->client->is_scheduled;
    job->awaiter_count = manner == LAUNCH_OWNED;
    launch_share_commit_time(session);
    return runner_start(job, err);
}

static void adopt(silt_session *session, live_job *job) {
    board_set_watcher(job, session, !session->client->is_scheduled);
    pthread_mutex_lock(&board_of(session)->lock);
    job->awaiter_count++;
    pthread_mutex_unlock(&board_of(session)->lock);
}

bool launch_job(silt_session *session, uint64_t id, launch_manner manner, live_job **out, silt_error *err) {
    job_board *board = board_of(session);
    board_reap(board);
    pthread_mutex_lock(&board->launching);
    launch self = {session, id, board_find(board, id)};
    bool is_running = self.job != NULL;
    bool is_done = is_running || (transaction_run(session, plan_if_unfinished, &self, err) &&
                                  (!self.job || start(session, self.job, manner, err)));
    pthread_mutex_unlock(&board->launching);
    if (is_running && manner == LAUNCH_OWNED)
        adopt(session, self.job);
    if (!is_done)
        board_release(&self.job);
    *out = self.job;
    return is_done;
}

bool launch_planned(statement_run *run, const job_entry *record, const silt_plan *plan, live_job **out,
                    silt_error *err) {
    silt_session *session = run->session;
    job_board *board = board_of(session);
    board_reap(board);
    pthread_mutex_lock(&board->launching);
    *out = board_find(board, record->id);
    bool is_running = *out != NULL;
    bool is_done = true;
    if (!is_running) {
        *out = new_job(session, record);
        (*out)->arena = *run->arena;
        *run->arena = (silt_arena){0};
        scripts_keep_last(&session->scripts);
        take_plan(*out, run, record, plan);
        (*out)->fingerprint = record->fingerprint;
        is_done = start(session, *out, LAUNCH_OWNED, err);
    }
    pthread_mutex_unlock(&board->launching);
    if (is_running)
        adopt(session, *out);
    return is_done;
}

static int64_t last_change(silt_session *session, job_table_ids tables) {
    store_txn *txn = store_begin(session->database->store, &(store_txn_options){session->user});
    int64_t last = 1;
    for (size_t i = 0; i < tables.count; i++) {
        store_table_facts facts;
        if (store_describe(txn, tables.items[i], &facts))
            last = MAX(last, facts.last_change.txn);
    }
    store_end(&txn);
    return last;
}

/* With the lock held. A followed source never ends, so the commit that has all its rows must be asked for. */
static void await_commit(job_board *board, const live_job *job, int64_t wanted) {
    bool may_ask = job->run && job->followed.count && !job->is_parked;
    if (may_ask && job_get_followed(job->run) >= wanted)
        job_request_commit(job->run);
    deadline_wait(&board->change, &board->lock, may_ask ? clock_steady_us() + CATCH_UP_POLL_US : INT64_MAX);
}

void launch_catch_up(silt_session *session, live_job *job, bool is_interruptible) {
    job_board *board = board_of(session);
    int64_t wanted = last_change(session, job->followed);
    launch_share_commit_time(session);
    pthread_mutex_lock(&board->lock);
    while (job->reached < wanted && !job->has_ended && !job->is_parked && !job->is_retrying &&
           !(is_interruptible && jobs_are_stopping(&session->jobs)))
        await_commit(board, job, wanted);
    pthread_mutex_unlock(&board->lock);
    launch_share_commit_time(session);
}

static bool is_settled(const live_job *job, int64_t wanted) {
    if (job->has_ended || job->must_stop)
        return job->has_ended;
    if (job->is_endless)
        return job->has_opened || job->is_parked;
    return (job->followed.count && job->reached >= wanted) || (job->must_pause && job->is_parked);
}

bool launch_await(statement_run *run, live_job *job, silt_error *err) {
    silt_session *session = run->session;
    job_board *board = board_of(session);
    int64_t wanted = last_change(session, job->followed);
    pthread_mutex_lock(&board->lock);
    while (!is_settled(job, wanted)) {
        if (jobs_are_stopping(&session->jobs) && !job->must_stop)
            board_ask_to_stop(job, false);
        await_commit(board, job, wanted);
    }
    while (job->has_failed && !job->has_ended)
        pthread_cond_wait(&board->change, &board->lock);
    job->awaiter_count--;
    bool has_failed = job->has_failed;
    bool is_unfinished = !job->is_endless && job->reached < wanted;
    if (has_failed) {
        *err = job->error;
        err->at = job->planner == session ? err->at : NO_SPAN;
    }
    pthread_mutex_unlock(&board->lock);
    launch_share_commit_time(session);
    if (has_failed || !is_unfinished)
        return !has_failed;
    run->is_cut_short = jobs_are_stopping(&session->jobs);
    return silt_fail(err, run->is_cut_short ? SILT_CANCELED : "57000", NO_SPAN,
                     "job \"%s\" was stopped before it had finished", job->name);
}

bool launch_and_await(statement_run *run, uint64_t id, silt_error *err) {
    live_job *job = NULL;
    bool is_done = launch_job(run->session, id, LAUNCH_OWNED, &job, err) && (!job || launch_await(run, job, err));
    board_release(&job);
    board_reap(board_of(run->session));
    return is_done;
}

void launch_share_commit_time(silt_session *session) {
    job_client *client = session->client;
    int64_t time_us = INT64_MIN;
    if (!settings_commit_time(&session->settings, &time_us) && client->import_us == INT64_MIN)
        return;
    pthread_mutex_lock(&board_of(session)->lock);
    for (; client->imported; client->imported--) {
        if (time_us == client->import_us || session->settings.imported_commits)
            settings_count_commit(&session->settings);
    }
    settings_commit_time(&session->settings, &time_us);
    client->import_us = time_us;
    pthread_mutex_unlock(&board_of(session)->lock);
}
