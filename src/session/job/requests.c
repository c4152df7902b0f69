#include "session/job/requests.h"

#include "catalog/job_tables.h"
#include "catalog/materialized.h"
#include "catalog/text.h"
#include "session/job/launch.h"
#include "session/job/parts.h"
#include "table/mapped/mapped.h"

const char *job_name_of_view(const catalog_relation *view, silt_arena *arena) {
    const char *schema = catalog_schema_name(view->schema);
    return strcmp(schema, CATALOG_DEFAULT_SCHEMA) == 0 ? view->name : arena_printf(arena, "%s.%s", schema, view->name);
}

const char *job_path_of_view(const catalog_relation *view, silt_arena *arena) {
    SCOPED(buffer_free) silt_buffer path = {0};
    definition_put_name(&path, catalog_schema_name(view->schema));
    buffer_put(&path, '.');
    definition_put_name(&path, view->name);
    return arena_strdup(arena, buffer_string(&path));
}

void job_start_later(silt_session *session, uint64_t id) {
    job_client *client = session->client;
    for (size_t i = 0; i < client->pending.count; i++) {
        if (client->pending.items[i] == id)
            return;
    }
    VECTOR_PUSH(&client->pending, id);
}

/* Starts it again afterwards, unless the transaction has seen to it that it is not to run. */
static bool halt_for_change(silt_session *session, uint64_t id, bool abandons, silt_error *err) {
    job_board *board = board_of(session);
    SCOPED(board_release) live_job *job = board_find(board, id);
    if (!job)
        return true;
    job_start_later(session, id);
    pthread_mutex_lock(&board->lock);
    board_ask_to_stop(job, abandons);
    pthread_mutex_unlock(&board->lock);
    /* Its last commit may be waiting for tables that the statement holds. */
    TRY(transaction_hold_nothing(session, err));
    board_halt(board, id, abandons);
    return true;
}

void job_schedule_refresh(silt_session *session, uint64_t id, const catalog_relation *view) {
    SCOPED(arena_free) silt_arena arena = {0};
    bool is_due = view && !view->upkeep->is_unbounded;
    const char *sql =
        is_due ? arena_printf(&arena, "REFRESH MATERIALIZED VIEW %s", job_path_of_view(view, &arena)) : "";
    job_schedule(session, arena_printf(&arena, "refresh %llu", (unsigned long long)id), sql,
                 is_due ? view->upkeep->freshness_us : 0);
}

typedef struct {
    store_txn *txn;
    const char *job;
} rejection_filter;

static bool delete_rejected(void *context, const silt_batch *rows, silt_arena *arena, silt_error *err) {
    (void)arena;
    const rejection_filter *filter = context;
    silt_value name = cell_of_text(filter->job);
    for (size_t row = 0; row < rows->row_count; row++) {
        silt_value cells[REJECTED_WIDTH] = {name, column_get(&rows->columns[REJECTED_AT], row)};
        if (text_equal(&rows->columns[REJECTED_JOB].texts[row], &name.text))
            TRY(rows_write(filter->txn, &rejected_rows_table, ROW_DELETE, cells, 1, err));
    }
    return true;
}

bool job_drop(silt_session *session, const job_entry *record, silt_error *err) {
    store_txn *txn = session->transaction.txn;
    /* Without a data folder, a rollback could not bring back its state. So it is halted only after the commit. */
    if (session->transaction.is_explicit && kv_is_temporary(store_kv(session->database->store)))
        job_start_later(session, record->id);
    else
        TRY(halt_for_change(session, record->id, true, err));
    job_schedule_refresh(session, record->id, NULL);
    TRY(rows_visit(txn, &rejected_rows_table, STORE_PRESENT, rejected_rows_table.layout.key, delete_rejected,
                   &(rejection_filter){txn, record->name}, err));
    return job_entry_delete(txn, record, err);
}

