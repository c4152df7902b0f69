/* Prepared statements, through silt.h. */
#include "library.h"

#include <pthread.h>
#include <unistd.h>

static const char endless[] =
    "CREATE TABLE ticks (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '100000000')";

static size_t count_rest(silt_statement *statement) {
    size_t count = 0;
    for (silt_rows *rows; (rows = fetch(statement));)
        count += silt_rows_count(rows);
    return count;
}

TEST(every_type_goes_in_and_comes_out) {
    silt_statement *echo = prepare("SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?");
    assert_int_equal(silt_parameter_count(echo), 11);
    const silt_datum items[] = {{.text = {"more than twelve bytes", 22}}, {.is_null = true}};
    char text[] = "a text that is copied";
    DONE(silt_bind_null(echo, 1));
    DONE(silt_bind_boolean(echo, 2, true));
    DONE(silt_bind_integer(echo, 3, INT64_MIN));
    DONE(silt_bind_double(echo, 4, 0.5));
    DONE(silt_bind_text(echo, 5, text, strlen(text)));
    DONE(silt_bind_bytes(echo, 6, "\xff", 2));
    DONE(silt_bind_timestamp(echo, 7, 1));
    DONE(silt_bind_instant(echo, 8, -1));
    DONE(silt_bind_value(echo, 9, "DECIMAL(30, 2)", &(silt_datum){.wide = {0, 1}}));
    DONE(silt_bind_value(echo, 10, "DATE", &(silt_datum){.integer = 365}));
    DONE(silt_bind_value(echo, 11, "ARRAY<STRING>", &(silt_datum){.nested = {items, 2}}));
    text[0] = 'X';
    assert_string_equal(outcome_of(echo), "null,TRUE,-9223372036854775808,0.5,a text that is copied,x'ff00',"
                                          "1970-01-01 00:00:00.000001,1969-12-31 23:59:59.999999,184467440737095516.16,"
                                          "1971-01-01,[more than twelve bytes, NULL];");
    DONE(silt_execute(echo));
    const silt_result *result = NULL;
    DONE(silt_describe(echo, &result));
    assert_true(result->columns[8].layout == SILT_LAYOUT_INT128 && result->columns[8].scale == 2);
    silt_rows *rows = fetch(echo);
    assert_int_equal(silt_rows_column(rows, 0).nulls[0], 1);
    assert_memory_equal(silt_string_bytes(silt_rows_column(rows, 4).values), "a text", 6);
    silt_datum array = silt_rows_value(rows, 0, 10);
    assert_true(array.nested.count == 2 && array.nested.items[0].text.length == 22 && array.nested.items[1].is_null);
    silt_finalize(echo);
}

TEST(a_plan_follows_values_types_settings_and_definitions) {
    silt_statement *sum = prepare("SELECT $1 + $1, $2 + $2");
    DONE(silt_bind_integer(sum, 1, 1));
    DONE(silt_bind_integer(sum, 2, 1));
    assert_string_equal(outcome_of(sum), "2,2;");
    DONE(silt_bind_integer(sum, 2, 5));
    assert_string_equal(outcome_of(sum), "2,10;");
    DONE(silt_bind_null(sum, 1));
    DONE(silt_bind_double(sum, 2, 0.25));
    assert_string_equal(outcome_of(sum), "null,0.5;");
    silt_finalize(sum);

    silt_statement *local = prepare("SELECT CAST($1 AS TIMESTAMP(0))");
    DONE(silt_bind_instant(local, 1, 0));
    assert_string_equal(outcome_of(local), "1970-01-01 00:00:00;");
    DONE(try_sql("SET 'table.local-time-zone' = 'Asia/Tokyo'"));
    assert_string_equal(outcome_of(local), "1970-01-01 09:00:00;");
    silt_finalize(local);

    silt_statement *all = prepare("SELECT * FROM t");
    FAILS(silt_execute(all), "42P01");
    DONE(try_sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)"));
    assert_string_equal(outcome_of(all), "1;");
    silt_session *other = silt_connect(session, &(silt_config){0});
    const char alter[] = "ALTER TABLE t ADD note STRING";
    assert_int_equal(silt_run(other, &(silt_script){alter, strlen(alter)}), SILT_DONE);
    silt_close(other);
    assert_string_equal(outcome_of(all), "1,null;");
    silt_finalize(all);
}

