/* ERASE and DELETE HISTORY, beside open transactions, commits under way and a disk that was full. */
#include "folders.h"
#include "library.h"
#include "store/engine.h"
#include "store/rows.h"

#include <ftw.h>
#include <unistd.h>

/* The greatest of its column, and so also the limit of a block, which is stored as it is. */
#define SECRET "~Hj3Lm8Bn5Cd1Fg"

static silt_session *other;

static int open_both(void **unused) {
    int status = make_test_folder(unused);
    session = silt_open(&(silt_config){.data_folder = inside("data")});
    other = silt_connect(session, &(silt_config){0});
    return status;
}

static int close_both(void **unused) {
    silt_close(other);
    close_session(unused);
    return remove_test_folder(unused);
}

static void run_other(const char *sql) {
    if (silt_run(other, &(silt_script){sql, strlen(sql)}) != SILT_DONE)
        fail_msg("%s", silt_last_problem(other)->message);
}

static int find_secret(const char *path, const struct stat *facts, int kind) {
    FILE *file = kind == FTW_F ? fopen(path, "rb") : NULL;
    if (!file)
        return 0;
    char *bytes = malloc((size_t)facts->st_size + 1);
    bool is_found = memmem(bytes, fread(bytes, 1, (size_t)facts->st_size, file), SECRET, strlen(SECRET)) != NULL;
    free(bytes);
    fclose(file);
    return is_found;
}

static bool is_secret_on_disk(void) {
    return ftw(test_folder, find_secret, 4) == 1;
}

static void add_people(void) {
    DONE(try_sql("CREATE TABLE people (id BIGINT PRIMARY KEY, name STRING) WITH SYSTEM VERSIONING;"
                 "CREATE INDEX by_name ON people (name);"
                 "INSERT INTO people VALUES (1, 'Ada'), (2, '" SECRET "'); COMPACT"));
    assert_true(is_secret_on_disk());
}

static void erase_secret(void) {
    DONE(try_sql("ERASE FROM people WHERE id = 2"));
    assert_false(is_secret_on_disk());
    assert_string_equal(answer("SELECT * FROM people"), "1,Ada;");
}

TEST(erase_reaches_what_a_full_disk_kept_from_being_deleted) {
    add_people();
    run_other("BEGIN; SELECT * FROM people");
    DONE(try_sql("INSERT INTO people VALUES (3, 'Bo'); DELETE FROM people WHERE id = 3; COMPACT"));
    limit_files(1);
    silt_status status = try_sql("INSERT INTO people VALUES (4, 'Cy')");
    silt_status ended = silt_run(other, &(silt_script){"ROLLBACK", strlen("ROLLBACK")});
    limit_files(RLIM_INFINITY);
    assert_int_equal(status, SILT_FAILED);
    DONE(ended);
    erase_secret();
}

TEST(erase_reaches_a_dropped_index_that_a_snapshot_holds) {
    add_people();
    run_other("BEGIN; SELECT * FROM people");
    DONE(try_sql("DROP INDEX by_name"));
    erase_secret();
}

TEST(a_read_past_the_snapshot_is_never_partial) {
    DONE(try_sql("CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT) WITH SYSTEM VERSIONING;"
                 "INSERT INTO t VALUES (1, 10), (2, 20); BEGIN"));
    long long snapshot = strtoll(answer("SELECT MAX(txn) FROM silt.transactions"), NULL, 10);
    char sql[128];
    snprintf(sql, sizeof sql, "SELECT SUM(n) FROM t FOR SYSTEM_TIME AS OF TRANSACTION %lld", snapshot + 1);
    run_other("UPDATE t SET n = 11 WHERE id = 1; UPDATE t SET n = 21 WHERE id = 2");
    assert_string_equal(answer(sql), "31;");
    run_other("DELETE HISTORY FROM t");
    FAILS(try_sql(sql), SILT_CONFLICT);
}

/* A transaction that holds a table may build on an erasure that is not yet durable. */

enum { TABLE = STORE_FIRST_FREE_ID };

static void insert_id(store_txn *txn, int64_t id) {
    silt_column column = rows_numbers(&id);
    const silt_value *duplicate;
    SUCCEEDS(store_write(txn, TABLE, STORE_STRICT, &(silt_batch){.row_count = 1, .column_count = 1, .columns = &column},
                         &err));
    SUCCEEDS(store_settle(txn, TABLE, &txn->arena, &duplicate, &err));
}

static void *commit(void *txn) {
    store_stamp stamp;
    silt_error failure;
    return store_enter(txn, INT64_MIN, &stamp, &failure) && store_commit(txn, &failure) ? txn : NULL;
}

/* Stands for a commit whose sync is slow, and waits until another has queued behind it. */
static void queue_behind(silt_store *store, commit_ticket *slow, store_txn *txn, pthread_t *thread) {
    pthread_mutex_lock(&store->lock);
    store->queue = store->queue_last = slow;
    assert_int_equal(pthread_create(thread, NULL, commit, txn), 0);
    while (!slow->next) {
        pthread_mutex_unlock(&store->lock);
        usleep(1000);
        pthread_mutex_lock(&store->lock);
    }
    pthread_mutex_unlock(&store->lock);
}

static void let_through(silt_store *store, const commit_ticket *slow, pthread_t thread) {
    pthread_mutex_lock(&store->lock);
    store->queue = slow->next;
    pthread_cond_signal(&store->queue->wake);
    pthread_mutex_unlock(&store->lock);
    void *committed;
    pthread_join(thread, &committed);
    assert_non_null(committed);
}

TEST(a_purge_spares_what_was_written_after_the_erasure) {
    const store_layout layout = {&(store_column){1, STORAGE_I64, NULL_VALUE}, 1, {(const int[]){0}, 1}, true};
    const store_given_table table = {TABLE, "t", &layout};
    silt_store *store;
    SUCCEEDS(store_open_with(inside("data"), &table, 1, &store, &err));
    store->small_bytes = 0;
    store_txn *eraser = store_begin(store, NULL);
    silt_column nothing[] = {{.type = &type_bigint}, {.type = &type_bigint}};
    SUCCEEDS(store_erase(eraser, TABLE, &(silt_batch){.column_count = 2, .columns = nothing}, &err));
    commit_ticket slow = {0};
    pthread_t thread;
    queue_behind(store, &slow, eraser, &thread);
    store_txn *writer = store_begin(store, &(store_txn_options){.held = &table.id, .held_count = 1});
    insert_id(writer, 7);
    let_through(store, &slow, thread);
    store_end(&eraser);
    SUCCEEDS(store_purge(store, &err));
    assert_non_null(commit(writer));
    store_end(&writer);
    store_close(&store);

    SUCCEEDS(store_open_with(inside("data"), &table, 1, &store, &err));
    SUCCEEDS(store_verify(store, &err));
    store_close(&store);
}

#define TWO_SESSION_TEST(name) cmocka_unit_test_setup_teardown(name, open_both, close_both)

int main(void) {
    const struct CMUnitTest tests[] = {
        TWO_SESSION_TEST(erase_reaches_what_a_full_disk_kept_from_being_deleted),
        TWO_SESSION_TEST(erase_reaches_a_dropped_index_that_a_snapshot_holds),
        TWO_SESSION_TEST(a_read_past_the_snapshot_is_never_partial),
        FOLDER_TEST(a_purge_spares_what_was_written_after_the_erasure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
