/* What the tests of silt.h share. */
#pragma once

#include "checks.h"
#include "silt.h"

#include <string.h>

static silt_session *session;

static inline int open_session(__attribute__((unused)) void **unused) {
    session = silt_open(&(silt_config){.threads = 2});
    const char sql[] = "SET 'table.local-time-zone' = 'UTC'";
    return (int)silt_run(session, &(silt_script){sql, strlen(sql)});
}

static inline int close_session(__attribute__((unused)) void **unused) {
    silt_close(session);
    session = NULL;
    return 0;
}

#define SESSION_TEST(name) cmocka_unit_test_setup_teardown(name, open_session, close_session)

#define DONE(call)                                                                                                     \
    do {                                                                                                               \
        silt_status status_ = (call);                                                                                  \
        if (status_ != SILT_DONE)                                                                                      \
            fail_msg("status %d: %s", status_, status_ == SILT_FAILED ? silt_last_problem(session)->message : "");     \
    } while (0)

#define FAILS(call, state)                                                                                             \
    do {                                                                                                               \
        assert_int_equal((call), SILT_FAILED);                                                                         \
        assert_string_equal(silt_last_problem(session)->sqlstate, state);                                              \
    } while (0)

static inline silt_status try_sql(const char *sql) {
    return silt_run(session, &(silt_script){sql, strlen(sql)});
}

static inline silt_statement *prepare(const char *sql) {
    silt_statement *statement = NULL;
    DONE(silt_prepare(session, sql, &statement));
    return statement;
}

static inline silt_rows *fetch(silt_statement *statement) {
    enum { PATIENCE_MS = 60000 };
    silt_rows *rows = NULL;
    DONE(silt_fetch(statement, PATIENCE_MS, &rows));
    return rows;
}

/* The rest of a result, as in "1,a;-D 2,null;". Lasts until the next call. */
static inline const char *rest_of(silt_statement *statement) {
    static char text[1 << 16];
    FILE *out = fmemopen(text, sizeof text, "w");
    text[0] = '\0';
    const silt_result *result = NULL;
    DONE(silt_describe(statement, &result));
    for (silt_rows *rows; (rows = fetch(statement));) {
        for (size_t row = 0; row < silt_rows_count(rows); row++) {
            if (strcmp(silt_rows_op(rows, row), "+I") != 0)
                fprintf(out, "%s ", silt_rows_op(rows, row));
            for (int column = 0; column < result->column_count; column++) {
                size_t length = 0;
                const char *value = silt_rows_text(rows, row, column, &length);
                fprintf(out, "%.*s%c", value ? (int)length : 4, value ? value : "null",
                        column + 1 < result->column_count ? ',' : ';');
            }
        }
    }
    fclose(out);
    return text;
}

static inline const char *outcome_of(silt_statement *statement) {
    DONE(silt_execute(statement));
    return rest_of(statement);
}

static inline const char *answer(const char *sql) {
    silt_statement *statement = prepare(sql);
    const char *text = outcome_of(statement);
    silt_finalize(statement);
    return text;
}

/* Appends the numbers from `first` on to a table's column `id`. */
static inline void append_ids(const char *table, int64_t first, size_t count) {
    int64_t *ids = calloc(count, sizeof *ids);
    for (size_t i = 0; i < count; i++)
        ids[i] = first + (int64_t)i;
    silt_appender *appender = NULL;
    DONE(silt_appender_open(session, (silt_table_name){.name = table}, (const char *[]){"id", NULL}, &appender));
    DONE(silt_append(appender, &(silt_input){count, &(silt_vector){ids}, 1}));
    silt_appender_close(appender);
    free(ids);
}
