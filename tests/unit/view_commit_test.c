/* Materialized views, when commits fail and when several sessions commit. */
#include "library.h"

#include <pthread.h>

#define TABLE "CREATE TABLE t (id INT PRIMARY KEY, x INT) WITH SYSTEM VERSIONING; INSERT INTO t VALUES (1, 10);"
#define TOTAL "CREATE MATERIALIZED VIEW total WITH SYSTEM VERSIONING AS SELECT SUM(x) AS x FROM t;"

/* Runs a statement in another session, while the test's own transaction is open. */
static void meanwhile(const char *sql) {
    silt_session *other = silt_connect(session, &(silt_config){0});
    assert_int_equal(silt_run(other, &(silt_script){sql, strlen(sql)}), SILT_DONE);
    silt_close(other);
}

TEST(state_does_not_keep_a_change_that_a_later_view_refuses) {
    DONE(try_sql(TABLE TOTAL "CREATE MATERIALIZED VIEW share AS SELECT 100 / (x - 15) FROM total"));
    FAILS(try_sql("INSERT INTO t VALUES (2, 5)"), "22012");
    DONE(try_sql("INSERT INTO t VALUES (2, 6)"));
    assert_string_equal(answer("SELECT * FROM total, share"), "16,100;");
}

TEST(state_does_not_keep_a_change_that_the_store_refuses) {
    DONE(try_sql(TABLE TOTAL "SET silt.commit_time = '2020-01-01'"));
    assert_int_equal(try_sql("INSERT INTO t VALUES (2, 5)"), SILT_FAILED);
    DONE(try_sql("RESET silt.commit_time; INSERT INTO t VALUES (2, 6)"));
    assert_string_equal(answer("SELECT * FROM total"), "16;");
}

TEST(a_definition_that_fails_to_commit_leaves_the_old_one) {
    DONE(try_sql(TABLE TOTAL));
    FAILS(try_sql("CREATE OR REPLACE MATERIALIZED VIEW total AS SELECT SUM(1 / (x - 10)) AS x FROM t"), "22012");
    FAILS(try_sql("BEGIN; INSERT INTO t VALUES (2, 0);"
                  "CREATE OR REPLACE MATERIALIZED VIEW total AS SELECT SUM(1 / x) AS x FROM t; COMMIT"),
          "22012");
    DONE(try_sql("INSERT INTO t VALUES (2, 0), (3, 1)"));
    assert_string_equal(answer("SELECT * FROM total"), "11;");
}

TEST(a_new_view_has_the_rows_of_both_transactions_whichever_commits_first) {
    DONE(try_sql(TABLE "BEGIN;" TOTAL));
    meanwhile("INSERT INTO t VALUES (2, 1)");
    DONE(try_sql("COMMIT; BEGIN; INSERT INTO t VALUES (3, 2)"));
    meanwhile("CREATE MATERIALIZED VIEW most AS SELECT MAX(id) FROM t; INSERT INTO t VALUES (0, 4)");
    DONE(try_sql("COMMIT"));
    assert_string_equal(answer("SELECT * FROM total, most"), "17,3;");
}

TEST(a_new_view_conflicts_with_a_change_of_what_it_uses) {
    static const char *const changes[] = {"DROP TABLE t CASCADE", "ALTER TABLE t RENAME COLUMN x TO y"};
    static const char *const views[] = {TOTAL, "CREATE VIEW total AS SELECT x FROM t"};
    for (int i = 0; i < 8; i++) {
        const char *both[] = {changes[i % 2], views[i / 2 % 2]};
        DONE(try_sql("DROP TABLE IF EXISTS t CASCADE;" TABLE "BEGIN"));
        DONE(try_sql(both[i / 4]));
        meanwhile(both[!(i / 4)]);
        FAILS(try_sql("COMMIT"), "40001");
    }
    DONE(try_sql("DROP TABLE IF EXISTS t CASCADE;" TABLE "BEGIN;" TOTAL));
    meanwhile("CREATE TABLE other (x INT); CREATE VIEW v AS SELECT x FROM t; DROP TABLE other");
    DONE(try_sql("COMMIT"));
}

TEST(a_prepared_read_sees_the_writes_of_its_transaction) {
    DONE(try_sql(TABLE TOTAL));
    silt_statement *read = prepare("SELECT * FROM total");
    assert_string_equal(outcome_of(read), "10;");
    DONE(try_sql("BEGIN; INSERT INTO t VALUES (2, 1)"));
    assert_string_equal(outcome_of(read), "11;");
    DONE(try_sql("ROLLBACK"));
    assert_string_equal(outcome_of(read), "10;");
    silt_finalize(read);
}

enum { WRITER_THREADS = 3, WRITES_EACH = 200 };

/* Gives its argument back if every statement succeeds. */
static void *write_rows(void *own) {
    static const char sql[] = "INSERT INTO t (x) VALUES (1)";
    for (int i = 0; i < WRITES_EACH; i++) {
        if (silt_run(own, &(silt_script){sql, sizeof sql - 1}) != SILT_DONE)
            return NULL;
    }
    return own;
}

TEST(writers_never_conflict_on_a_view_even_as_it_is_replaced) {
    DONE(try_sql("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, x INT);" TOTAL));
    pthread_t threads[WRITER_THREADS];
    for (int i = 0; i < WRITER_THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_rows, silt_connect(session, &(silt_config){0})), 0);
    for (int i = 0; i < 20; i++) {
        DONE(try_sql(i % 2 ? "CREATE OR REPLACE MATERIALIZED VIEW total AS SELECT SUM(x) AS x FROM t"
                           : "CREATE OR REPLACE MATERIALIZED VIEW total AS SELECT COUNT(*) AS x, MAX(id) FROM t"));
        assert_string_equal(answer("SELECT COALESCE(x, 0) = (SELECT COUNT(*) FROM t) FROM total"), "TRUE;");
    }
    for (int i = 0; i < WRITER_THREADS; i++) {
        void *own = NULL;
        pthread_join(threads[i], &own);
        assert_non_null(own);
        silt_close(own);
    }
    assert_string_equal(answer("SELECT x FROM total"), "600;");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(state_does_not_keep_a_change_that_a_later_view_refuses),
        SESSION_TEST(state_does_not_keep_a_change_that_the_store_refuses),
        SESSION_TEST(a_definition_that_fails_to_commit_leaves_the_old_one),
        SESSION_TEST(a_new_view_has_the_rows_of_both_transactions_whichever_commits_first),
        SESSION_TEST(a_new_view_conflicts_with_a_change_of_what_it_uses),
        SESSION_TEST(a_prepared_read_sees_the_writes_of_its_transaction),
        SESSION_TEST(writers_never_conflict_on_a_view_even_as_it_is_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
