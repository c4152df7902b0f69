/* Appenders and feeds, through silt.h. */
#include "library.h"

#include <pthread.h>

static const int64_t second_us = 1000000;

static silt_string string(const char *text) {
    return silt_string_of(text, strlen(text));
}

static silt_feed *open_feed(const char *table) {
    silt_feed *feed = NULL;
    DONE(silt_feed_open(session, (silt_table_name){.name = table}, &feed));
    return feed;
}

static silt_status push_pair(silt_feed *feed, silt_change change, int64_t a, int64_t b) {
    uint8_t kind = (uint8_t)change;
    return silt_push(feed, &(silt_input){1, (silt_vector[]){{&a}, {&b}}, 2, &kind}, SILT_FOREVER);
}

TEST(an_append_is_an_insert) {
    DONE(try_sql("CREATE TABLE `odd name` (id INT AUTO_INCREMENT PRIMARY KEY, code VARCHAR(14) NOT NULL UNIQUE,"
                 " price DECIMAL(5, 2) CHECK (price > 0), tags ARRAY<INT>, state STRING DEFAULT 'new')"));
    silt_appender *appender = NULL;
    DONE(silt_appender_open(session, (silt_table_name){"public", "odd name"},
                            (const char *[]){"price", "code", "tags", NULL}, &appender));
    assert_string_equal(silt_appender_columns(appender)->columns[0].type, "DECIMAL(5, 2)");
    int64_t prices[] = {150, INT64_MAX};
    silt_string codes[] = {string("a"), string("éééééééééééééé")};
    const silt_datum tags[] = {{.nested = {&(silt_datum){.integer = 7}, 1}}, {.is_null = true}};
    silt_vector columns[] = {{prices, (uint8_t[]){0, 1}}, {codes}, {tags}};
    silt_input rows = {2, columns, 3};
    DONE(silt_append(appender, &rows));
    const char *appended = "1,a,1.50,[7],new;2,éééééééééééééé,null,null,new;";
    assert_string_equal(answer("SELECT * FROM `odd name` ORDER BY id"), appended);

    FAILS(silt_append(appender, &rows), "23505");
    codes[0] = string("b");
    codes[1] = string("\xff");
    FAILS(silt_append(appender, &rows), "22021");
    assert_non_null(strstr(silt_last_problem(session)->message, "row 1: column \"code\""));
    codes[1] = string("fifteen letters");
    FAILS(silt_append(appender, &rows), "22001");
    codes[1] = string("c");
    prices[0] = 100000;
    FAILS(silt_append(appender, &rows), "22003");
    prices[0] = -1;
    FAILS(silt_append(appender, &rows), "23514");
    prices[0] = 1;
    columns[1].nulls = columns[0].nulls;
    FAILS(silt_append(appender, &rows), "23502");
    columns[1].nulls = NULL;
    FAILS(silt_append(appender, &(silt_input){2, columns, 2}), "42804");
    FAILS(silt_append(appender, &(silt_input){2, columns, 3, (uint8_t[]){SILT_INSERT, SILT_DELETE}}), "22000");
    FAILS(silt_append(appender, &(silt_input){SIZE_MAX, columns, 3}), "54000");
    DONE(silt_append(appender, &(silt_input){0, columns, 3}));

    DONE(try_sql("BEGIN"));
    DONE(silt_append(appender, &rows));
    assert_string_equal(answer("SELECT COUNT(*) FROM `odd name`"), "4;");
    DONE(try_sql("ROLLBACK"));
    assert_string_equal(answer("SELECT * FROM `odd name` ORDER BY id"), appended);
    DONE(try_sql("DROP TABLE `odd name`"));
    FAILS(silt_append(appender, &rows), "42P01");
    close_session(NULL);
    assert_int_equal(silt_append(appender, &rows), SILT_FAILED);
    silt_appender_close(appender);
}

TEST(only_the_right_kind_of_table_opens) {
    DONE(try_sql("CREATE TABLE kept (id INT); CREATE TABLE fed (id INT) WITH ('connector' = 'push')"));
    silt_appender *appender = NULL;
    silt_feed *feed = NULL;
    FAILS(silt_appender_open(session, (silt_table_name){.name = "fed"}, NULL, &appender), "42809");
    FAILS(silt_appender_open(session, (silt_table_name){.name = "kept"}, (const char *[]){"di", NULL}, &appender),
          "42703");
    FAILS(silt_feed_open(session, (silt_table_name){.name = "kept"}, &feed), "42809");
    FAILS(silt_feed_open(session, (silt_table_name){.name = "absent"}, &feed), "42P01");
    FAILS(try_sql("CREATE TABLE u (id INT) WITH ('connector' = 'push', 'changelog-mode' = 'upsert')"), "42P16");
}

