#include "session/history.h"

#include "base/clock.h"
#include "column/calendar.h"
#include "column/print.h"
#include "plan/bind/history.h"
#include "session/capture.h"

#include <inttypes.h>

/* Deleting history conflicts with a table's open writers, so it waits until a share of the retention is overdue. */
enum { OVERDUE_SHARE = 16, EXPIRY_INTERVAL_US = 60 * 1000 * 1000 };

static bool count_ended(store_txn *txn, store_table_id table, int64_t before_us, uint64_t *out, silt_error *err) {
    store_query query = {.table = table, .sight = STORE_SEES_OWN, .window = STORE_ALL_VERSIONS};
    query.window.end_us.most = before_us - 1;
    SCOPED(arena_free) silt_arena arena = {0};
    store_scan *scan = NULL;
    TRY(store_scan_open(txn, &query, false, &arena, &scan, err));
    *out = 0;
    for (size_t i = 0; i < store_piece_count(scan); i++) {
        SCOPED(arena_free) silt_arena piece_arena = {0};
        store_piece *piece = NULL;
        size_t count = 0;
        TRY(store_piece_open(scan, i, &piece_arena, &piece, &count, err));
        *out += count;
    }
    return true;
}

static bool delete_ended(silt_session *session, const catalog_relation *relation, int64_t before_us, const char *action,
                         silt_error *err) {
    store_txn *txn = session->transaction.txn;
    before_us = MIN(before_us, STORE_OPEN_END_US);
    uint64_t count = 0;
    TRY(count_ended(txn, relation->stored->id, before_us, &count, err));
    TRY(store_delete_history(txn, relation->stored->id, before_us, err));
    SCOPED(buffer_free) silt_buffer detail = {0};
    buffer_printf(&detail, "%" PRIu64 " version%s", count, count == 1 ? "" : "s");
    if (before_us < STORE_OPEN_END_US) {
        char time[PRINT_MAX_SCALAR];
        int length = (int)(print_timestamp(time, (timestamp_parts){before_us}, 6) - time);
        buffer_printf(&detail, " that ended before %.*s UTC", length, time);
    }
    catalog_audit(session->catalog, action, relation, buffer_string(&detail));
    return true;
}

bool statement_delete_history(const statement_run *run, silt_error *err) {
    plan_settings settings = statement_planning(run);
    silt_binder binder = binder_new(run->session->catalog, &settings, run->arena);
    const catalog_relation *relation = NULL;
    int64_t before_us = 0;
    TRY(bind_delete_history(&binder, run->statement, &relation, &before_us, err));
    if (relation->mapping)
        return mapped_history_delete(run->session, relation, before_us, err);
    return delete_ended(run->session, relation, before_us, "DELETE HISTORY", err);
}

/* Does nothing unless a version has been expired for `overdue_us`. */
static bool expire_table(silt_session *session, const catalog_relation *relation, int64_t overdue_us, silt_error *err) {
    const stored_table *table = relation->stored;
    if (!table->retention_us)
        return true;
    int64_t before_us = clock_wall_us() - table->retention_us;
    uint64_t count = 0;
    TRY(count_ended(session->transaction.txn, table->id, before_us - overdue_us, &count, err));
    return !count || delete_ended(session, relation, before_us, "EXPIRE HISTORY", err);
}

static bool expire_overdue(void *context, silt_error *err) {
    silt_session *session = context;
    SCOPED(arena_free) silt_arena arena = {0};
    bound_tables tables = bind_all_stored(session->catalog, &arena);
    for (size_t i = 0; i < tables.count; i++)
        TRY(expire_table(session, tables.items[i], tables.items[i]->stored->retention_us / OVERDUE_SHARE, err));
    return true;
}

void history_expire(silt_session *session) {
    int64_t now_us = clock_steady_us();
    int64_t imported_us;
    if (now_us < session->transaction.next_expiry_us || settings_commit_time(&session->settings, &imported_us))
        return;
    session->transaction.next_expiry_us = now_us + EXPIRY_INTERVAL_US;
    silt_error err;
    if (!transaction_run(session, expire_overdue, session, &err))
        report_notice(session->reporter, "expired history could not be deleted: %s", err.message);
}

typedef struct {
    const statement_run *run;
    VECTOR(store_table_id) ids;
} compaction;

static bool prepare_compaction(void *context, silt_error *err) {
    compaction *self = context;
    const statement_run *run = self->run;
    silt_session *session = run->session;
    bound_tables tables =
        run->statement->tables.count ? (bound_tables){0} : bind_all_stored(session->catalog, run->arena);
    for (size_t i = 0; i < run->statement->tables.count; i++) {
        const catalog_relation *relation = NULL;
        TRY(bind_find_stored(session->catalog, session->schema, run->statement->tables.items[i], &relation, err));
        ARENA_PUSH(run->arena, &tables, relation);
    }
    self->ids.count = 0;
    for (size_t i = 0; i < tables.count; i++) {
        const stored_table *table = tables.items[i]->stored;
        if (!session->transaction.is_explicit)
            TRY(expire_table(session, tables.items[i], 0, err));
        ARENA_PUSH(run->arena, &self->ids, table->id);
        for (int j = 0; j < table->index_count; j++)
            ARENA_PUSH(run->arena, &self->ids, table->indexes[j].id);
    }
    return true;
}

bool statement_compact(statement_run *run, silt_error *err) {
    compaction work = {run};
    TRY(transaction_run(run->session, prepare_compaction, &work, err));
    silt_store *store = run->session->database->store;
    if (!run->statement->tables.count)
        return store_compact(store, 0, err);
    for (size_t i = 0; i < work.ids.count; i++)
        TRY(store_compact(store, work.ids.items[i], err));
    return true;
}
