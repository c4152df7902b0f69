/* Silt inside a program: a table that remembers, and a stream that the program feeds.
 *
 *     cc ledger.c $(pkg-config --cflags --libs silt) -o ledger && ./ledger
 */
#include <silt.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static silt_session *session;

static void check(silt_status status) {
    if (status == SILT_DONE)
        return;
    fprintf(stderr, "ledger: %s\n", status == SILT_FAILED ? silt_last_problem(session)->message : "stopped");
    exit(EXIT_FAILURE);
}

static void run(const char *sql) {
    check(silt_run(session, &(silt_script){.text = sql, .length = strlen(sql)}));
}

static silt_statement *prepare(const char *sql) {
    silt_statement *statement = NULL;
    check(silt_prepare(session, sql, &statement));
    return statement;
}

/* NULL at the end of the result. */
static silt_rows *fetch(silt_statement *statement) {
    silt_rows *rows = NULL;
    check(silt_fetch(statement, SILT_FOREVER, &rows));
    return rows;
}

static void open_accounts(void) {
    run("CREATE TABLE accounts (id BIGINT PRIMARY KEY, owner STRING NOT NULL, cents BIGINT DEFAULT 10000)"
        " WITH SYSTEM VERSIONING");
    const int64_t ids[] = {1, 2};
    const silt_string owners[] = {silt_string_of("bakery", 6), silt_string_of("mill", 4)};
    const silt_vector columns[] = {{.values = ids}, {.values = owners}};

    silt_appender *appender = NULL;
    check(silt_appender_open(session, (silt_table_name){.name = "accounts"}, (const char *[]){"id", "owner", NULL},
                             &appender));
    check(silt_append(appender, &(silt_input){.row_count = 2, .columns = columns, .column_count = 2}));
    silt_appender_close(appender);
}

static void transfer(int64_t from, int64_t to, int64_t cents) {
    silt_statement *change = prepare("UPDATE accounts SET cents = cents + $1 WHERE id = $2");
    run("BEGIN");
    check(silt_bind_integer(change, 1, -cents));
    check(silt_bind_integer(change, 2, from));
    check(silt_execute(change));
    check(silt_bind_integer(change, 1, cents));
    check(silt_bind_integer(change, 2, to));
    check(silt_execute(change));
    run("COMMIT");
    silt_finalize(change);
}

static void print_history(const char *owner) {
    silt_statement *history =
        prepare("SELECT cents FROM accounts FOR SYSTEM_TIME ALL WHERE owner = ? ORDER BY ROW_START_TXN");
    check(silt_bind_text(history, 1, owner, strlen(owner)));
    check(silt_execute(history));
    for (silt_rows *rows; (rows = fetch(history));) {
        const int64_t *cents = silt_rows_column(rows, 0).values;
        for (size_t i = 0; i < silt_rows_count(rows); i++)
            printf("%s had %" PRId64 "\n", owner, cents[i]);
    }
    silt_finalize(history);
}

static void total_payments_by_minute(void) {
    run("CREATE TABLE payments (paid TIMESTAMP(3), cents BIGINT, WATERMARK FOR paid AS paid)"
        " WITH ('connector' = 'push')");
    silt_statement *totals = prepare(
        "SELECT window_start, SUM(cents) FROM TABLE(TUMBLE(TABLE payments, DESCRIPTOR(paid), INTERVAL '1' MINUTE))"
        " GROUP BY window_start, window_end");
    check(silt_execute(totals));

    const int64_t second_us = 1000000;
    const int64_t new_year_us = 1704067200 * second_us;
    const int64_t times[] = {new_year_us, new_year_us + 30 * second_us, new_year_us + 70 * second_us};
    const int64_t cents[] = {250, 100, 75};
    const silt_vector columns[] = {{.values = times}, {.values = cents}};

    silt_feed *feed = NULL;
    check(silt_feed_open(session, (silt_table_name){.name = "payments"}, &feed));
    if (silt_push(feed, &(silt_input){.row_count = 3, .columns = columns, .column_count = 2}, SILT_FOREVER) ==
        SILT_FAILED)
        fprintf(stderr, "ledger: %s\n", silt_feed_problem(feed)->message);
    silt_push_end(feed);
    silt_feed_close(feed);

    for (silt_rows *rows; (rows = fetch(totals));) {
        for (size_t i = 0; i < silt_rows_count(rows); i++) {
            size_t length = 0;
            const char *minute = silt_rows_text(rows, i, 0, &length);
            printf("%.*s paid %" PRId64 "\n", (int)length, minute, silt_rows_integer(rows, i, 1));
        }
    }
    silt_finalize(totals);
}

int main(int argc, char **argv) {
    session = silt_open(&(silt_config){.data_folder = argc > 1 ? argv[1] : NULL});
    check(silt_is_open(session) ? SILT_DONE : SILT_FAILED);
    open_accounts();
    transfer(1, 2, 2500);
    print_history("bakery");
    total_payments_by_minute();
    silt_close(session);
    return 0;
}