TEST(a_window_closes_when_the_watermark_passes) {
    DONE(try_sql("CREATE TABLE e (ts TIMESTAMP(3), n INT, WATERMARK FOR ts AS ts) WITH ('connector' = 'push')"));
    silt_statement *sums = prepare("SELECT SUM(n) FROM e GROUP BY TUMBLE(ts, INTERVAL '10' SECOND)");
    silt_feed *feed = open_feed("e");
    DONE(silt_execute(sums));
    assert_int_equal(push_pair(feed, SILT_INSERT, 1 * second_us, 1), SILT_DONE);
    assert_int_equal(push_pair(feed, SILT_INSERT, 2 * second_us, 2), SILT_DONE);
    silt_rows *rows = NULL;
    assert_int_equal(silt_fetch(sums, 20, &rows), SILT_TIMED_OUT);
    assert_int_equal(push_pair(feed, SILT_INSERT, 11 * second_us, 4), SILT_DONE);
    assert_int_equal(silt_rows_integer(fetch(sums), 0, 0), 3);

    assert_int_equal(push_pair(feed, SILT_DELETE, 11 * second_us, 4), SILT_FAILED);
    assert_int_equal(push_pair(feed, SILT_INSERT, 11 * second_us, INT64_MAX), SILT_FAILED);
    int64_t zero = 0;
    assert_int_equal(silt_push(feed, &(silt_input){1, (silt_vector[]){{&zero, (uint8_t[]){1}}, {&zero}}, 2}, 0),
                     SILT_FAILED);
    assert_string_equal(silt_feed_problem(feed)->sqlstate, "23502");
    silt_push_end(feed);
    assert_string_equal(rest_of(sums), "4;");
    assert_int_equal(push_pair(feed, SILT_INSERT, 0, 0), SILT_FAILED);
    assert_string_equal(silt_feed_problem(feed)->sqlstate, "55000");
    silt_feed_close(feed);

    feed = open_feed("e");
    assert_int_equal(push_pair(feed, SILT_INSERT, 0, 9), SILT_DONE);
    silt_push_end(feed);
    assert_string_equal(outcome_of(sums), "9;");
    silt_feed_close(feed);
    silt_finalize(sums);
}

TEST(a_window_closes_by_the_clock) {
    DONE(try_sql("CREATE TABLE e (a INT, b INT, seen AS PROCTIME()) WITH ('connector' = 'push')"));
    silt_statement *sums = prepare("SELECT SUM(a + b) FROM e GROUP BY TUMBLE(seen, INTERVAL '0.05' SECOND)");
    silt_feed *feed = open_feed("e");
    assert_int_equal(silt_feed_columns(feed)->column_count, 2);
    DONE(silt_execute(sums));
    assert_int_equal(push_pair(feed, SILT_INSERT, 1, 2), SILT_DONE);
    assert_int_equal(silt_rows_integer(fetch(sums), 0, 0), 3);
    silt_finalize(sums);
    assert_int_equal(push_pair(feed, SILT_INSERT, 1, 2), SILT_STOPPED);
    silt_feed_close(feed);
}

TEST(upserts_become_changes) {
    DONE(try_sql("CREATE TABLE u (id INT, n INT, PRIMARY KEY (id) NOT ENFORCED)"
                 " WITH ('connector' = 'push', 'changelog-mode' = 'upsert')"));
    silt_feed *feed = open_feed("u");
    assert_int_equal(push_pair(feed, SILT_INSERT, 1, 10), SILT_DONE);
    assert_int_equal(push_pair(feed, SILT_UPDATE_AFTER, 1, 11), SILT_DONE);
    assert_int_equal(push_pair(feed, SILT_UPDATE_BEFORE, 1, 11), SILT_FAILED);
    assert_int_equal(push_pair(feed, SILT_DELETE, 1, 0), SILT_DONE);
    silt_push_end(feed);
    silt_feed_close(feed);
    assert_string_equal(answer("SELECT id, n FROM u"), "1,10;-U 1,10;+U 1,11;-D 1,11;");
}

enum { PUSHED_ROWS = 400000, MOST_BATCH = 5000 };

typedef struct {
    silt_feed *feed;
    int64_t producer;
    silt_status status;
    pthread_t thread;
} producer;