TEST(parameters_stand_where_literals_do) {
    DONE(try_sql("CREATE TABLE t (id INT PRIMARY KEY, due DATE)"));
    silt_statement *insert = prepare("INSERT INTO t VALUES (?, ?)");
    for (int i = 1; i <= 3; i++) {
        char due[] = "2024-01-0?";
        due[9] = (char)('0' + i);
        DONE(silt_bind_integer(insert, 1, i));
        DONE(silt_bind_text(insert, 2, due, strlen(due)));
        DONE(silt_execute(insert));
        assert_int_equal(silt_changed_rows(insert), 1);
    }
    FAILS(silt_execute(insert), "23505");
    assert_int_equal(silt_changed_rows(insert), 0);
    DONE(silt_bind_integer(insert, 1, INT64_MAX));
    FAILS(silt_execute(insert), "22003");
    DONE(silt_bind_integer(insert, 1, 4));
    DONE(silt_execute(insert));
    silt_finalize(insert);

    silt_statement *later = prepare("SELECT id FROM t WHERE due > $1 ORDER BY id LIMIT $2");
    DONE(silt_bind_text(later, 1, "2024-01-01", 10));
    DONE(silt_bind_integer(later, 2, 1));
    assert_string_equal(outcome_of(later), "2;");
    DONE(silt_bind_integer(later, 2, 2));
    assert_string_equal(outcome_of(later), "2;3;");
    DONE(silt_bind_text(later, 1, "2024-01-02", 10));
    assert_string_equal(outcome_of(later), "3;4;");
    DONE(silt_bind_text(later, 1, "' OR TRUE --", 12));
    FAILS(silt_execute(later), "22007");
    silt_finalize(later);

    silt_statement *view = prepare("CREATE VIEW v AS SELECT $1");
    DONE(silt_bind_integer(view, 1, 1));
    FAILS(silt_execute(view), "42P02");
    silt_finalize(view);
}

TEST(each_run_has_its_own_time_and_subqueries) {
    DONE(
        try_sql("CREATE TABLE t (id INT PRIMARY KEY, made DATETIME DEFAULT CURRENT_TIMESTAMP) WITH SYSTEM VERSIONING"));
    silt_statement *insert = prepare("INSERT INTO t (id) VALUES (?)");
    silt_statement *latest = prepare("SELECT COUNT(*) FROM t FOR SYSTEM_TIME AS OF (SELECT MAX(ROW_START) FROM t)");
    for (int i = 1; i <= 2; i++) {
        DONE(try_sql(i == 1 ? "SET silt.commit_time = '2020-01-01'" : "SET silt.commit_time = '2021-01-01'"));
        DONE(silt_bind_integer(insert, 1, i));
        DONE(silt_execute(insert));
    }
    DONE(try_sql("RESET silt.commit_time"));
    assert_string_equal(answer("SELECT YEAR(made) FROM t ORDER BY id"), "2020;2021;");
    silt_statement *now = prepare("SELECT CAST(CURRENT_TIMESTAMP AS STRING) FROM t WHERE id = 1");
    char *before = strdup(outcome_of(now));
    assert_string_equal(outcome_of(latest), "2;");
    DONE(silt_bind_integer(insert, 1, 3));
    DONE(silt_execute(insert));
    assert_string_equal(outcome_of(latest), "3;");
    usleep(2000);
    assert_string_not_equal(outcome_of(now), before);
    free(before);
    silt_finalize(now);
    silt_finalize(latest);
    silt_finalize(insert);
}

TEST(a_lookup_reads_each_past_time) {
    DONE(try_sql("CREATE TABLE t (id INT PRIMARY KEY, n INT) WITH SYSTEM VERSIONING;"
                 "SET 'silt.commit_time' = '2020-01-01 00:00:00'; INSERT INTO t VALUES (1, 10), (2, 20);"
                 "SET 'silt.commit_time' = '2021-01-01 00:00:00'; UPDATE t SET n = 11 WHERE id = 1"));
    silt_statement *lookup = prepare("SELECT n FROM t FOR SYSTEM_TIME AS OF $1 WHERE id = $2");
    DONE(silt_bind_integer(lookup, 2, 1));
    const int64_t second_us = 1000000;
    DONE(silt_bind_instant(lookup, 1, 1590000000 * second_us));
    assert_string_equal(outcome_of(lookup), "10;");
    DONE(silt_bind_instant(lookup, 1, 1620000000 * second_us));
    assert_string_equal(outcome_of(lookup), "11;");
    DONE(silt_bind_text(lookup, 1, "2019-06-01", 10));
    assert_string_equal(outcome_of(lookup), "");
    DONE(silt_bind_text(lookup, 1, "2020-06-01", 10));
    DONE(silt_bind_integer(lookup, 2, 2));
    assert_string_equal(outcome_of(lookup), "20;");
    DONE(silt_bind_text(lookup, 2, "1", 1));
    assert_string_equal(outcome_of(lookup), "10;");
    DONE(silt_bind_text(lookup, 2, "1.5", 3));
    assert_string_equal(outcome_of(lookup), "");
    DONE(silt_bind_null(lookup, 2));
    assert_string_equal(outcome_of(lookup), "");
    silt_finalize(lookup);
}

