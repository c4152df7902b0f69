/* SUBSCRIBE through silt.h: live commits, other sessions, slow readers, and its ends. */
#include "folders.h"
#include "library.h"

#include "session/session.h"

#include <pthread.h>

enum { MOST_ROWS = 4096, ROW_BYTES = 160, PATIENCE_MS = 60000 };

/* A multiset of rows, as text. */
typedef struct {
    char rows[MOST_ROWS][ROW_BYTES];
    size_t count;
} folded;

static void row_text(silt_rows *rows, size_t row, int width, char *out) {
    size_t used = 0;
    for (int column = 0; column < width; column++) {
        size_t length = 0;
        const char *value = silt_rows_text(rows, row, column, &length);
        used +=
            (size_t)snprintf(out + used, ROW_BYTES - used, "%.*s,", value ? (int)length : 4, value ? value : "null");
        assert_true(used < ROW_BYTES);
    }
}

static int width_of(silt_statement *statement) {
    const silt_result *result = NULL;
    DONE(silt_describe(statement, &result));
    return result->column_count;
}

static void fold(folded *state, silt_rows *rows, int width) {
    for (size_t row = 0; row < silt_rows_count(rows); row++) {
        char text[ROW_BYTES];
        row_text(rows, row, width, text);
        if (silt_rows_op(rows, row)[0] == '+') {
            assert_true(state->count < MOST_ROWS);
            memcpy(state->rows[state->count++], text, ROW_BYTES);
            continue;
        }
        size_t at = 0;
        while (at < state->count && strcmp(state->rows[at], text) != 0)
            at++;
        if (at == state->count)
            fail_msg("%s was taken back, but never given", text);
        memmove(state->rows[at], state->rows[--state->count], ROW_BYTES);
    }
}

static int compare_rows(const void *a, const void *b) {
    return strcmp(a, b);
}

/* The caller frees it. */
static char *sorted_text(folded *state) {
    qsort(state->rows, state->count, ROW_BYTES, compare_rows);
    char *text = calloc(state->count + 1, ROW_BYTES);
    char *end = text;
    for (size_t i = 0; i < state->count; i++)
        end = stpcpy(stpcpy(end, state->rows[i]), ";");
    return text;
}

static char *rows_of(const char *query) {
    static folded state;
    state.count = 0;
    silt_statement *statement = prepare(query);
    DONE(silt_execute(statement));
    for (silt_rows *rows; (rows = fetch(statement));)
        fold(&state, rows, width_of(statement));
    silt_finalize(statement);
    return sorted_text(&state);
}

static int64_t latest_commit(void) {
    return strtoll(answer("SELECT MAX(txn) FROM silt.transactions"), NULL, 10);
}

static silt_statement *subscribe(const char *query) {
    char sql[512];
    snprintf(sql, sizeof sql, "SUBSCRIBE (%s)", query);
    silt_statement *statement = prepare(sql);
    DONE(silt_execute(statement));
    return statement;
}

/* The next batch, as in "-U 1,a;+U 1,b;". */
static const char *next_changes(silt_statement *statement) {
    static char text[4096];
    silt_rows *rows = fetch(statement);
    assert_non_null(rows);
    char *end = text;
    for (size_t row = 0; row < silt_rows_count(rows); row++) {
        end += sprintf(end, "%s ", silt_rows_op(rows, row));
        row_text(rows, row, width_of(statement), end);
        end += strlen(end);
        end[-1] = ';';
    }
    return text;
}

static void write_at_random(void) {
    char sql[1024];
    char *end = stpcpy(sql, "BEGIN;");
    for (int64_t left = random_between(1, 3); left > 0; left--) {
        const char *table = (const char *[]){"plain", "kept", "bag"}[random_between(0, 2)];
        const int id = (int)random_between(0, 11);
        const int value = (int)random_between(0, 4);
        switch (random_between(0, 5)) {
        case 0:
            end += sprintf(end, "DELETE FROM %s WHERE id = %d OR v = %d;", table, id, value + 3);
            break;
        case 1:
            end += sprintf(end, "UPDATE %s SET v = MOD(v + %d, 5) WHERE id >= %d;", table, value, id);
            break;
        case 2:
            end += sprintf(end, "UPDATE %s SET id = 11 - id;", table);
            break;
        default:
            end += sprintf(end, "%s INTO %s VALUES (%d, 'a long name for group %d', %d);",
                           table[0] == 'b' ? "INSERT" : "REPLACE", table, id, id % 3, value);
        }
    }
    stpcpy(end, random_between(0, 9) ? "COMMIT" : "ROLLBACK");
    DONE(try_sql(sql));
}

static void tend_at_random(void) {
    const int64_t choice = random_between(0, 15);
    if (choice == 0)
        SUCCEEDS(store_flush(session->database->store, 0, &err));
    else if (choice == 1)
        SUCCEEDS(store_compact(session->database->store, 0, &err));
}

