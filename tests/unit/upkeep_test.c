/* What only a program that keeps its folder open can see: a backup during writes, and writes after a full disk. */
#include "folders.h"
#include "silt.h"

#include <pthread.h>
#include <stdatomic.h>

#define LOAD(count)                                                                                                    \
    "CREATE TEMPORARY TABLE IF NOT EXISTS numbers" #count " (n BIGINT) WITH ('connector' = 'datagen',"                 \
    " 'rows-per-second' = '1000000000', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = "       \
    "'" #count "');"                                                                                                   \
    "INSERT INTO t (balance, note) SELECT 0, MD5(CAST(n AS STRING)) FROM numbers" #count

static int64_t last_number;
static atomic_bool is_stopping;

static bool on_rows(void *context, silt_rows *rows) {
    (void)context;
    last_number = silt_rows_integer(rows, 0, 0);
    return true;
}

static bool try_run(silt_session *session, const char *sql) {
    return silt_run(session, &(silt_script){sql, strlen(sql)}) == SILT_DONE;
}

static void expect(const silt_session *session, bool is_done) {
    if (!is_done)
        fail_msg("%s", silt_last_problem(session)->message);
}

static int64_t run(silt_session *session, const char *sql) {
    expect(session, try_run(session, sql));
    return last_number;
}

static silt_session *open_session(const char *name) {
    silt_session *session = silt_open(&(silt_config){.callbacks.on_rows = on_rows, .data_folder = inside(name)});
    run(session, "CREATE TABLE IF NOT EXISTS t (id BIGINT AUTO_INCREMENT PRIMARY KEY, balance BIGINT, note STRING) "
                 "WITH SYSTEM VERSIONING");
    return session;
}

static void *move_money(void *session) {
    for (int i = 1; !is_stopping; i++) {
        if (!try_run(session, i % 5 ? "UPDATE t SET balance = balance + id % 2 * 2 - 1 WHERE id <= 100" : "COMPACT"))
            return session;
    }
    return NULL;
}

TEST(a_backup_is_whole_while_writes_go_on) {
    silt_session *session = open_session("data");
    run(session, LOAD(1000));
    silt_session *writer = silt_connect(session, &(silt_config){0});
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, move_money, writer), 0);
    for (int i = 0; i < 8; i++) {
        int64_t moves = run(session, "SELECT MAX(balance) FROM t");
        expect(session, silt_backup(session, inside("backup")) == SILT_DONE);
        silt_session *copy = open_session("backup");
        assert_int_equal(run(copy, "SELECT SUM(balance) FROM t"), 0);
        assert_true(run(copy, "SELECT MAX(balance) FROM t") >= moves);
        expect(copy, silt_check(copy, NULL) == SILT_DONE);
        silt_close(copy);
        folder_remove_tree(inside("backup"));
    }
    is_stopping = true;
    void *failed;
    pthread_join(thread, &failed);
    expect(writer, !failed);
    silt_close(writer);
    silt_close(session);
}

TEST(writes_work_again_once_there_is_room) {
    static const struct {
        const char *sql;
        int64_t added_rows, added_balance;
    } writes[] = {
        {LOAD(3), 3},
        {LOAD(3000), 3000},
        {LOAD(100000), 100000},
        {"UPDATE t SET balance = balance + 1 WHERE id <= 1000", 0, 1000},
        {"COMPACT"},
    };
    silt_session *session = open_session("data");
    run(session, LOAD(1000));
    int64_t row_count = 1000;
    int64_t balance = 0;
    int failures = 0;
    for (int round = 0; round < 30; round++) {
        int64_t chosen = random_between(0, COUNT_OF(writes) - 1);
        bool has_room = round % 3 == 2;
        limit_files(has_room ? RLIM_INFINITY : (rlim_t)1 << random_between(8, 20));
        bool is_written = try_run(session, writes[chosen].sql);
        bool is_read = try_run(session, "SELECT COUNT(note) FROM t");
        limit_files(RLIM_INFINITY);
        expect(session, is_read && (is_written || !has_room));
        failures += !is_written;
        row_count += is_written * writes[chosen].added_rows;
        balance += is_written * writes[chosen].added_balance;
        assert_int_equal(last_number, row_count);
        if (round % 10 == 9) {
            silt_close(session);
            session = open_session("data");
        }
        assert_int_equal(run(session, "SELECT SUM(balance) FROM t"), balance);
    }
    assert_true(failures > 0);
    expect(session, silt_check(session, NULL) == SILT_DONE);
    silt_close(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_backup_is_whole_while_writes_go_on),
        FOLDER_TEST(writes_work_again_once_there_is_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
