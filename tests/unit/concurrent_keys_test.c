/* Keys that two transactions take at the same time. */
#include "library.h"

#include <pthread.h>

/* Runs a statement in another session, while the test's own transaction is open. */
static void meanwhile(const char *sql) {
    silt_session *other = silt_connect(session, &(silt_config){0});
    assert_int_equal(silt_run(other, &(silt_script){sql, strlen(sql)}), SILT_DONE);
    silt_close(other);
}

TEST(a_unique_value_goes_to_the_first_to_commit) {
    DONE(try_sql("CREATE TABLE t (id INT PRIMARY KEY, name STRING UNIQUE); BEGIN; INSERT INTO t VALUES (1, 'a')"));
    meanwhile("INSERT INTO t VALUES (2, 'a')");
    FAILS(try_sql("COMMIT"), "23505");
    DONE(try_sql("BEGIN; UPDATE t SET name = 'b'"));
    meanwhile("INSERT INTO t VALUES (3, 'b')");
    FAILS(try_sql("COMMIT"), "23505");
    DONE(try_sql("BEGIN; INSERT INTO t VALUES (4, NULL), (5, 'c')"));
    meanwhile("INSERT INTO t VALUES (6, NULL), (7, 'd')");
    DONE(try_sql("COMMIT"));
    assert_string_equal(answer("SELECT * FROM t ORDER BY id"), "2,a;3,b;4,null;5,c;6,null;7,d;");
}

TEST(periods_do_not_overlap_across_transactions) {
    DONE(try_sql("CREATE TABLE t (k INT, s DATE, e DATE, PERIOD FOR p (s, e), PRIMARY KEY (k, p WITHOUT OVERLAPS));"
                 "BEGIN; INSERT INTO t VALUES (1, '2024-02-01', '2024-03-01')"));
    meanwhile("INSERT INTO t VALUES (1, '2024-01-01', '2024-02-02')");
    FAILS(try_sql("COMMIT"), "23P01");
    DONE(try_sql("BEGIN; UPDATE t SET e = '2024-06-01'"));
    meanwhile("INSERT INTO t VALUES (1, '2024-05-01', '2024-07-01')");
    FAILS(try_sql("COMMIT"), "23P01");
    DONE(try_sql("BEGIN; INSERT INTO t VALUES (1, '2024-02-02', '2024-03-01')"));
    meanwhile("INSERT INTO t VALUES (1, '2024-03-01', '2024-05-01')");
    DONE(try_sql("COMMIT"));
    assert_string_equal(answer("SELECT COUNT(*) FROM t"), "4;");
}

enum { COUNTER_THREADS = 4, NAME_COUNT = 200 };

/* Gives its argument back if every statement succeeds. */
static void *count_names(void *own) {
    for (int i = 0; i < NAME_COUNT; i++) {
        char sql[128];
        int length = snprintf(sql, sizeof sql, "INSERT INTO t (name) VALUES (%d) ON DUPLICATE KEY UPDATE n = n + 1", i);
        if (silt_run(own, &(silt_script){sql, (size_t)length}) != SILT_DONE)
            return NULL;
    }
    return own;
}

TEST(lone_upserts_never_fail_and_lose_nothing) {
    DONE(try_sql("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name INT UNIQUE, n INT DEFAULT 1)"));
    pthread_t threads[COUNTER_THREADS];
    for (int i = 0; i < COUNTER_THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_names, silt_connect(session, &(silt_config){0})), 0);
    for (int i = 0; i < COUNTER_THREADS; i++) {
        void *own = NULL;
        pthread_join(threads[i], &own);
        assert_non_null(own);
        silt_close(own);
    }
    assert_string_equal(answer("SELECT COUNT(*), MIN(n), MAX(n) FROM t"), "200,4,4;");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_unique_value_goes_to_the_first_to_commit),
        SESSION_TEST(periods_do_not_overlap_across_transactions),
        SESSION_TEST(lone_upserts_never_fail_and_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
