#include "session/subscription.h"

#include "plan/bind/subscribe.h"
#include "plan/followed.h"
#include "session/net_changes.h"
#include "store/follow.h"

#include <poll.h>

struct subscription {
    silt_session *session;
    const ast_statement *statement;
    const silt_dataflow *dataflow;
    job_options options;
    silt_sink *results;
    net_changes *net;
    feed_tables tables;
    bool has_state;
    int64_t planned_txn; /* The tables are as the plan knows them. */
    int64_t position;    /* The commits up to this one have been read. Negative for the latest, until it is open. */

    store_pin *pin;
    store_txn *txn; /* NULL while it waits. */
    feed_backlog *backlog;
    silt_direct *direct;
};

static plan_settings *following_settings(const statement_run *run) {
    plan_settings *settings = ARENA_NEW(run->arena, plan_settings);
    *settings = statement_planning(run);
    settings->now_us = arena_copy(run->arena, settings->now_us, sizeof *settings->now_us);
    return settings;
}

static bool has_state(const silt_dataflow *dataflow) {
    for (int i = 0; i < dataflow->node_count; i++) {
        if (dataflow->nodes[i]->kind == DATAFLOW_OPERATOR && !dataflow->nodes[i]->type->is_stateless)
            return true;
    }
    return false;
}

static bool plan_changelog(statement_run *run, plan_settings *settings, statement_plan *planned, silt_error *err) {
    const ast_statement *statement = run->statement;
    if (statement->time.form) {
        error_set(err, SILT_UNSUPPORTED, statement->time.at, "a connector table has no transactions to start from");
        return silt_hint(err, "Subscribe to a materialized view of the query, WITH SYSTEM VERSIONING.");
    }
    settings->is_batch = false;
    run->statement = subscribed_query(run->arena, statement);
    return execution_plan(run, settings, planned, err);
}

bool subscription_plan(statement_run *run, statement_plan *planned, subscription **out, silt_error *err) {
    silt_session *session = run->session;
    const ast_statement *statement = run->statement;
    plan_settings *settings = following_settings(run);
    *out = NULL;
    if (session->transaction.is_explicit) {
        error_set(err, "25001", statement->at, "SUBSCRIBE cannot run inside a transaction");
        return silt_hint(err, "It follows later commits, which a transaction does not see.");
    }
    if (subscribe_reads_outside(session->catalog, settings, statement, run->arena))
        return plan_changelog(run, settings, planned, err);

    subscription *self = ARENA_NEW(run->arena, subscription);
    *planned = (statement_plan){.options = statement_job_options(run)};
    const silt_plan *plan = &planned->plan;
    TRY(subscribe_plan(session->catalog, settings, statement, run->arena, &planned->plan, &self->position, err));
    if (!direct_can_run(&plan->dataflow))
        return silt_fail(err, SILT_UNSUPPORTED, statement->at, "SUBSCRIBE follows commits, and not processing time");
    result_shape shape = statement_shape(run, plan->result);
    shape.is_updating = shape.is_unbounded = true;
    self->results = planned->options.result_sink = result_sink_new(run->arena, run->output, &shape);
    self->net = net_changes_new(run->arena, plan->result, plan->result_key, self->results);
    self->session = session;
    self->statement = statement;
    self->dataflow = &plan->dataflow;
    self->options = planned->options;
    self->tables = feed_tables_of(self->dataflow, run->arena);
    self->has_state = has_state(self->dataflow);
    self->planned_txn = store_snapshot(session->transaction.txn);
    *out = self;
    return true;
}

static void take_snapshot(subscription *self) {
    self->txn = store_begin(self->session->database->store, NULL);
}

static bool check_start(const subscription *self, silt_error *err) {
    const int64_t latest = store_snapshot(self->txn);
    if (self->position > latest) {
        return silt_fail(err, SILT_BAD_PARAMETER, self->statement->time.at,
                         "there is no transaction %lld yet: the latest is %lld", (long long)self->position,
                         (long long)latest);
    }
    if (feed_check_whole(self->txn, self->tables, self->position, err))
        return feed_check_unaltered(self->dataflow, self->txn, self->planned_txn, err);
    err->at = self->statement->time.at;
    return false;
}