bool job_start_afresh(silt_session *session, job_entry *record, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    TRY(halt_for_change(session, record->id, true, err));
    job_entry_reset(session->transaction.txn, record);
    const catalog_relation *view = record->view ? launch_find_view(session->catalog, record->view, &arena) : NULL;
    if (view)
        record->basis = launch_view_basis(view);
    job_start_later(session, record->id);
    return job_entry_write(session->transaction.txn, record, err);
}

bool job_repeat(silt_session *session, job_entry *record, silt_error *err) {
    if (record->state == JOB_PAUSED)
        report_notice(session->reporter, "job \"%s\" is paused. RESUME JOB \"%s\" lets it go on.", record->name,
                      record->name);
    if (record->state == JOB_PAUSED || record->state == JOB_FINISHED)
        return true;
    job_start_later(session, record->id);
    if (record->state == JOB_UNFINISHED)
        return true;
    job_entry_revive(record);
    return job_entry_write(session->transaction.txn, record, err);
}

static void say_it_is_bounded(silt_session *session, const catalog_relation *view) {
    const materialization *upkeep = view->upkeep;
    if (upkeep->is_unbounded || upkeep->freshness_us)
        return;
    report_notice(session->reporter,
                  "materialized view \"%s\" %swill not change by itself when its bounded sources do. "
                  "REFRESH MATERIALIZED VIEW reads them again.",
                  view->name, upkeep->input_count ? "follows its stored inputs, but " : "");
}

static bool define(silt_session *session, const catalog_relation *view, job_entry *record, silt_arena *arena,
                   silt_error *err) {
    const materialization *upkeep = view->upkeep;
    bool may_go_on = record->rows_read && upkeep->is_unbounded;
    record->name = job_name_of_view(view, arena);
    record->view = materialized_target(view)->id;
    record->sql = definition_text(arena, view, SECRETS_MASKED);
    record->reads = (job_table_ids){(store_table_id *)upkeep->inputs, upkeep->input_count};
    record->is_unbounded = upkeep->is_unbounded;
    launch_take_settings(session, record, arena);
    board_of(session)->has_views = true;
    bool has_spoken = session->client->has_said_bounded;
    if (!has_spoken)
        say_it_is_bounded(session, view);
    session->client->has_said_bounded = true;
    if (!may_go_on)
        return job_start_afresh(session, record, err);
    if (!record->checkpoint.length && record->basis == launch_view_basis(view) && !has_spoken)
        report_notice(session->reporter, "materialized view \"%s\" starts anew, as its job has no saved state",
                      view->name);
    /* Its plan may differ though its text does not, as when a view that it reads is replaced. */
    TRY(halt_for_change(session, record->id, false, err));
    job_entry_revive(record);
    job_start_later(session, record->id);
    return job_entry_write(session->transaction.txn, record, err);
}

/* A new view takes the name of an INSERT that has ended. */
static bool claim_name(silt_session *session, job_entries records, const char *name, job_entry *out, silt_error *err) {
    const job_entry *other = job_entries_named(records, name);
    if (other && other->view) {
        *out = *other;
        return true;
    }
    if (other && other->state != JOB_FINISHED && other->state != JOB_STOPPED) {
        error_set(err, SILT_DUPLICATE_TABLE, NO_SPAN, "there is already a job \"%s\"", name);
        return silt_hint(err, "Give the view another name, or end that job with STOP JOB.");
    }
    *out = (job_entry){.id = store_new_table_id(session->transaction.txn)};
    return !other || job_drop(session, other, err);
}

static bool refresh(silt_session *session, job_entry *record, silt_error *err) {
    bool is_halted = record->state == JOB_PAUSED || record->state == JOB_STOPPED;
    if (is_halted && session->client->is_scheduled)
        return true;
    return record->is_unbounded ? job_repeat(session, record, err) : job_start_afresh(session, record, err);
}

static bool is_at_rest(silt_session *session, const job_entry *record) {
    SCOPED(board_release) live_job *job = board_find(board_of(session), record->id);
    return !job && record->is_unbounded && record->checkpoint.length;
}

