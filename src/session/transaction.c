#include "session/transaction.h"

#include "base/clock.h"
#include "catalog/names.h"
#include "session/commit.h"
#include "session/history.h"
#include "state/archive.h"

#define NO_TRANSACTION "25P01"

static void forget_savepoints(session_transaction *self, size_t kept) {
    while (self->savepoints.count > kept)
        free(self->savepoints.items[--self->savepoints.count].name);
}

static void end(silt_session *session, bool has_committed) {
    session_transaction *self = &session->transaction;
    if (self->txn)
        catalog_end(session->catalog, has_committed);
    store_end(&self->txn);
    forget_savepoints(self, 0);
    self->is_explicit = self->is_read_only = self->is_aborted = self->writes_rows = self->must_purge = false;
}

static bool begin(silt_session *session, silt_error *err) {
    session_transaction *self = &session->transaction;
    store_txn_options options = {session->user, self->held.items, self->held.count};
    self->txn = store_begin(session->database->store, &options);
    if (!settings_commit_time(&session->settings, &self->now_us))
        self->now_us = clock_wall_us();
    return catalog_begin(session->catalog, self->txn, err);
}

/* Returns whether any of them was not held before. */
static bool hold(session_transaction *self, const store_table_id *tables, size_t count) {
    size_t before = self->held.count;
    for (size_t i = 0; i < count; i++) {
        size_t position = 0;
        while (position < self->held.count && self->held.items[position] != tables[i])
            position++;
        if (position == self->held.count)
            VECTOR_PUSH(&self->held, tables[i]);
    }
    return self->held.count > before;
}

static bool audit_import(void *context, store_stamp stamp, silt_error *err) {
    (void)stamp;
    (void)err;
    silt_session *session = context;
    bool is_import = settings_commit_time(&session->settings, &(int64_t){0}) && session->transaction.writes_rows;
    size_t count = 0;
    const store_table_id *written = store_written_tables(session->transaction.txn, &count);
    for (size_t i = 0; i < count; i++) {
        const catalog_relation *relation = catalog_find_stored(session->catalog, written[i]);
        if (!relation)
            continue;
        if (is_import && relation->stored->layout.keeps_history && !relation->is_temporary)
            catalog_audit(session->catalog, "IMPORT HISTORY", relation, NULL);
    }
    return true;
}

/* The views that it has changed count too. */
static bool has_written_expiring_table(const silt_session *session) {
    size_t count = 0;
    const store_table_id *written = store_written_tables(session->transaction.txn, &count);
    for (size_t i = 0; i < count; i++) {
        const catalog_relation *relation = catalog_find_stored(session->catalog, written[i]);
        if (relation && relation->stored->retention_us > 0)
            return true;
    }
    return false;
}

/* A broken constraint is a conflict too when another commit is its cause: an upsert would now find that row. */
static bool publish(silt_session *session, silt_error *err) {
    session_transaction *self = &session->transaction;
    commit_request request = {self->txn,
                              session->user,
                              .catalog = session->catalog,
                              .holds_tables = self->held.count > 0,
                              .entered = audit_import,
                              .context = session,
                              .options = statement_job_options(&(statement_run){session}),
                              .must_stop = &session->jobs.is_stopping};
    request.has_time = settings_commit_time(&session->settings, &request.time_us);
    if (!database_commit(session->database, &request, NULL, err)) {
        size_t count = 0;
        const store_table_id *written = store_written_tables(self->txn, &count);
        bool is_conflict = strcmp(err->sqlstate, SILT_CONFLICT) == 0;
        bool is_constraint = strncmp(err->sqlstate, "23", 2) == 0;
        if (!self->is_explicit && (is_conflict || is_constraint))
            self->must_rerun = hold(self, written, count) || is_conflict;
        return false;
    }
    self->may_expire |= has_written_expiring_table(session);
    if (self->writes_rows)
        settings_count_commit(&session->settings);
    return true;
}

/* State that was saved for a commit which never came may hold what was erased. */
static bool purge(silt_store *store, silt_error *err) {
    return archive_sweep(store, err) && store_purge(store, err);
}

static bool commit(silt_session *session, silt_error *err) {
    session_transaction *self = &session->transaction;
    size_t written_count = 0;
    store_written_tables(self->txn, &written_count);
    bool has_committed = !written_count || publish(session, err);
    bool must_purge = self->must_purge;
    end(session, has_committed);
    if (has_committed && self->may_expire)
        history_expire(session);
    self->may_expire = false;
    return has_committed && (!must_purge || purge(session->database->store, err));
}

static bool refuse_aborted(silt_error *err) {
    error_set(err, "25P02", NO_SPAN, "the transaction is aborted, as one of its statements has failed");
    return silt_hint(err, "End it with ROLLBACK, or ROLLBACK TO a savepoint.");
}

bool transaction_start(silt_session *session, silt_error *err) {
    session_transaction *self = &session->transaction;
    self->must_rerun = false;
    if (self->is_explicit)
        return !self->is_aborted || refuse_aborted(err);
    return begin(session, err);
}

bool transaction_finish(silt_session *session, bool has_failed, silt_error *err) {
    session_transaction *self = &session->transaction;
    if (self->is_explicit) {
        self->is_aborted |= has_failed;
        return !has_failed;
    }
    bool is_done = !has_failed && (!self->txn || commit(session, err));
    end(session, false);
    if (!self->must_rerun)
        self->held.count = 0;
    return is_done;
}

bool transaction_run(silt_session *session, transaction_body body, void *context, silt_error *err) {
    do {
        bool is_done = transaction_start(session, err) && body(context, err);
        if (transaction_finish(session, !is_done, err))
            return true;
    } while (session->transaction.must_rerun);
    return false;
}

