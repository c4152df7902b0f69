/* What is done for the reader of a view that a job fills. */
#include "base/clock.h"
#include "catalog/materialized.h"
#include "plan/bind/survey.h"
#include "session/job/launch.h"
#include "session/job/parts.h"

/* Each view comes after those that it reads. */
typedef struct {
    silt_session *session;
    const ast_statement *statement; /* NULL for all views. */
    silt_arena arena;
    catalog_relations views;
    job_entries records; /* Theirs. */
} view_list;

static const stored_table *table_read_for(const catalog_relation *relation) {
    return relation->upkeep ? materialized_target(relation) : NULL;
}

static job_table_ids tables_named(view_list *self) {
    statement_run run = {self->session, self->statement, .arena = &self->arena};
    plan_settings settings = statement_planning(&run);
    silt_binder binder = binder_new(self->session->catalog, &settings, &self->arena);
    binder.statement = self->statement;
    catalog_relations named = bind_survey(&binder)->materialized;
    job_table_ids tables = {0};
    for (size_t i = 0; i < named.count; i++)
        ARENA_PUSH(&self->arena, &tables, table_read_for(named.items[i])->id);
    return tables;
}

static bool list_views(void *context, silt_error *err) {
    view_list *self = context;
    job_table_ids wanted = self->statement ? tables_named(self) : (job_table_ids){0};
    if (self->statement && !wanted.count)
        return true;
    catalog_relations all = catalog_materialized(self->session->catalog, &self->arena);
    for (size_t v = all.count; v-- > 0;) {
        const materialization *upkeep = all.items[v]->upkeep;
        bool is_wanted = job_table_ids_have(wanted, materialized_target(all.items[v])->id);
        for (size_t i = 0; is_wanted && i < upkeep->input_count; i++)
            ARENA_PUSH(&self->arena, &wanted, upkeep->inputs[i]);
    }
    job_entries records = {0};
    for (size_t v = 0; v < all.count; v++) {
        store_table_id table = materialized_target(all.items[v])->id;
        if (!all.items[v]->upkeep->is_job || (self->statement && !job_table_ids_have(wanted, table)))
            continue;
        TRY(records.count || job_entries_read(self->session->transaction.txn, &self->arena, &records, err));
        const job_entry *record = job_entries_of_view(records, table);
        if (!record)
            continue;
        ARENA_PUSH(&self->arena, &self->views, all.items[v]);
        ARENA_PUSH(&self->arena, &self->records, *record);
    }
    return true;
}

static void view_list_free(view_list *self) {
    arena_free(&self->arena);
}

/* The statement meets any fault again. */
static void fill_list(view_list *self) {
    silt_error ignored;
    if (self->session->transaction.is_aborted || !transaction_run(self->session, list_views, self, &ignored))
        self->views.count = 0;
}

static bool only_follows(const job_entry *record) {
    return record->state == JOB_UNFINISHED && record->reads.count && !record->is_unbounded;
}

static live_job *start_follower(silt_session *session, const job_entry *record) {
    live_job *job = NULL;
    silt_error err;
    if (!launch_job(session, record->id, LAUNCH_UNATTENDED, &job, &err))
        report_notice(session->reporter, "%s", err.message);
    return job;
}

void job_start_followers(silt_session *session) {
    SCOPED(view_list_free) view_list list = {session};
    fill_list(&list);
    for (size_t i = 0; i < list.views.count; i++) {
        live_job *job = only_follows(&list.records.items[i]) ? start_follower(session, &list.records.items[i]) : NULL;
        board_release(&job);
    }
}

void job_catch_up_all(silt_session *session) {
    job_board *board = board_of(session);
    if (!board->has_views || session->transaction.is_explicit)
        return;
    SCOPED(view_list_free) view_list list = {session};
    fill_list(&list);
    for (size_t i = 0; i < list.views.count; i++) {
        SCOPED(board_release) live_job *job = board_find(board, list.records.items[i].id);
        if (job && job->followed.count && !job->is_endless)
            launch_catch_up(session, job, false);
    }
}

