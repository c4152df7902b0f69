/* What goes before and after every statement, and what a change of definitions does to jobs. */
#include "catalog/materialized.h"
#include "session/job/launch.h"
#include "session/job/parts.h"

void job_before_statement(statement_run *run) {
    silt_session *session = run->session;
    session->client->has_said_bounded = false;
    if (!session->database->jobs->has_views)
        return;
    if (run->statement->kind == AST_BEGIN && !session->transaction.is_explicit) {
        job_start_followers(session);
        job_catch_up_all(session);
    } else if (run->statement->kind == AST_ALTER && run->statement->name.count && !session->transaction.is_explicit) {
        job_park_for_alter(run);
    } else {
        job_ready_views(run);
    }
}

typedef struct {
    silt_session *session;
    uint64_t id;
    bool is_reset;
} fresh_start;

static bool reset_if_never_whole(void *context, silt_error *err) {
    fresh_start *self = context;
    SCOPED(arena_free) silt_arena arena = {0};
    job_entry record;
    TRY(job_entry_read(self->session->transaction.txn, self->id, &arena, &record, err));
    self->is_reset = record.view && !record.is_unbounded && !record.reached && record.checkpoint.length;
    return !self->is_reset || job_start_afresh(self->session, &record, err);
}

typedef struct {
    silt_session *session;
    uint64_t id;
    bool is_dropped;
} outcome;

static bool read_outcome(void *context, silt_error *err) {
    outcome *self = context;
    silt_session *session = self->session;
    SCOPED(arena_free) silt_arena arena = {0};
    job_entry record;
    TRY(job_entry_read(session->transaction.txn, self->id, &arena, &record, err));
    self->is_dropped = !record.id;
    if (record.view)
        job_schedule_refresh(session, record.id, launch_find_view(session->catalog, record.view, &arena));
    return true;
}

/* What a rollback could not have undone. */
static bool follow_outcome(silt_session *session, uint64_t id, silt_error *err) {
    outcome found = {session, id};
    TRY(transaction_run(session, read_outcome, &found, err));
    if (found.is_dropped)
        board_halt(board_of(session), id, true);
    return true;
}

/* A view that cannot go on, as when its file was put right, loses nothing by reading bounded sources again. */
static bool start(statement_run *run, uint64_t id, silt_error *err) {
    TRY(follow_outcome(run->session, id, err));
    if (launch_and_await(run, id, err))
        return true;
    fresh_start again = {run->session, id};
    silt_error ignored;
    return strcmp(err->sqlstate, SILT_NEEDS_REBUILD) == 0 &&
           transaction_run(run->session, reset_if_never_whole, &again, &ignored) && again.is_reset &&
           launch_and_await(run, id, err);
}

/* The first failure is the statement's. */
bool job_start_pending(statement_run *run, silt_error *err) {
    job_client *client = run->session->client;
    bool is_done = true;
    for (size_t i = 0; i < client->pending.count; i++) {
        silt_error later;
        if (start(run, client->pending.items[i], is_done ? err : &later))
            continue;
        if (!is_done)
            report_notice(run->session->reporter, "%s", later.message);
        is_done = false;
    }
    client->pending.count = 0;
    return is_done;
}

bool job_after_statement(statement_run *run, bool is_done, silt_error *err) {
    silt_session *session = run->session;
    job_unpark(session);
    if (session->transaction.is_explicit)
        return is_done;
    launch_share_commit_time(session);
    silt_error second;
    bool have_started = job_start_pending(run, is_done ? err : &second);
    if (!is_done && !have_started)
        report_notice(session->reporter, "%s", second.message);
    /* Imported history must not depend on how far a view lags when the time is next set. */
    if (session->client->import_us != INT64_MIN && session->settings.imported_commits && board_of(session)->has_views) {
        job_start_followers(session);
        job_catch_up_all(session);
    }
    return is_done && have_started;
}

static bool is_busy(job_board *board, uint64_t id, bool unless_parked) {
    SCOPED(board_release) live_job *job = board_find(board, id);
    pthread_mutex_lock(&board->lock);
    bool is_busy = job && !(unless_parked && job->is_parked);
    pthread_mutex_unlock(&board->lock);
    return is_busy;
}

