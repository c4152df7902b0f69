/* Pins: the ended versions that a follower has yet to read outlast flushes, merges and restarts, and then go. */
#include "folders.h"

#include "store/follow.h"
#include "store/rows.h"
#include "table/backlog.h"

enum { ROWS = 100, OWNER = 7 };

static const store_column columns[] = {{1, STORAGE_I64}, {2, STORAGE_I64}};
static const int key_columns[] = {0};
static const store_layout unversioned = {columns, 2, {key_columns, 1}, false};

static silt_store *store;
static store_table_id table;

static int64_t commit(store_txn *txn) {
    store_stamp stamp;
    SUCCEEDS(store_enter(txn, INT64_MIN, &stamp, &err) && store_commit(txn, &err));
    store_end(&txn);
    return stamp.txn;
}

static int64_t overwrite_all(int64_t value) {
    int64_t keys[ROWS];
    int64_t values[ROWS];
    for (int i = 0; i < ROWS; i++) {
        keys[i] = i;
        values[i] = value;
    }
    silt_column cells[] = {rows_numbers(keys), rows_numbers(values)};
    SCOPED(arena_free) silt_arena arena = {0};
    const silt_value *duplicate;
    store_txn *txn = store_begin(store, NULL);
    SUCCEEDS(store_write(txn, table, STORE_LAST_WINS, &(silt_batch){ROWS, 2, cells}, &err));
    SUCCEEDS(store_settle(txn, table, &arena, &duplicate, &err));
    return commit(txn);
}

static int64_t start(void) {
    SUCCEEDS(store_open(test_folder, &store, &err));
    store_txn *txn = store_begin(store, NULL);
    table = store_new_table_id(txn);
    SUCCEEDS(store_create_table(txn, table, "t", &unversioned, &err));
    commit(txn);
    return overwrite_all(0);
}

static size_t versions_of(int64_t number) {
    SCOPED(store_end) store_txn *txn = store_begin(store, NULL);
    SCOPED(backlog_free) feed_backlog *backlog = backlog_new((feed_tables){&table, 1});
    SCOPED(arena_free) silt_arena arena = {0};
    silt_batch versions;
    bool is_held;
    SUCCEEDS(backlog_versions(backlog, txn, table, number, &arena, &versions, &is_held, &err));
    return versions.row_count;
}

static void save_pin(size_t count, int64_t after) {
    store_txn *txn = store_begin(store, NULL);
    store_save_pin(txn, OWNER, &table, count, after);
    commit(txn);
}

static void compact_and_restart(void) {
    SUCCEEDS(store_compact(store, 0, &err) && store_verify(store, &err));
    store_close(&store);
    SUCCEEDS(store_open(test_folder, &store, &err) && store_compact(store, 0, &err));
}

TEST(a_saved_pin_outlasts_a_restart) {
    save_pin(1, start());
    const int64_t first = overwrite_all(1);
    const int64_t second = overwrite_all(2);
    compact_and_restart();
    assert_int_equal(versions_of(first), 2 * ROWS);
    save_pin(1, first);
    compact_and_restart();
    assert_int_equal(versions_of(first), ROWS);
    assert_int_equal(versions_of(second), 2 * ROWS);
    save_pin(0, 0);
    compact_and_restart();
    assert_int_equal(versions_of(first), 0);
    store_close(&store);
}

/* Closing waits for upkeep, which would never end if it kept merging what it may not drop. */
TEST(merges_leave_pinned_versions_alone) {
    save_pin(1, start());
    int64_t commits[40];
    for (size_t i = 0; i < COUNT_OF(commits); i++) {
        commits[i] = overwrite_all((int64_t)i + 1);
        SUCCEEDS(store_flush(store, 0, &err));
    }
    store_close(&store);
    SUCCEEDS(store_open(test_folder, &store, &err));
    for (size_t i = 0; i < COUNT_OF(commits); i++)
        assert_int_equal(versions_of(commits[i]), 2 * ROWS);
    store_close(&store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_saved_pin_outlasts_a_restart),
        FOLDER_TEST(merges_leave_pinned_versions_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