bool job_request(silt_session *session, job_request_kind kind, const catalog_relation *view, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    job_entries records;
    TRY(job_entries_read(session->transaction.txn, &arena, &records, err));
    job_entry *record = job_entries_of_view(records, materialized_target(view)->id);
    if (kind == JOB_DROP)
        return !record || job_drop(session, record, err);
    job_entry fresh;
    if (!record) {
        TRY(claim_name(session, records, job_name_of_view(view, &arena), &fresh, err));
        record = &fresh;
        kind = JOB_DEFINE;
    }
    if (kind == JOB_FOLLOW && view->upkeep->is_unbounded && is_at_rest(session, record)) {
        record->reads = (job_table_ids){(store_table_id *)view->upkeep->inputs, view->upkeep->input_count};
        return job_entry_write(session->transaction.txn, record, err);
    }
    if (kind == JOB_DEFINE || kind == JOB_FOLLOW)
        return define(session, view, record, &arena, err);
    if (view->created.txn)
        job_schedule_refresh(session, record->id, view);
    if (kind == JOB_REPEAT)
        return job_repeat(session, record, err);
    return kind == JOB_REFRESH ? refresh(session, record, err) : job_start_afresh(session, record, err);
}

bool job_find_users(silt_session *session, const catalog_relation *relation, silt_arena *arena, job_users *out,
                    silt_error *err) {
    *out = (job_users){0};
    const stored_table *table = relation->stored ? relation->stored : materialized_target(relation);
    job_entries records = {0};
    TRY(!table || job_entries_read(session->transaction.txn, arena, &records, err));
    for (size_t i = 0; table && i < records.count; i++) {
        const job_entry *record = &records.items[i];
        bool reads = job_table_ids_have(record->reads, table->id) ||
                     (relation->mapping && job_table_ids_have(record->reads, relation->mapping->versions.id));
        bool has_ended = !record->view && !record->checkpoint.length && record->state != JOB_UNFINISHED;
        if (has_ended || !(reads || job_table_ids_have(record->writes, table->id)))
            continue;
        const catalog_relation *view = record->view ? launch_find_view(session->catalog, record->view, arena) : NULL;
        bool goes_on = record->view || record->state != JOB_STOPPED;
        ARENA_PUSH(arena, out, (job_user){record->name, view, reads, record->is_unbounded && goes_on});
    }
    return true;
}

bool job_forget_state(silt_session *session, const char *name, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    job_entries records;
    TRY(job_entries_read(session->transaction.txn, &arena, &records, err));
    job_entry *record = job_entries_named(records, name);
    if (!record || record->view)
        return !record || job_start_afresh(session, record, err);
    /* Starting again would write its rows a second time. */
    report_notice(session->reporter, "job \"%s\" is dropped, as its state may hold erased rows", name);
    return job_drop(session, record, err);
}

bool job_forget_own_state(silt_session *session, const catalog_relation *view, silt_error *err) {
    SCOPED(arena_free) silt_arena arena = {0};
    store_txn *txn = session->transaction.txn;
    job_entries records;
    TRY(job_entries_read(txn, &arena, &records, err));
    job_entry *record = job_entries_of_view(records, materialized_target(view)->id);
    if (!record || !record->checkpoint.length)
        return true;
    const job_state state = record->state;
    if (state != JOB_STOPPED && state != JOB_FINISHED) {
        error_set(err, SILT_NEEDS_REBUILD, NO_SPAN,
                  "ERASE cannot take rows out of the state of the job of materialized view \"%s\"", view->name);
        return silt_hint(err,
                         "Run STOP JOB \"%s\" first. ERASE then deletes its state, and RESUME JOB reads its "
                         "sources again.",
                         record->name);
    }
    const job_entry before = *record;
    job_entry_reset(txn, record);
    record->state = state;
    if (state == JOB_FINISHED)
        record->reached = before.reached;
    return job_entry_write(txn, record, err);
}

bool job_is_scheduled(const silt_session *session) {
    return session->client->is_scheduled;
}