/* A plan that is run again must keep nothing of the runs before, failed ones included. */
TEST(reruns_equal_fresh_runs) {
    static const char *const queries[] = {
        "SELECT id % 7, COUNT(*), SUM(id) FROM t WHERE id < # GROUP BY id % 7",
        "SELECT COUNT(DISTINCT id % 5), MAX(CAST(id AS STRING)) FROM t WHERE id >= #",
        "SELECT a.id, b.id FROM t a JOIN t b ON a.id = b.id + # WHERE a.id % 20 = 0",
        "SELECT id FROM t WHERE id > # LIMIT 3",
        "SELECT id FROM t WHERE id < # ORDER BY id DESC LIMIT 4",
        "SELECT id FROM t WHERE id IN (SELECT id * 9 FROM t WHERE id < #) UNION SELECT id FROM t WHERE id = 1",
        "SELECT SUM(1000 / (id - # + 100)) FROM t",
    };
    DONE(try_sql("CREATE TABLE t (id BIGINT PRIMARY KEY)"));
    append_ids("t", 0, 200);
    for (size_t q = 0; q < sizeof queries / sizeof *queries; q++) {
        int before = (int)strcspn(queries[q], "#");
        char sql[256];
        snprintf(sql, sizeof sql, "%.*s?%s", before, queries[q], queries[q] + before + 1);
        silt_statement *kept = prepare(sql);
        for (int round = 0; round < 30; round++) {
            int value = (int)random_between(0, 220);
            snprintf(sql, sizeof sql, "%.*s%d%s", before, queries[q], value, queries[q] + before + 1);
            silt_statement *fresh = prepare(sql);
            DONE(silt_bind_integer(kept, 1, value));
            silt_status status = silt_execute(fresh);
            assert_int_equal(silt_execute(kept), status);
            assert_true(status == SILT_DONE || strcmp(silt_last_problem(session)->sqlstate, "22012") == 0);
            if (status == SILT_DONE) {
                char *expected = strdup(rest_of(fresh));
                assert_string_equal(rest_of(kept), expected);
                free(expected);
            }
            silt_finalize(fresh);
        }
        silt_finalize(kept);
    }
}

TEST(any_statement_can_be_prepared) {
    assert_string_equal(answer("CREATE TABLE t (id INT PRIMARY KEY, note STRING DEFAULT 'new')"), "");
    assert_string_equal(answer("BEGIN"), "");
    assert_string_equal(answer("INSERT INTO t (id) VALUES (1), (2) RETURNING id, note"), "1,new;2,new;");
    assert_string_equal(answer("ROLLBACK"), "");
    assert_string_equal(answer("SELECT COUNT(*) FROM t"), "0;");
    silt_statement *show = prepare("SHOW TABLES");
    const silt_result *result = NULL;
    DONE(silt_describe(show, &result));
    assert_int_equal(result->column_count, 1);
    assert_string_equal(outcome_of(show), "t;");
    assert_string_equal(outcome_of(show), "t;");
    silt_finalize(show);

    silt_statement *drop = prepare("DROP TABLE t");
    DONE(silt_describe(drop, &result));
    assert_null(result);
    silt_statement *select = prepare("SELECT note FROM t WHERE id = ?");
    DONE(silt_describe(select, &result));
    assert_string_equal(result->columns[0].type, "STRING");
    silt_finalize(select);
    silt_finalize(drop);
}

TEST(a_large_result_keeps_its_snapshot_while_the_session_goes_on) {
    enum { ROWS = 700000 };
    DONE(try_sql("CREATE TABLE t (id BIGINT PRIMARY KEY)"));
    append_ids("t", 0, ROWS);
    silt_statement *all = prepare("SELECT id FROM t");
    DONE(silt_execute(all));
    size_t first = silt_rows_count(fetch(all));
    DONE(try_sql("DELETE FROM t WHERE id = 650000"));
    assert_int_equal(first + count_rest(all), ROWS);

    DONE(try_sql("BEGIN; DELETE FROM t WHERE id = 1"));
    DONE(silt_execute(all));
    silt_rows *held = fetch(all);
    DONE(try_sql("DELETE FROM t WHERE id = 650001; ROLLBACK"));
    first = silt_rows_count(held);
    assert_int_equal(first + count_rest(all), ROWS - 2);

    DONE(try_sql("BEGIN"));
    DONE(silt_execute(all));
    silt_reset(all);
    assert_string_equal(answer("SELECT COUNT(*) FROM t"), "699999;");
    DONE(try_sql("COMMIT"));
    silt_finalize(all);
}

