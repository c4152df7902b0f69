#include "session/prepared.h"

#include "session/job/hooks.h"
#include "session/subscription.h"

silt_statement *prepared_new(silt_session *session) {
    silt_statement *self = memory_new(sizeof *self);
    self->session = session;
    self->position = session->statements.count;
    VECTOR_PUSH(&session->statements, self);
    cursor_init(&self->cursor, session);
    return self;
}

void prepared_detach(silt_statement *self) {
    silt_session *session = self->session;
    cursor_free(&self->cursor);
    arena_free(&self->plan_arena);
    if (self->sql.text)
        scripts_release(&session->scripts, self->sql.base);
    silt_statement *moved = session->statements.items[--session->statements.count];
    session->statements.items[self->position] = moved;
    moved->position = self->position;
    self->session = NULL;
}

void silt_finalize(silt_statement *statement) {
    if (!statement)
        return;
    if (statement->session)
        prepared_detach(statement);
    for (int i = 0; i < statement->parameters.count; i++)
        buffer_free(&statement->holders[i].bytes);
    arena_free(&statement->arena);
    free(statement);
}

static bool parse_only_statement(silt_statement *self, sql_script sql, silt_error *err) {
    ast_statement *first = NULL;
    ast_statement *second = NULL;
    TRY(sql_parse_next(&sql, &self->arena, &first, err));
    if (!first)
        return silt_fail(err, SILT_SYNTAX, NO_SPAN, "there is no statement to prepare");
    int count = sql.parameter_count;
    TRY(sql_parse_next(&sql, &self->arena, &second, err));
    if (second) {
        error_set(err, SILT_SYNTAX, second->at, "only one statement can be prepared at a time");
        return silt_hint(err, "Use silt_run for a script.");
    }
    self->syntax = first;
    self->parameters = (plan_parameters){ARENA_ARRAY(&self->arena, plan_parameter, count), count};
    self->holders = ARENA_ZEROS(&self->arena, parameter_holder, count);
    for (int i = 0; i < count; i++)
        self->parameters.items[i] = (plan_parameter){&type_null, NULL_VALUE};
    return true;
}

silt_status silt_prepare(silt_session *session, const char *sql, silt_statement **out) {
    *out = NULL;
    sql_script script;
    if (!session->database ||
        !scripts_add(&session->scripts, &(silt_script){sql, strlen(sql)}, &script, &session->error))
        return session_fail(session);
    silt_statement *self = prepared_new(session);
    if (!parse_only_statement(self, script, &session->error)) {
        silt_finalize(self);
        return session_fail(session);
    }
    scripts_keep_last(&session->scripts);
    self->sql = script;
    *out = self;
    return SILT_DONE;
}

/* Planning any other kind has effects of its own, or it has no plan. */
static bool keeps_plan(const ast_statement *syntax) {
    ast_statement_kind kind = syntax->kind;
    return kind == AST_QUERY || kind == AST_INSERT || kind == AST_UPDATE || kind == AST_DELETE || kind == AST_MERGE;
}

static void forget_plan(silt_statement *self) {
    arena_reset(&self->plan_arena);
    self->has_plan = false;
    self->run = (statement_run){self->session,
                                self->syntax,
                                NULL,
                                &self->plan_arena,
                                .output = &self->cursor.output,
                                .parameters = &self->parameters};
}

static void pin_parameters(silt_statement *self, bool is_pinned) {
    for (int i = 0; i < self->parameters.count; i++) {
        self->parameters.items[i].is_pinned = is_pinned;
        if (is_pinned && self->holders[i].is_bare_null)
            self->parameters.items[i].type = &type_null;
    }
}

static bool make_plan(silt_statement *self, bool pins_all, silt_error *err) {
    forget_plan(self);
    pin_parameters(self, pins_all);
    plan_settings *settings = ARENA_NEW(&self->plan_arena, plan_settings);
    *settings = statement_planning_in_mode(&self->run, self->syntax);
    settings->now_us = &self->now_us;
    return execution_plan(&self->run, settings, &self->planned, err);
}

