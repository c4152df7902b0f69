/* session/transaction.h: the transaction that each statement runs in: the one that BEGIN opened, or one of its own. */
#pragma once

#include "plan/planner.h"
#include "silt.h"

typedef struct {
    char *name;
    int64_t mark;
    size_t catalog_mark;
} named_savepoint;

typedef struct {
    store_txn *txn; /* NULL between statements, unless it is explicit. */
    int64_t now_us; /* What CURRENT_TIMESTAMP is. */
    bool is_explicit, is_read_only;
    bool is_aborted;  /* A statement of an explicit one has failed. */
    bool writes_rows; /* And not only definitions. */
    bool must_purge;
    bool may_expire;        /* It has written a table that has a retention. */
    int64_t next_expiry_us; /* By the steady clock. */
    VECTOR(named_savepoint) savepoints;

    VECTOR(store_table_id) held; /* The tables that a lone statement has to itself, or will when it is run again. */
    bool must_rerun;
} session_transaction;

typedef bool (*transaction_body)(void *context, silt_error *err);

/* Runs a statement's work. Outside BEGIN it also commits, and runs the work again if that conflicts. */
MUST_USE bool transaction_run(silt_session *session, transaction_body body, void *context, silt_error *err);
/* The same in parts, for a query whose rows are fetched later. `has_failed` says that `err` is filled in. If the end
 * fails and leaves `must_rerun` set, the statement is to be run again from transaction_start. */
MUST_USE bool transaction_start(silt_session *session, silt_error *err);
MUST_USE bool transaction_finish(silt_session *session, bool has_failed, silt_error *err);

/* A body calls this before it changes anything. */
MUST_USE bool transaction_check_writable(const silt_session *session, silt_span at, silt_error *err);
/* A body calls this before it runs a plan. It fails, to be rerun, if the plan must first get its tables to itself. */
MUST_USE bool transaction_admit(silt_session *session, const silt_plan *plan, silt_error *err);
/* The same for any tables, unless the transaction is explicit. */
MUST_USE bool transaction_hold(silt_session *session, const store_table_id *tables, size_t count, silt_error *err);
/* Before a statement waits for another writer: if it holds tables, it fails, and is run again without them. */
MUST_USE bool transaction_hold_nothing(silt_session *session, silt_error *err);
/* Ends a lone statement's transaction before a plan that has no use for it, so that a long job holds no snapshot. */
MUST_USE bool transaction_release(silt_session *session, silt_error *err);

/* Gives a lone query's transaction to the caller, who ends it. The session goes on without it. */
store_txn *transaction_hand_over(silt_session *session);

/* BEGIN, COMMIT, ROLLBACK, SAVEPOINT and RELEASE. */
MUST_USE bool transaction_control(silt_session *session, const ast_statement *statement, silt_error *err);
/* Rolls back any that is open. */
void transaction_abandon(silt_session *session);
void transaction_free(silt_session *session);