/* A stored table that an INSERT uses, as it was before the statement. */
typedef struct {
    job_entry *record;
    const catalog_relation *table;
    bool is_written;
} table_use;

typedef VECTOR(table_use) table_uses;

static void note_uses(const statement_run *run, job_entry *record, bool is_written, table_uses *uses) {
    job_table_ids ids = is_written ? record->writes : record->reads;
    for (size_t i = 0; i < ids.count; i++) {
        const catalog_relation *table = catalog_find_stored(run->session->catalog, ids.items[i]);
        if (table)
            ARENA_PUSH(run->arena, uses, (table_use){record, table, is_written});
    }
}

static bool follow_table(statement_run *run, const table_use *use, silt_error *err) {
    silt_session *session = run->session;
    job_entry *record = use->record;
    const catalog_relation *now = catalog_find_stored(session->catalog, use->table->stored->id);
    if (!record->id || now == use->table || (now && !use->is_written))
        return true;
    if (is_busy(board_of(session), record->id, !now) && (now || !run->statement->is_cascade)) {
        error_set(err, "2BP01", run->statement->at, "job \"%s\" is %s table \"%s\"", record->name,
                  use->is_written ? "writing" : "reading", use->table->name);
        return silt_hint(err, "First STOP JOB \"%s\"%s.", record->name,
                         now ? ", and RESUME it afterwards" : ", or add CASCADE to drop the job too");
    }
    if (now)
        return true;
    if (record->state != JOB_FINISHED && record->state != JOB_STOPPED)
        report_notice(session->reporter, "job \"%s\" is dropped with table \"%s\"", record->name, use->table->name);
    TRY(job_drop(session, record, err));
    record->id = 0;
    return true;
}

static bool follow_view(statement_run *run, job_entry *record, silt_error *err) {
    silt_session *session = run->session;
    const catalog_relation *view = launch_find_view(session->catalog, record->view, run->arena);
    if (!view)
        return job_drop(session, record, err);
    const char *name = job_name_of_view(view, run->arena);
    if (strcmp(name, record->name) == 0)
        return true;
    record->name = name;
    job_schedule_refresh(session, record->id, view);
    return job_entry_write(session->transaction.txn, record, err);
}

/* As in Flink, a running job outlives its connector tables. The record of one that is not running goes with its sink.
 */
static bool is_sink_dropped(const statement_run *run, const job_entry *record) {
    const ast_statement *drop = run->statement;
    if (drop->kind != AST_DROP || drop->object != AST_OBJECT_TABLE || !record->sink || record->writes.count)
        return false;
    bool has_ended =
        record->state == JOB_STOPPED || (record->state == JOB_FINISHED && (!record->script || record->is_unbounded));
    return has_ended && name_equal_in_any_case(drop->name.items[drop->name.count - 1].text, record->sink);
}

bool job_guard_definitions(statement_run *run, bool (*body)(statement_run *run, silt_error *err), silt_error *err) {
    silt_session *session = run->session;
    job_entries records;
    TRY(job_entries_read(session->transaction.txn, run->arena, &records, err));
    if (!records.count)
        return body(run, err);
    if (run->statement->kind == AST_DROP)
        board_drop_ballast(board_of(session));
    table_uses uses = {0};
    for (size_t i = 0; i < records.count; i++) {
        if (records.items[i].view)
            continue;
        note_uses(run, &records.items[i], true, &uses);
        note_uses(run, &records.items[i], false, &uses);
    }
    TRY(body(run, err));
    for (size_t i = 0; i < uses.count; i++)
        TRY(follow_table(run, &uses.items[i], err));
    TRY(job_entries_read(session->transaction.txn, run->arena, &records, err));
    for (size_t i = 0; i < records.count; i++) {
        if (records.items[i].view)
            TRY(follow_view(run, &records.items[i], err));
        else if (is_sink_dropped(run, &records.items[i]))
            TRY(job_drop(session, &records.items[i], err));
    }
    return true;
}