static bool refresh_plan(void *context, silt_error *err) {
    silt_statement *self = context;
    const silt_session *session = self->session;
    self->now_us = session->transaction.now_us;
    uint64_t version = catalog_version(session->catalog);
    size_t written_count = 0;
    if (self->has_plan && self->planned.plan.reads_views)
        store_written_tables(session->transaction.txn, &written_count);
    if (self->has_plan && !written_count && self->catalog_version == version &&
        self->settings_version == session->settings_version)
        return true;
    /* Some places take only a constant, so a parameter gets a second try as one. */
    TRY(make_plan(self, false, err) || (self->parameters.count && make_plan(self, true, err)));
    self->has_plan = !self->planned.plan.is_single_use;
    self->catalog_version = version;
    self->settings_version = session->settings_version;
    return true;
}

static bool starts_job(const silt_plan *plan) {
    return plan->is_unbounded && !plan->has_result;
}

static bool start_cursor(silt_statement *self, silt_error *err) {
    silt_session *session = self->session;
    const silt_plan *plan = &self->planned.plan;
    job_options options = self->planned.options;
    bool is_borrowed = plan->reads_store && session->transaction.is_explicit && !plan->is_unbounded;
    if (!plan->reads_store)
        options.txn = NULL;
    else if (!session->transaction.is_explicit)
        options.txn = transaction_hand_over(session);
    else if (!is_borrowed)
        options.txn = store_begin(session->database->store, &(store_txn_options){session->user});
    return cursor_start(&self->cursor, &plan->dataflow, &options, is_borrowed, err);
}

/* Few rows may still make very many. Such a query starts again, on a thread. */
static bool run_query(silt_statement *self, silt_error *err) {
    bool has_run = false;
    self->cursor.refuses_overflow = true;
    bool is_done = execution_run_if_small(&self->run, &self->planned, &has_run, err);
    self->cursor.refuses_overflow = false;
    if (!self->cursor.has_overflowed && (has_run || !is_done))
        return is_done;
    cursor_clear(&self->cursor);
    return start_cursor(self, err);
}

static bool run_plan(void *context, silt_error *err) {
    silt_statement *self = context;
    bool is_query = self->syntax->kind == AST_QUERY;
    if (!is_query) {
        cursor_clear(&self->cursor);
        TRY(transaction_check_writable(self->session, self->syntax->at, err));
    }
    TRY(refresh_plan(self, err));
    if (is_query)
        return run_query(self, err);
    return starts_job(&self->planned.plan) || execution_run(&self->run, &self->planned, err);
}

/* As a script would, from a parse of its own, since a job or a definition outlives the statement. */
static bool run_afresh(silt_statement *self, bool only_describes, silt_error *err) {
    sql_script sql;
    ast_statement *syntax = NULL;
    forget_plan(self);
    pin_parameters(self, true);
    TRY(scripts_add(&self->session->scripts, &(silt_script){self->sql.text, self->sql.length}, &sql, err));
    TRY(sql_parse_next(&sql, &self->plan_arena, &syntax, err));
    if (only_describes)
        syntax->explain &= ~(unsigned)AST_EXPLAIN_ANALYZE;
    self->run.statement = syntax;
    bool is_done = statement_execute(&self->run, err);
    settings_report_skipped(&self->session->settings, self->session->reporter);
    return is_done;
}

static bool check_bound(const silt_statement *self, silt_error *err) {
    for (int i = 0; self->bound_count < self->parameters.count; i++) {
        if (!self->holders[i].is_bound)
            return silt_fail(err, "07001", NO_SPAN, "parameter $%d has no value", i + 1);
    }
    return true;
}