static const char *const queries[] = {
    "SELECT * FROM plain",
    "SELECT g, v FROM bag WHERE v > 1",
    "SELECT id, ROW_START_TXN, ROW_OPERATION, ROW_END_TXN FROM kept WHERE id < 9",
    "SELECT id, v, ROW_START, ROW_END, ROW_END_OPERATION FROM kept FOR SYSTEM_TIME ALL WHERE id < 4",
    "SELECT id, v, ROW_END_TXN FROM kept FOR SYSTEM_TIME AS OF TRANSACTION 30",
    "SELECT id, v FROM kept FOR SYSTEM_TIME FROM TRANSACTION 20 TO TRANSACTION 50",
    "SELECT op, txn, id, v FROM CHANGES(TABLE kept, 5, 60)",
    "SELECT * FROM DIFF(TABLE kept, 8, 70)",
    "SELECT g, COUNT(*), SUM(v), MIN(id) FROM bag GROUP BY g",
    "SELECT COUNT(*), MAX(v) FROM plain",
    "SELECT p.id, k.id, b.v FROM plain p LEFT JOIN kept k ON p.v = k.v JOIN bag b ON b.id = p.id",
    "SELECT id, name FROM plain JOIN (VALUES (1, 'one'), (2, 'two')) n (v, name) USING (v)",
    "SELECT * FROM sums",
    "SELECT id FROM plain EXCEPT SELECT id FROM kept",
    "SELECT id, v FROM kept WHERE v > (SELECT MIN(v) FROM plain) ORDER BY v, id LIMIT 3",
};

enum { QUERY_COUNT = sizeof queries / sizeof *queries, COMMIT_COUNT = 120 };

static void expect_fold(const char *query, int64_t commit, folded *state, const char *expected) {
    char *text = sorted_text(state);
    if (strcmp(text, expected) != 0)
        fail_msg("%s at %lld:\n%s\nis not\n%s", query, (long long)commit, text, expected);
    free(text);
}

/* The subscriptions are read only at the end, so most are far behind while their tables are flushed and merged. */
TEST(a_subscription_folds_to_its_query_at_every_commit) {
    DONE(try_sql("CREATE TABLE plain (id INT PRIMARY KEY, g STRING, v INT); CREATE TABLE bag (id INT, g STRING, v INT);"
                 "CREATE TABLE kept (id INT PRIMARY KEY, g STRING, v INT) WITH SYSTEM VERSIONING;"
                 "CREATE MATERIALIZED VIEW sums AS SELECT g, SUM(v) AS total FROM plain GROUP BY g"));
    for (int i = 0; i < 10; i++)
        write_at_random();
    silt_statement *subscriptions[QUERY_COUNT];
    for (size_t q = 0; q < QUERY_COUNT; q++)
        subscriptions[q] = subscribe(queries[q]);
    static char *expected[COMMIT_COUNT][QUERY_COUNT];
    int64_t commits[COMMIT_COUNT];
    for (size_t c = 0; c < COMMIT_COUNT; c++) {
        if (c > 0)
            write_at_random();
        tend_at_random();
        commits[c] = latest_commit();
        for (size_t q = 0; q < QUERY_COUNT; q++)
            expected[c][q] = rows_of(queries[q]);
    }
    for (size_t q = 0; q < QUERY_COUNT; q++) {
        static folded state;
        state.count = 0;
        for (size_t c = 0; c < COMMIT_COUNT; c++) {
            if (strcmp(expected[c][q], c ? expected[c - 1][q] : "") == 0)
                continue;
            silt_rows *rows = fetch(subscriptions[q]);
            assert_int_equal(silt_rows_transaction(rows), commits[c]);
            fold(&state, rows, width_of(subscriptions[q]));
            expect_fold(queries[q], commits[c], &state, expected[c][q]);
        }
        assert_int_equal(silt_fetch(subscriptions[q], 0, &(silt_rows *){NULL}), SILT_TIMED_OUT);
        silt_finalize(subscriptions[q]);
        for (size_t c = 0; c < COMMIT_COUNT; c++)
            free(expected[c][q]);
    }
}

TEST(a_commit_of_another_session_comes_whole_and_net) {
    DONE(try_sql("CREATE TABLE a (id INT PRIMARY KEY, v INT); CREATE TABLE b (id INT PRIMARY KEY, v INT);"
                 "INSERT INTO a VALUES (1, 1), (2, 2); INSERT INTO b VALUES (1, 10), (2, 20)"));
    silt_statement *totals = subscribe("SELECT id, SUM(v) FROM (TABLE a UNION ALL TABLE b) GROUP BY id");
    assert_string_equal(next_changes(totals), "+I 1,11;+I 2,22;");
    silt_session *writer = silt_connect(session, &(silt_config){0});
    const char sql[] = "BEGIN; UPDATE a SET v = v + 5; UPDATE b SET v = v - 5 WHERE id = 1; COMMIT;"
                       "UPDATE a SET v = v; BEGIN; DELETE FROM a; ROLLBACK; INSERT INTO b VALUES (3, 3)";
    DONE(silt_run(writer, &(silt_script){sql, strlen(sql)}));
    silt_close(writer);
    assert_string_equal(next_changes(totals), "-U 2,22;+U 2,27;");
    assert_string_equal(next_changes(totals), "+I 3,3;");
    silt_finalize(totals);
}