bool transaction_check_writable(const silt_session *session, silt_span at, silt_error *err) {
    static const char read_only[] = "25006";
    const setting_values *values = &session->settings.values;
    if (session->transaction.is_read_only)
        return silt_fail(err, read_only, at, "a read-only transaction cannot write");
    if (!values->as_of.is_set && !values->as_recorded.is_set)
        return true;
    const char *setting = values->as_of.is_set ? "silt.as_of" : "silt.as_recorded";
    error_set(err, read_only, at, "cannot write while %s is set", setting);
    return silt_hint(err, "Return to the present with RESET %s.", setting);
}

/* An outside source may not give its rows twice, and the rows of RETURNING must not be given twice. */
bool transaction_admit(silt_session *session, const silt_plan *plan, silt_error *err) {
    session_transaction *self = &session->transaction;
    self->writes_rows |= plan->written.count > 0;
    return !(plan->reads_outside || plan->has_result) ||
           transaction_hold(session, plan->written.items, plan->written.count, err);
}

bool transaction_hold(silt_session *session, const store_table_id *tables, size_t count, silt_error *err) {
    session_transaction *self = &session->transaction;
    for (size_t i = 0; !self->is_explicit && i < count; i++) {
        /* No one else can write a table that the statement itself creates, and each run gives it another id. */
        store_table_facts facts;
        if (store_describe(self->txn, tables[i], &facts) && facts.last_change.txn)
            self->must_rerun |= hold(self, &tables[i], 1);
    }
    return !self->must_rerun || silt_fail(err, SILT_CONFLICT, NO_SPAN, "the statement must wait for its tables");
}

bool transaction_hold_nothing(silt_session *session, silt_error *err) {
    session_transaction *self = &session->transaction;
    if (self->is_explicit || !self->held.count)
        return true;
    self->held.count = 0;
    self->must_rerun = true;
    return silt_fail(err, SILT_CONFLICT, NO_SPAN, "the statement must let go of its tables");
}

bool transaction_release(silt_session *session, silt_error *err) {
    return session->transaction.is_explicit || commit(session, err);
}

store_txn *transaction_hand_over(silt_session *session) {
    store_txn *txn = session->transaction.txn;
    catalog_end(session->catalog, true);
    session->transaction.txn = NULL;
    return txn;
}

static bool begin_explicit(silt_session *session, const ast_statement *statement, silt_error *err) {
    session_transaction *self = &session->transaction;
    if (self->is_explicit) {
        report_notice(session->reporter, "BEGIN has no effect, as a transaction is already open");
        return true;
    }
    if (!begin(session, err)) {
        end(session, false);
        return false;
    }
    self->is_explicit = true;
    self->is_read_only = statement->is_read_only;
    return true;
}

static bool end_explicit(silt_session *session, bool commits, silt_error *err) {
    session_transaction *self = &session->transaction;
    if (!self->is_explicit)
        report_notice(session->reporter, "%s has no effect, as no transaction is open",
                      commits ? "COMMIT" : "ROLLBACK");
    else if (commits && self->is_aborted)
        report_notice(session->reporter, "the transaction was rolled back, as one of its statements had failed");
    else if (commits)
        return commit(session, err);
    end(session, false);
    return true;
}

static bool use_savepoint(silt_session *session, const ast_statement *statement, silt_error *err) {
    session_transaction *self = &session->transaction;
    ast_name name = statement->name.items[0];
    if (statement->kind == AST_SAVEPOINT) {
        char *copy = memcpy(memory_new(strlen(name.text) + 1), name.text, strlen(name.text));
        VECTOR_PUSH(&self->savepoints,
                    (named_savepoint){copy, store_savepoint(self->txn), catalog_savepoint(session->catalog)});
        return true;
    }
    size_t kept = self->savepoints.count;
    while (kept && !name_equal_in_any_case(self->savepoints.items[kept - 1].name, name.text))
        kept--;
    if (!kept)
        return silt_fail(err, "3B001", name.at, "there is no savepoint \"%s\"", name.text);
    forget_savepoints(self, statement->kind == AST_RELEASE ? kept - 1 : kept);
    if (statement->kind == AST_RELEASE)
        return true;
    TRY(store_rollback_to(self->txn, self->savepoints.items[kept - 1].mark, err));
    self->is_aborted = false;
    catalog_rollback_to(session->catalog, self->savepoints.items[kept - 1].catalog_mark);
    return true;
}

bool transaction_control(silt_session *session, const ast_statement *statement, silt_error *err) {
    session_transaction *self = &session->transaction;
    if (self->is_aborted && statement->kind != AST_COMMIT && statement->kind != AST_ROLLBACK)
        return refuse_aborted(err);
    if (statement->kind == AST_BEGIN)
        return begin_explicit(session, statement, err);
    if (!statement->name.count)
        return end_explicit(session, statement->kind == AST_COMMIT, err);
    if (!self->is_explicit)
        return silt_fail(err, NO_TRANSACTION, statement->at, "savepoints can be used only after BEGIN");
    return transaction_finish(session, !use_savepoint(session, statement, err), err);
}

void transaction_free(silt_session *session) {
    free(session->transaction.savepoints.items);
    free(session->transaction.held.items);
}

void transaction_abandon(silt_session *session) {
    session_transaction *self = &session->transaction;
    if (self->is_explicit && self->writes_rows && !self->is_aborted)
        report_notice(session->reporter, "the open transaction was rolled back, as no COMMIT followed it");
    end(session, false);
}
