/* Jobs through silt.h: they belong to the database, outlive their session, and are all resumed by one call. */
#include "folders.h"
#include "library.h"

#include <pthread.h>
#include <unistd.h>

enum { POLL_US = 2000, MOST_POLLS = 30000 };

static void await_answer(const char *sql, const char *expected) {
    for (int polls = 0; strcmp(answer(sql), expected) != 0; polls++) {
        assert_true(polls < MOST_POLLS);
        usleep(POLL_US);
    }
}

static void push_number(silt_feed *feed, int64_t number) {
    DONE(silt_push(feed, &(silt_input){1, &(silt_vector){&number}, 1}, -1));
}

static void a_job_outlives_its_session(void **unused) {
    (void)unused;
    silt_session *first = session;
    session = silt_connect(first, &(silt_config){0});
    DONE(try_sql("CREATE TABLE t (n INT);"
                 "CREATE TEMPORARY TABLE g (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000');"
                 "INSERT INTO t SELECT * FROM g"));
    silt_close(session);
    session = first;
    DONE(try_sql("DELETE FROM t"));
    await_answer("SELECT COUNT(*) > 0 FROM t", "TRUE;");
    DONE(silt_wait(session));
    DONE(try_sql("STOP JOB t"));
    assert_string_equal(answer("SELECT name, state FROM silt.jobs"), "t,stopped;");
}

static void a_paused_job_keeps_its_state_without_a_data_folder(void **unused) {
    (void)unused;
    DONE(try_sql("CREATE TABLE p (n BIGINT) WITH ('connector' = 'push');"
                 "CREATE MATERIALIZED VIEW total AS SELECT SUM(n) AS n FROM p"));
    silt_feed *feed = NULL;
    DONE(silt_feed_open(session, (silt_table_name){.name = "p"}, &feed));
    push_number(feed, 1);
    await_answer("SELECT * FROM total", "1;");
    DONE(try_sql("PAUSE JOB total"));
    push_number(feed, 2);
    DONE(silt_wait(session));
    assert_string_equal(answer("SELECT * FROM total"), "1;");
    DONE(try_sql("RESUME JOB total"));
    silt_push_end(feed);
    DONE(silt_wait(session));
    assert_string_equal(answer("SELECT * FROM total"), "3;");
    silt_feed_close(feed);
}

static void one_call_resumes_every_job_and_a_failure_stops_no_other(void **unused) {
    (void)unused;
    silt_config config = {.data_folder = strdup(inside("data"))};
    session = silt_open(&config);
    DONE(try_sql("CREATE TABLE endless (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '500');"
                 "CREATE TABLE t (n INT);"
                 "CREATE MATERIALIZED VIEW seen AS SELECT COUNT(*) AS n FROM endless;"
                 "CREATE MATERIALIZED VIEW idle AS SELECT COUNT(*) AS n FROM endless; PAUSE JOB idle;"
                 "INSERT INTO t SELECT * FROM endless"));
    close_session(NULL);

    session = silt_open(&config);
    const char *states = "SELECT state FROM silt.jobs ORDER BY name";
    assert_string_equal(answer(states), "paused;interrupted;interrupted;");
    DONE(try_sql("DELETE FROM t; ALTER TABLE t ADD CHECK (n IS NULL)"));
    DONE(silt_resume_jobs(session));
    await_answer(states, "paused;running;failed;");
    silt_interrupt(session);
    assert_int_equal(silt_wait(session), SILT_STOPPED);
    assert_string_equal(answer("SELECT n = (SELECT rows_read FROM silt.jobs WHERE name = 'seen') FROM seen"), "TRUE;");
    close_session(NULL);
    free((char *)config.data_folder);
}

enum { MEDDLERS = 3, MEDDLINGS = 60 };

static const char *const meddlings[] = {
    "PAUSE JOB seen",
    "RESUME JOB seen",
    "STOP JOB seen",
    "REBUILD JOB seen",
    "STOP JOB t; RESUME JOB t",
    "REFRESH MATERIALIZED VIEW rated",
    "REFRESH MATERIALIZED VIEW above",
    "UPDATE rates SET rate = rate + 1",
    "SELECT * FROM rated, above",
    "SELECT * FROM silt.jobs, silt.operators",
    "ALTER MATERIALIZED VIEW seen SET ('history.retention' = '1 d')",
    "CREATE OR REPLACE VIEW plain AS SELECT n FROM endless",
    "CREATE OR REPLACE VIEW plain AS SELECT n + 0 AS n FROM endless",
};

/* Each statement has a session of its own, so jobs outlive theirs. One may be refused for what another has done. */
static void *meddle(void *seed) {
    for (int i = 0; i < MEDDLINGS; i++) {
        const char *sql = meddlings[(size_t)rand_r(seed) % (sizeof meddlings / sizeof *meddlings)];
        silt_session *own = silt_connect(session, &(silt_config){.threads = 2});
        (void)!silt_run(own, &(silt_script){sql, strlen(sql)});
        silt_close(own);
    }
    return NULL;
}

static void sessions_control_the_same_jobs_at_once(void **unused) {
    (void)unused;
    silt_config config = {.data_folder = strdup(inside("data")), .threads = 2};
    session = silt_open(&config);
    DONE(try_sql("SET 'execution.checkpointing.interval' = '2 ms';"
                 "CREATE TABLE endless (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '2000');"
                 "CREATE TABLE few (n INT) WITH ('connector' = 'datagen', 'number-of-rows' = '10');"
                 "CREATE TABLE t (n INT); CREATE TABLE rates (rate INT); INSERT INTO rates VALUES (1);"
                 "CREATE VIEW plain AS SELECT n FROM endless;"
                 "CREATE MATERIALIZED VIEW seen WITH SYSTEM VERSIONING AS SELECT COUNT(n) AS n FROM plain;"
                 "CREATE MATERIALIZED VIEW above AS SELECT n + 1 AS m FROM seen;"
                 "CREATE MATERIALIZED VIEW rated AS SELECT SUM(rate) AS total FROM few, rates;"
                 "CREATE MATERIALIZED VIEW stored AS SELECT COUNT(*) AS n FROM t;"
                 "INSERT INTO t SELECT * FROM endless"));
    close_session(NULL);
    session = silt_open(&config);
    DONE(silt_resume_jobs(session));
    pthread_t threads[MEDDLERS];
    unsigned seeds[MEDDLERS];
    for (unsigned i = 0; i < MEDDLERS; i++) {
        seeds[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, meddle, &seeds[i]), 0);
    }
    for (int i = 0; i < MEDDLERS; i++)
        pthread_join(threads[i], NULL);
    assert_string_equal(answer("SELECT m - n FROM above, seen"), "1;");
    assert_string_equal(answer("SELECT total = 10 * rate FROM rated, rates"), "TRUE;");
    assert_string_equal(answer("SELECT n = (SELECT COUNT(*) FROM t) FROM stored"), "TRUE;");
    DONE(try_sql("STOP JOB t; SET 'execution.runtime-mode' = 'batch'"));
    assert_string_equal(answer("SELECT rows_read = (SELECT COUNT(*) FROM t) FROM silt.jobs WHERE name = 't'"), "TRUE;");
    close_session(NULL);
    free((char *)config.data_folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_job_outlives_its_session),
        SESSION_TEST(a_paused_job_keeps_its_state_without_a_data_folder),
        cmocka_unit_test_setup_teardown(one_call_resumes_every_job_and_a_failure_stops_no_other, make_test_folder,
                                        remove_test_folder),
        cmocka_unit_test_setup_teardown(sessions_control_the_same_jobs_at_once, make_test_folder, remove_test_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