TEST(it_goes_on_from_the_last_transaction_that_was_seen) {
    DONE(try_sql("CREATE TABLE t (id INT PRIMARY KEY) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (1)"));
    silt_statement *after = prepare("SUBSCRIBE (SELECT id FROM t WHERE id <> $2) AFTER TRANSACTION $1");
    DONE(silt_bind_integer(after, 1, latest_commit()));
    DONE(silt_bind_integer(after, 2, 3));
    DONE(try_sql("INSERT INTO t VALUES (2); INSERT INTO t VALUES (3), (4)"));
    assert_int_equal(width_of(after), 1);
    DONE(silt_execute(after));
    DONE(silt_bind_integer(after, 1, silt_rows_transaction(fetch(after))));
    DONE(silt_execute(after));
    assert_string_equal(next_changes(after), "+I 4;");
    silt_finalize(after);
}

/* Each commit is more than a page of the cursor, and the last ones more than a backlog holds. */
TEST(a_slow_reader_holds_up_no_writer_and_misses_nothing) {
    DONE(try_sql("CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT DEFAULT 0)"));
    silt_statement *all = subscribe("SELECT id, v FROM t");
    for (int64_t round = 0; round < 4; round++) {
        append_ids("t", round * 50000, 50000);
        DONE(try_sql("UPDATE t SET v = v + 1"));
        SUCCEEDS(store_compact(session->database->store, 0, &err));
    }
    DONE(try_sql("DELETE FROM t WHERE id > 0"));
    const int64_t last = latest_commit();
    int64_t count = 0;
    int64_t sum = 0;
    for (int64_t commit = 0; commit < last || count > 1;) {
        silt_rows *rows = fetch(all);
        assert_true(silt_rows_transaction(rows) >= commit);
        commit = silt_rows_transaction(rows);
        for (size_t row = 0; row < silt_rows_count(rows); row++) {
            const int sign = silt_rows_op(rows, row)[0] == '+' ? 1 : -1;
            count += sign;
            sum += sign * silt_rows_integer(rows, row, 1);
        }
    }
    assert_int_equal(count, 1);
    assert_int_equal(sum, 4);
    silt_finalize(all);
}

TEST(a_change_of_the_table_ends_it) {
    static const char *const changes[][2] = {{"ALTER TABLE t ADD COLUMN w INT", "was altered"},
                                             {"ERASE FROM t WHERE id = 1", "erased from"},
                                             {"DELETE HISTORY FROM t", "lost some of its history"},
                                             {"DROP TABLE t", "was dropped"}};
    DONE(try_sql("CREATE TABLE t (id INT PRIMARY KEY) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (1), (2), (3);"
                 "DELETE FROM t WHERE id = 2"));
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        silt_statement *history = subscribe("SELECT id FROM t FOR SYSTEM_TIME ALL");
        assert_non_null(fetch(history));
        DONE(try_sql(changes[i][0]));
        FAILS(silt_fetch(history, PATIENCE_MS, &(silt_rows *){NULL}), "55000");
        assert_non_null(strstr(silt_last_problem(session)->message, changes[i][1]));
        silt_finalize(history);
    }
}

typedef struct {
    silt_session *session;
    silt_status status;
    atomic_size_t row_count;
} script_subscriber;

static bool count_rows(void *context, silt_rows *rows) {
    ((script_subscriber *)context)->row_count += silt_rows_count(rows);
    return true;
}

static void *run_subscriber(void *context) {
    script_subscriber *self = context;
    self->status = silt_run(self->session, &(silt_script){"SUBSCRIBE t", strlen("SUBSCRIBE t")});
    return NULL;
}

TEST(in_a_script_it_lasts_until_it_is_interrupted_or_alone) {
    DONE(try_sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)"));
    for (size_t round = 0; round < 2; round++) {
        script_subscriber subscriber = {0};
        subscriber.session = silt_connect(session, &(silt_config){.callbacks = {&subscriber, .on_rows = count_rows}});
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, run_subscriber, &subscriber), 0);
        while (subscriber.row_count == 0)
            sched_yield();
        if (round == 0) {
            silt_interrupt(subscriber.session);
        } else {
            DONE(try_sql("INSERT INTO t VALUES (2)"));
            close_session(NULL);
        }
        pthread_join(thread, NULL);
        assert_int_equal(subscriber.status, round == 0 ? SILT_STOPPED : SILT_DONE);
        assert_int_equal(subscriber.row_count, round + 1);
        silt_close(subscriber.session);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_subscription_folds_to_its_query_at_every_commit),
        SESSION_TEST(a_commit_of_another_session_comes_whole_and_net),
        SESSION_TEST(it_goes_on_from_the_last_transaction_that_was_seen),
        SESSION_TEST(a_slow_reader_holds_up_no_writer_and_misses_nothing),
        SESSION_TEST(a_change_of_the_table_ends_it),
        SESSION_TEST(in_a_script_it_lasts_until_it_is_interrupted_or_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