TEST(few_rows_may_make_more_than_fit_in_memory) {
    DONE(try_sql("CREATE TABLE t (id BIGINT PRIMARY KEY)"));
    append_ids("t", 0, 1000);
    silt_statement *pairs = prepare("SELECT a.id, b.id FROM t a, t b");
    DONE(silt_execute(pairs));
    assert_int_equal(count_rest(pairs), 1000000);
    silt_finalize(pairs);
    silt_statement *very_many = prepare("SELECT a.id, b.id, c.id FROM t a, t b, t c");
    DONE(silt_execute(very_many));
    assert_non_null(fetch(very_many));
    silt_finalize(very_many);

    append_ids("t", 1000, 100000);
    silt_statement *slow = prepare("SELECT SUM(a.id + b.id + c.id) FROM t a, t b, t c");
    DONE(silt_execute(slow));
    silt_rows *rows = NULL;
    assert_int_equal(silt_fetch(slow, 50, &rows), SILT_TIMED_OUT);
    silt_finalize(slow);
}

static void *interrupt_soon(void *unused) {
    usleep(20000);
    silt_interrupt(session);
    return unused;
}

TEST(an_interrupt_stops_one_call) {
    DONE(try_sql(endless));
    silt_statement *ticks = prepare("SELECT n FROM ticks");
    DONE(silt_execute(ticks));
    assert_non_null(fetch(ticks));
    silt_interrupt(session);
    silt_rows *rows = NULL;
    silt_status status;
    while ((status = silt_fetch(ticks, SILT_FOREVER, &rows)) == SILT_DONE)
        assert_non_null(rows);
    assert_int_equal(status, SILT_STOPPED);
    silt_finalize(ticks);

    DONE(try_sql("CREATE TABLE t (id BIGINT PRIMARY KEY); CREATE TABLE total (n BIGINT)"));
    append_ids("t", 0, 1000);
    silt_statement *slow = prepare("INSERT INTO total SELECT SUM(a.id + b.id + c.id + d.id) FROM t a, t b, t c, t d");
    pthread_t thread;
    pthread_create(&thread, NULL, interrupt_soon, NULL);
    assert_int_equal(silt_execute(slow), SILT_CUT_SHORT);
    pthread_join(thread, NULL);
    silt_finalize(slow);
    assert_string_equal(answer("SELECT COUNT(*) FROM total"), "0;");
}

TEST(misuse_is_an_error) {
    silt_statement *statement = NULL;
    FAILS(silt_prepare(session, " -- nothing", &statement), "42601");
    FAILS(silt_prepare(session, "SELECT 1; SELECT 2", &statement), "42601");
    assert_null(statement);
    statement = prepare("SELECT 1,\n  10 / $1");
    DONE(try_sql("SELECT 'another script'"));
    silt_rows *rows = NULL;
    FAILS(silt_fetch(statement, 0, &rows), "24000");
    FAILS(silt_execute(statement), "07001");
    FAILS(silt_bind_integer(statement, 0, 1), "07009");
    FAILS(silt_bind_integer(statement, 2, 1), "07009");
    FAILS(silt_bind_value(statement, 1, "INT) + 1", &(silt_datum){0}), "42601");
    FAILS(silt_bind_value(statement, 1, "TINYINT", &(silt_datum){.integer = 128}), "22003");
    FAILS(silt_bind_timestamp(statement, 1, INT64_MAX), "22003");
    DONE(silt_bind_boolean(statement, 1, true));
    FAILS(silt_execute(statement), "42883");
    FAILS(silt_bind_text(statement, 1, "\xc3", 1), "22021");
    FAILS(silt_execute(statement), "07001");
    DONE(silt_bind_integer(statement, 1, 0));
    FAILS(silt_execute(statement), "22012");
    assert_string_equal(silt_last_problem(session)->line_text, "  10 / $1");
    DONE(silt_bind_integer(statement, 1, 5));
    assert_string_equal(outcome_of(statement), "1,2;");
    assert_null(fetch(statement));

    DONE(try_sql(endless));
    silt_statement *running = prepare("SELECT n FROM ticks");
    DONE(silt_execute(running));
    close_session(NULL);
    assert_int_equal(silt_execute(statement), SILT_FAILED);
    assert_int_equal(silt_bind_null(statement, 1), SILT_FAILED);
    assert_int_equal(silt_fetch(running, 0, &rows), SILT_FAILED);
    silt_finalize(statement);
    silt_finalize(running);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(every_type_goes_in_and_comes_out),
        SESSION_TEST(a_plan_follows_values_types_settings_and_definitions),
        SESSION_TEST(parameters_stand_where_literals_do),
        SESSION_TEST(each_run_has_its_own_time_and_subqueries),
        SESSION_TEST(a_lookup_reads_each_past_time),
        SESSION_TEST(reruns_equal_fresh_runs),
        SESSION_TEST(any_statement_can_be_prepared),
        SESSION_TEST(a_large_result_keeps_its_snapshot_while_the_session_goes_on),
        SESSION_TEST(few_rows_may_make_more_than_fit_in_memory),
        SESSION_TEST(an_interrupt_stops_one_call),
        SESSION_TEST(misuse_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
