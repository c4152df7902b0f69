/* Definitions as several sessions see them. */
#include "checks.h"

#include <silt.h>
#include <string.h>

static silt_session *first, *second;
static char printed[4096];

static bool keep_text(__attribute__((unused)) void *context, const char *lines, size_t length) {
    size_t used = strlen(printed);
    snprintf(printed + used, sizeof printed - used, "%.*s", (int)length, lines);
    return true;
}

static int open_sessions(__attribute__((unused)) void **unused) {
    silt_config config = {.form = SILT_FORM_CHANGELOG, .callbacks.on_text = keep_text};
    first = silt_open(&config);
    second = silt_connect(first, &config);
    return 0;
}

static int close_sessions(__attribute__((unused)) void **unused) {
    silt_close(first);
    silt_close(second);
    return 0;
}

/* What the script prints, or else its SQLSTATE. */
static const char *answer(silt_session *session, const char *sql) {
    printed[0] = '\0';
    if (silt_run(session, &(silt_script){sql, strlen(sql)}) != SILT_DONE)
        return silt_last_problem(session)->sqlstate;
    return printed;
}

#define GIVES(session, sql, expected) assert_string_equal(answer(session, sql), expected)

static void both_make_the_first_definitions_at_once(__attribute__((unused)) void **unused) {
    GIVES(first, "BEGIN; CREATE TABLE a (x INT)", "");
    GIVES(second, "BEGIN; CREATE TABLE b (x INT); SHOW TABLES", "+I[b]\n");
    GIVES(first, "COMMIT; SHOW TABLES", "+I[a]\n");
    GIVES(second, "SHOW TABLES; COMMIT; SHOW TABLES", "+I[b]\n+I[a]\n+I[b]\n");
    GIVES(first, "SHOW TABLES; SELECT COUNT(*) FROM silt.audit", "+I[a]\n+I[b]\n+I[2]\n");
}

static void one_name_is_created_once(__attribute__((unused)) void **unused) {
    GIVES(first, "BEGIN; CREATE TABLE a (x INT); INSERT INTO a VALUES (1)", "");
    GIVES(second, "CREATE VIEW a AS SELECT 2", "");
    GIVES(first, "COMMIT", "40001");
    GIVES(first, "SELECT * FROM a", "+I[2]\n");
}

static void changes_and_drops_are_followed(__attribute__((unused)) void **unused) {
    GIVES(first, "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS x; CREATE FUNCTION f() AS '1'", "");
    GIVES(second, "SELECT *, f() FROM s.t", "+I[1, 1]\n");
    GIVES(first, "ALTER TABLE s.t ADD y INT DEFAULT 2, RENAME TO u; CREATE OR REPLACE FUNCTION F() AS '3'", "");
    GIVES(second, "SELECT *, f() FROM s.u; SHOW TABLES FROM s", "+I[1, 2, 3]\n+I[u]\n");
    GIVES(second, "BEGIN", "");
    GIVES(first, "DROP SCHEMA s CASCADE; DROP FUNCTION f", "");
    GIVES(second, "SELECT * FROM s.u; COMMIT; SHOW DATABASES; SHOW USER FUNCTIONS", "+I[1, 2]\n+I[public]\n");
}

static void altering_conflicts_with_writing(__attribute__((unused)) void **unused) {
    GIVES(first, "CREATE TABLE t (x INT); BEGIN; INSERT INTO t VALUES (-1)", "");
    GIVES(second, "ALTER TABLE t ADD CHECK (x > 0)", "");
    GIVES(first, "COMMIT", "40001");
    GIVES(first, "BEGIN; ALTER TABLE t ALTER x SET NOT NULL", "");
    GIVES(second, "INSERT INTO t VALUES (NULL)", "");
    GIVES(first, "COMMIT", "40001");
    GIVES(first, "BEGIN; INSERT INTO t VALUES (5)", "");
    GIVES(second, "CREATE OR REPLACE TABLE t (y STRING)", "");
    GIVES(first, "COMMIT", "40001");
}

static void nothing_is_left_in_a_dropped_schema(__attribute__((unused)) void **unused) {
    GIVES(first, "CREATE SCHEMA s; BEGIN; CREATE TABLE s.t (x INT)", "");
    GIVES(second, "DROP SCHEMA s", "");
    GIVES(first, "COMMIT", "40001");
    GIVES(first, "CREATE SCHEMA s; BEGIN; DROP SCHEMA s", "");
    GIVES(second, "CREATE TABLE s.t (x INT)", "");
    GIVES(first, "COMMIT", "40001");
    GIVES(first, "SHOW TABLES FROM s", "+I[t]\n");
}

static void temporary_tables_are_private(__attribute__((unused)) void **unused) {
    GIVES(first, "CREATE TEMPORARY TABLE t AS SELECT 1 AS x", "");
    GIVES(second, "SHOW TABLES; CREATE TABLE t AS SELECT 2 AS x; CREATE TEMPORARY TABLE u (x INT)", "");
    silt_close(second);
    second = NULL;
    GIVES(first, "SELECT * FROM t; DROP TABLE t; SELECT * FROM t", "+I[1]\n+I[2]\n");
}

#define SESSIONS_TEST(name) cmocka_unit_test_setup_teardown(name, open_sessions, close_sessions)

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSIONS_TEST(both_make_the_first_definitions_at_once), SESSIONS_TEST(one_name_is_created_once),
        SESSIONS_TEST(changes_and_drops_are_followed),          SESSIONS_TEST(altering_conflicts_with_writing),
        SESSIONS_TEST(nothing_is_left_in_a_dropped_schema),     SESSIONS_TEST(temporary_tables_are_private),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