static void *produce(void *untyped) {
    producer *self = untyped;
    static const char note[] = "long enough to be borrowed";
    int64_t *who = calloc(MOST_BATCH, sizeof *who);
    int64_t *numbers = calloc(MOST_BATCH, sizeof *numbers);
    silt_string *notes = calloc(MOST_BATCH, sizeof *notes);
    for (int64_t sent = 0; sent < PUSHED_ROWS && self->status == SILT_DONE;) {
        size_t count = 1 + hash_word(HASH_SEED, (uint64_t)sent) % MOST_BATCH;
        count = MIN(count, (size_t)(PUSHED_ROWS - sent));
        for (size_t i = 0; i < count; i++, sent++) {
            who[i] = self->producer;
            numbers[i] = sent;
            notes[i] = silt_string_of(note, (size_t)sent % sizeof note);
        }
        self->status =
            silt_push(self->feed, &(silt_input){count, (silt_vector[]){{who}, {numbers}, {notes}}, 3}, SILT_FOREVER);
    }
    free(who);
    free(numbers);
    free(notes);
    return NULL;
}

static void start_producer(producer *self, int64_t number) {
    *self = (producer){open_feed("e"), number};
    pthread_create(&self->thread, NULL, produce, self);
}

static silt_status finish_producer(producer *self) {
    pthread_join(self->thread, NULL);
    silt_feed_close(self->feed);
    return self->status;
}

static const char produced_table[] = "CREATE TABLE e (who INT, n BIGINT, note STRING) WITH ('connector' = 'push')";

TEST(every_reader_gets_every_row_of_every_thread_in_order) {
    DONE(try_sql(produced_table));
    silt_statement *all = prepare("SELECT who, n, CHAR_LENGTH(note) FROM e");
    silt_statement *last = prepare("SELECT n FROM e WHERE n = 399999");
    DONE(silt_execute(all));
    DONE(silt_execute(last));
    producer producers[2];
    for (int i = 0; i < 2; i++)
        start_producer(&producers[i], i);
    int64_t next[2] = {0, 0};
    while (next[0] < PUSHED_ROWS || next[1] < PUSHED_ROWS) {
        silt_rows *rows = fetch(all);
        const int64_t *who = silt_rows_column(rows, 0).values;
        const int64_t *numbers = silt_rows_column(rows, 1).values;
        const int64_t *lengths = silt_rows_column(rows, 2).values;
        for (size_t i = 0; i < silt_rows_count(rows); i++)
            assert_true(numbers[i] == next[who[i]]++ && lengths[i] == numbers[i] % 27);
    }
    silt_push_end(producers[0].feed);
    for (int i = 0; i < 2; i++)
        assert_int_equal(finish_producer(&producers[i]), SILT_DONE);
    assert_null(fetch(all));
    assert_string_equal(rest_of(last), "399999;399999;");
    silt_finalize(all);
    silt_finalize(last);
}

TEST(a_full_stream_holds_back_its_feeds_until_the_session_closes) {
    DONE(try_sql(produced_table));
    silt_feed *feed = open_feed("e");
    int64_t zero = 0;
    silt_string empty = string("");
    silt_input row = {1, (silt_vector[]){{&zero}, {&zero}, {&empty}}, 3};
    size_t taken = 0;
    while (silt_push(feed, &row, 0) == SILT_DONE)
        taken++;
    assert_int_equal(taken, 65536);
    assert_int_equal(silt_push(feed, &row, 5), SILT_TIMED_OUT);
    producer blocked;
    start_producer(&blocked, 0);
    close_session(NULL);
    assert_int_equal(finish_producer(&blocked), SILT_STOPPED);
    assert_int_equal(silt_push(feed, &row, SILT_FOREVER), SILT_STOPPED);
    silt_feed_close(feed);
}

TEST(a_prepared_job_outlives_its_statement) {
    DONE(try_sql("CREATE TABLE e (a INT, b INT) WITH ('connector' = 'push');"
                 "CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole')"));
    silt_statement *job = prepare("INSERT INTO nowhere SELECT a / (b - ?) FROM e");
    DONE(silt_bind_integer(job, 1, 7));
    DONE(silt_execute(job));
    DONE(silt_bind_integer(job, 1, 8));
    silt_finalize(job);
    silt_feed *feed = open_feed("e");
    assert_int_equal(push_pair(feed, SILT_INSERT, 1, 7), SILT_DONE);
    FAILS(silt_wait(session), "22012");
    assert_int_equal(push_pair(feed, SILT_INSERT, 1, 1), SILT_STOPPED);
    silt_feed_close(feed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(an_append_is_an_insert),
        SESSION_TEST(only_the_right_kind_of_table_opens),
        SESSION_TEST(a_window_closes_when_the_watermark_passes),
        SESSION_TEST(a_window_closes_by_the_clock),
        SESSION_TEST(upserts_become_changes),
        SESSION_TEST(every_reader_gets_every_row_of_every_thread_in_order),
        SESSION_TEST(a_full_stream_holds_back_its_feeds_until_the_session_closes),
        SESSION_TEST(a_prepared_job_outlives_its_statement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