bool subscription_open(subscription *self, silt_error *err) {
    TRY(store_pin_new(self->session->database->store, self->tables.items, self->tables.count, &self->pin, err));
    take_snapshot(self);
    if (self->position < 0)
        self->position = store_snapshot(self->txn);
    store_pin_move(self->pin, self->position);
    self->backlog = backlog_new(self->tables);
    if (check_start(self, err))
        return true;
    subscription_close(self);
    return false;
}

void subscription_close(subscription *self) {
    direct_free(&self->direct);
    backlog_free(&self->backlog);
    store_end(&self->txn);
    store_pin_free(&self->pin);
}

static bool run_plan(subscription *self, feed_kind kind, silt_sink *sink, silt_error *err) {
    const stored_feed feed = {kind, {self->position}, self->backlog};
    job_options options = self->options;
    options.txn = self->txn;
    options.changes = &feed;
    options.result_sink = sink;
    result_set_commit(self->results, self->position);
    const bool is_done = direct_begin(self->direct, &options, err) && direct_feed(self->direct, err) &&
                         direct_advance(self->direct, false, err);
    direct_end(self->direct);
    return is_done && net_changes_finish(self->net, err);
}

static bool drop_rows(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    (void)sink;
    (void)changes;
    (void)err;
    return true;
}

/* Without state the rows are all inserts, and need not be gathered. But a plan's sink is always of one kind. */
typedef struct {
    silt_sink sink;
    silt_sink *target;
} passing_sink;

static bool pass_rows(silt_sink *sink, const silt_batch *changes, silt_error *err) {
    SCOPED(arena_free) silt_arena scratch = {0};
    return result_write(&scratch, ((passing_sink *)sink)->target, changes, err);
}

static bool read_rows(subscription *self, silt_error *err) {
    passing_sink passing = {{.write = self->statement->skips_rows ? drop_rows : pass_rows}, self->results};
    if (self->statement->skips_rows && !self->has_state)
        return true;
    const bool nets = self->has_state && !self->statement->skips_rows;
    return run_plan(self, FEED_ROWS_AT, nets ? net_changes_sink(self->net) : &passing.sink, err);
}

/* Reads the commits of its snapshot, and lets go of that. */
static bool catch_up(subscription *self, const job_set *jobs, silt_error *err) {
    TRY(feed_check_unaltered(self->dataflow, self->txn, self->planned_txn, err));
    while (!jobs->is_stopping) {
        store_stamp next;
        TRY(backlog_next(self->backlog, self->txn, self->position, &next, err));
        self->position = next.txn ? next.txn : store_snapshot(self->txn);
        if (!next.txn)
            break;
        TRY(run_plan(self, FEED_COMMIT, net_changes_sink(self->net), err));
    }
    store_pin_move(self->pin, self->position);
    store_end(&self->txn);
    return self->results->flush(self->results, err);
}

static bool follow(subscription *self, job_set *jobs, bool is_endless, silt_error *err) {
    TRY(read_rows(self, err) && catch_up(self, jobs, err));
    for (;;) {
        /* In this order, so that neither a commit nor the end of the last writer can slip between. */
        struct pollfd news = {store_pin_watch(self->pin), POLLIN};
        const bool is_last = !is_endless && !session_has_company(self->session);
        if (jobs_are_stopping(jobs))
            return true;
        take_snapshot(self);
        TRY(catch_up(self, jobs, err));
        if (is_last)
            return true;
        poll(&news, 1, -1);
    }
}

bool subscription_follow(subscription *self, job_set *jobs, bool is_endless, silt_error *err) {
    self->direct = direct_new(self->dataflow, &self->options, &jobs->is_stopping);
    jobs_set_follower(jobs, self->pin);
    const bool is_done = follow(self, jobs, is_endless, err);
    jobs_set_follower(jobs, NULL);
    return is_done || (jobs_are_stopping(jobs) && strcmp(err->sqlstate, SILT_CANCELED) == 0);
}

bool statement_subscribe(statement_run *run, silt_error *err) {
    statement_plan planned;
    subscription *self;
    TRY(subscription_plan(run, &planned, &self, err));
    if (!self)
        return execution_run(run, &planned, err);
    TRY(transaction_release(run->session, err) && subscription_open(self, err));
    const bool is_done = result_begin(self->results, err) && subscription_follow(self, &run->session->jobs, false, err);
    subscription_close(self);
    return result_end(self->results, !is_done, err);
}