static bool is_overdue(job_board *board, const catalog_relation *view, const job_entry *record) {
    if (!view->upkeep->freshness_us || record->is_unbounded)
        return false;
    if (record->state == JOB_FINISHED || (only_follows(record) && record->reached))
        return clock_wall_us() - record->started_us > view->upkeep->freshness_us;
    /* So is one whose last refresh was cut short. A follower starts by itself. */
    SCOPED(board_release) live_job *job = board_find(board, record->id);
    return !job && record->state == JOB_UNFINISHED && !only_follows(record);
}

typedef struct {
    silt_session *session;
    uint64_t id;
    silt_arena *arena;
    job_entry record;
} record_reading;

static bool read_record(void *context, silt_error *err) {
    record_reading *self = context;
    return job_entry_read(self->session->transaction.txn, self->id, self->arena, &self->record, err);
}

static bool start_afresh(void *context, silt_error *err) {
    record_reading *self = context;
    TRY(read_record(self, err));
    return !self->record.id || job_start_afresh(self->session, &self->record, err);
}

static void say_if_stale(record_reading *reading, const catalog_relation *view) {
    silt_error ignored;
    if (!transaction_run(reading->session, read_record, reading, &ignored) || !reading->record.id)
        return;
    const char *problem = NULL;
    const char *state = job_state_text(board_of(reading->session), &reading->record, reading->arena, &problem);
    if (strcmp(state, "running") == 0 || strcmp(state, "finished") == 0)
        return;
    const char *phrase = strcmp(state, "failed") == 0        ? "has failed and stopped"
                         : strcmp(state, "stopped") == 0     ? "has been stopped"
                         : strcmp(state, "interrupted") == 0 ? "has stopped, and is not running in this process"
                                                             : arena_printf(reading->arena, "is %s", state);
    bool goes_on = reading->record.state == JOB_UNFINISHED && strcmp(state, "interrupted") != 0;
    const char *remedy = arena_printf(reading->arena, " RESUME JOB \"%s\" lets it go on.", reading->record.name);
    report_notice(reading->session->reporter, "materialized view \"%s\" may be out of date, as its job %s%s%s.%s",
                  view->name, phrase, problem ? ": " : "", problem ? problem : "", goes_on ? "" : remedy);
}

static void ready_view(statement_run *run, const catalog_relation *view, const job_entry *record, silt_arena *arena) {
    silt_session *session = run->session;
    record_reading reading = {session, record->id, arena};
    if (record->state == JOB_FINISHED && !view->upkeep->freshness_us)
        return;
    if (!session->transaction.is_explicit) {
        silt_error err;
        job_schedule_refresh(session, record->id, view);
        if (is_overdue(board_of(session), view, record) && transaction_run(session, start_afresh, &reading, &err))
            (void)!job_start_pending(run, &err); /* Its record now has the problem. */
        SCOPED(board_release)
        live_job *job =
            only_follows(record) ? start_follower(session, record) : board_find(board_of(session), record->id);
        if (job && job->followed.count && !job->is_endless)
            launch_catch_up(session, job, true);
    }
    say_if_stale(&reading, view);
}

static bool reads_rows(const ast_statement *statement) {
    switch (statement->kind) {
    case AST_CREATE_VIEW:
    case AST_CREATE_METRIC:
    case AST_ALTER:
        return false;
    default:
        return statement->query || statement->from || statement->where || statement->assignments.count ||
               statement->kind == AST_STATEMENT_SET;
    }
}

void job_ready_views(statement_run *run) {
    if (!reads_rows(run->statement))
        return;
    SCOPED(view_list_free) view_list list = {run->session, run->statement};
    fill_list(&list);
    for (size_t i = 0; i < list.views.count; i++)
        ready_view(run, list.views.items[i], &list.records.items[i], &list.arena);
}