static bool plan_subscription(void *context, silt_error *err) {
    silt_statement *self = context;
    forget_plan(self);
    pin_parameters(self, true);
    return subscription_plan(&self->run, &self->planned, &self->subscription, err);
}

static bool subscribe(void *context, silt_error *err) {
    silt_statement *self = context;
    TRY(plan_subscription(self, err));
    if (!self->subscription)
        return run_query(self, err);
    return cursor_subscribe(&self->cursor, self->subscription, self->planned.options.result_sink, err);
}

static bool execute(silt_statement *self, silt_error *err) {
    const bool subscribes = self->syntax->kind == AST_SUBSCRIBE;
    if (!subscribes && !keeps_plan(self->syntax))
        return run_afresh(self, false, err);
    statement_run whole = {self->session, self->syntax};
    job_before_statement(&whole);
    TRY(job_after_statement(&whole, transaction_run(self->session, subscribes ? subscribe : run_plan, self, err), err));
    return subscribes || !starts_job(&self->planned.plan) || run_afresh(self, false, err);
}

void silt_reset(silt_statement *statement) {
    if (!statement->session || !statement->is_executed)
        return;
    cursor_clear(&statement->cursor);
    statement->is_executed = false;
}

silt_status silt_execute(silt_statement *statement) {
    silt_session *session = statement->session;
    if (!session)
        return SILT_FAILED;
    silt_reset(statement);
    statement->run.session = session;
    statement->run.is_cut_short = false;
    statement->run.changed_rows = 0;
    if (!session_enter(session) || !check_bound(statement, &session->error))
        return session_fail(session);
    if (jobs_are_stopping(&session->jobs))
        return session_end_early(session, SILT_CUT_SHORT);
    statement->is_executed = true;
    if (execute(statement, &session->error))
        return SILT_DONE;
    silt_reset(statement);
    statement->run.changed_rows = 0;
    return session_statement_failed(&statement->run);
}

static bool only_shows(const ast_statement *syntax) {
    switch (syntax->kind) {
    case AST_SET:
        return syntax->options.count == 0;
    case AST_EXPLAIN:
    case AST_SHOW:
    case AST_SHOW_CREATE:
    case AST_SHOW_CURRENT:
    case AST_SHOW_SETTING:
    case AST_DESCRIBE:
        return true;
    default:
        return false;
    }
}

static bool describe_next_result(silt_statement *self, const silt_result **out, silt_error *err) {
    const bool subscribes = self->syntax->kind == AST_SUBSCRIBE;
    if (subscribes || keeps_plan(self->syntax)) {
        TRY(transaction_run(self->session, subscribes ? plan_subscription : refresh_plan, self, err));
        *out = self->planned.plan.has_result ? result_of(self->planned.options.result_sink) : NULL;
    } else if (only_shows(self->syntax)) {
        bool is_done = run_afresh(self, true, err);
        *out = is_done ? self->cursor.result : NULL;
        cursor_clear(&self->cursor);
        return is_done;
    }
    return true;
}

silt_status silt_describe(silt_statement *statement, const silt_result **out) {
    silt_session *session = statement->session;
    *out = NULL;
    if (!session)
        return SILT_FAILED;
    if (statement->is_executed)
        *out = statement->cursor.result;
    else if (!session_enter(session) || !describe_next_result(statement, out, &session->error))
        return session_fail(session);
    return SILT_DONE;
}

silt_status silt_fetch(silt_statement *statement, int timeout_ms, silt_rows **rows) {
    *rows = NULL;
    if (!statement->session)
        return SILT_FAILED;
    if (statement->is_executed)
        return cursor_fetch(&statement->cursor, timeout_ms, rows);
    error_set(&statement->session->error, "24000", NO_SPAN, "the statement has no result to fetch");
    error_set_hint(&statement->session->error, "Call silt_execute first, and again after binding or a reset.");
    return session_fail(statement->session);
}

uint64_t silt_changed_rows(const silt_statement *statement) {
    return statement->run.changed_rows;
}
