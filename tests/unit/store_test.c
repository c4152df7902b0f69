/* The store's corners that the model test does not reach: threads, clocks, large steps, and changes of layout. */
#include "folders.h"

#include "base/clock.h"
#include "store/keys.h"
#include "store/rows.h"
#include "store/store.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum { KEY, VALUE, PADDING, WIDTH, PADDING_BYTES = 1000 };

static const store_column columns[WIDTH] = {{1, STORAGE_I64}, {2, STORAGE_I64}, {3, STORAGE_TEXT}};
static const int key_columns[] = {KEY};
static const store_layout versioned = {columns, WIDTH, {key_columns, 1}, true};
static const store_layout unversioned = {columns, WIDTH, {key_columns, 1}, false};

static silt_store *store;
static store_table_id table;

static bool try_commit(store_txn *txn, int64_t time_us, store_stamp *stamp, silt_error *error) {
    bool is_done = store_enter(txn, time_us, stamp, error) && store_commit(txn, error);
    store_end(&txn);
    return is_done;
}

static store_stamp commit(store_txn *txn) {
    store_stamp stamp;
    SUCCEEDS(try_commit(txn, INT64_MIN, &stamp, &err));
    return stamp;
}

static store_txn *begin(void) {
    return store_begin(store, &(store_txn_options){.user = "tester"});
}

static void create(const store_layout *layout) {
    store_txn *txn = begin();
    table = store_new_table_id(txn);
    SUCCEEDS(store_create_table(txn, table, "t", layout, &err));
    commit(txn);
}

static void start(const store_layout *layout) {
    SUCCEEDS(store_open(test_folder, &store, &err));
    create(layout);
}

static void restart(void) {
    store_close(&store);
    SUCCEEDS(store_open(test_folder, &store, &err));
}

static void finish(void) {
    SUCCEEDS(store_verify(store, &err));
    store_close(&store);
}

/* Changes to the keys (first + i * stride) % modulus. */
typedef struct {
    silt_row_kind kind;
    int64_t first, count, value, stride, modulus;
    size_t padding;
    bool is_upsert;
} series;

static bool write_series(store_txn *txn, series rows, silt_error *error) {
    static const char padding[PADDING_BYTES] = "padding";
    SCOPED(arena_free) silt_arena arena = {0};
    for (int64_t done = 0; done < rows.count; done += BATCH_DEFAULT_ROWS) {
        size_t count = (size_t)MIN(rows.count - done, BATCH_DEFAULT_ROWS);
        silt_batch batch = batch_new(&arena, WIDTH, count);
        batch.columns[KEY] = column_new(&arena, &type_bigint, count);
        for (size_t i = 0; i < count; i++) {
            int64_t key = rows.first + (done + (int64_t)i) * MAX(rows.stride, 1);
            batch.columns[KEY].i64[i] = rows.modulus ? key % rows.modulus : key;
        }
        batch.columns[VALUE] = column_repeat(&arena, &type_bigint, (silt_value){.i64 = rows.value}, count);
        batch.columns[PADDING] =
            column_repeat(&arena, &type_bytes, (silt_value){.text = text_view(padding, rows.padding)}, count);
        batch.kinds = memset(arena_alloc(&arena, count), rows.kind, count);
        TRY(store_write(txn, table, rows.is_upsert ? STORE_LAST_WINS : STORE_STRICT, &batch, error));
        arena_reset(&arena);
    }
    return true;
}

/* Gives the key that is taken twice, or -1. */
static int64_t settle(store_txn *txn) {
    SCOPED(arena_free) silt_arena arena = {0};
    const silt_value *duplicate;
    SUCCEEDS(store_settle(txn, table, &arena, &duplicate, &err));
    return duplicate ? duplicate->i64 : -1;
}

static void step(store_txn *txn, series rows) {
    SUCCEEDS(write_series(txn, rows, &err));
    assert_int_equal(settle(txn), -1);
}

static store_stamp change(series rows) {
    store_txn *txn = begin();
    step(txn, rows);
    return commit(txn);
}

typedef struct {
    int64_t count, sum;
} total;

static bool add_up(store_txn *txn, const store_query *query, int column, total *out, silt_error *error) {
    SCOPED(arena_free) silt_arena arena = {0};
    store_scan *scan;
    *out = (total){0};
    TRY(store_scan_open(txn, query, false, &arena, &scan, error));
    for (size_t p = 0; p < store_piece_count(scan); p++) {
        store_piece *piece;
        size_t count;
        silt_column values;
        TRY(store_piece_open(scan, p, &arena, &piece, &count, error));
        TRY(store_piece_column(piece, column, 0, NULL, count, &values, error));
        out->count += (int64_t)count;
        for (size_t i = 0; i < count; i++)
            out->sum += column_is_null(&values, i) ? 0 : values.i64[i];
    }
    return true;
}

static void expect_in(store_txn *txn, store_sight sight, store_window window, int column, total expected) {
    total found;
    SUCCEEDS(add_up(txn, &(store_query){table, sight, window}, column, &found, &err));
    assert_int_equal(found.count, expected.count);
    assert_int_equal(found.sum, expected.sum);
}

static void expect(store_window window, int column, total expected) {
    SCOPED(store_end) store_txn *txn = begin();
    expect_in(txn, STORE_SEES_OWN, window, column, expected);
}

static store_window as_of(int64_t time_us) {
    return (store_window){STORE_ANY, {INT64_MIN, time_us}, STORE_ANY, {time_us + 1, INT64_MAX}};
}

static silt_value odd_value(silt_arena *arena, silt_storage storage) {
    static const double doubles[] = {-INFINITY, -1.5, -0.0, 0.0, 1e-300, 2, INFINITY, NAN, -NAN};
    static const int64_t integers[] = {INT64_MIN, -1, 0, 1, 1 << 20, INT64_MAX};
    silt_value value = {.is_null = random_between(0, 9) == 0};
    int64_t integer = integers[random_between(0, COUNT_OF(integers) - 1)];
    char *bytes = arena_zeroed(arena, 100);
    bytes[random_between(0, 9) * 9] = (char)random_between(-1, 1);
    if (storage == STORAGE_BOOL)
        value.boolean = integer & 1;
    else if (storage == STORAGE_I64)
        value.i64 = integer;
    else if (storage == STORAGE_F64)
        value.f64 = doubles[random_between(0, COUNT_OF(doubles) - 1)];
    else if (storage == STORAGE_I128)
        value.i128 = (int128)integer * random_between(-3, 3);
    else
        value.text = text_view(bytes, (size_t)random_between(0, 9) * 11);
    return value;
}

TEST(rows_sort_by_key_and_keep_ties_in_order) {
    for (int round = 0; round < 200; round++) {
        SCOPED(arena_free) silt_arena arena = {0};
        size_t count = (size_t)random_between(0, round % 2 ? 60 : 5000);
        silt_column keys[3];
        int width = (int)random_between(1, COUNT_OF(keys));
        for (int c = 0; c < width; c++) {
            keys[c] = column_new(&arena, store_type_of(random_between(0, STORAGE_TEXT)), count);
            for (size_t i = 0; i < count; i++)
                column_set(&arena, &keys[c], count, i, odd_value(&arena, keys[c].type->storage));
        }
        const uint32_t *order = rows_sort(&arena, keys, width, count);
        for (size_t i = 1; i < count; i++) {
            int rise = key_compare(keys, order[i], keys, order[i - 1], width);
            assert_true(rise > 0 || (rise == 0 && order[i] > order[i - 1]));
        }
    }
}

TEST(a_step_in_no_order_spills_and_is_merged) {
    enum { COUNT = 400000 };
    start(&versioned);
    series rows = {ROW_INSERT, 0, COUNT, 1, 48271, COUNT, PADDING_BYTES};
    store_txn *txn = begin();
    int64_t savepoint = store_savepoint(txn);
    SUCCEEDS(write_series(txn, rows, &err) && write_series(txn, (series){ROW_INSERT, 48271, 1}, &err));
    assert_int_equal(settle(txn), 48271);
    SUCCEEDS(store_rollback_to(txn, savepoint, &err));
    step(txn, rows);
    commit(txn);
    restart();
    expect(STORE_PRESENT, KEY, (total){COUNT, (int64_t)COUNT * (COUNT - 1) / 2});
    finish();
}

TEST(a_streamed_step_knows_updates_from_inserts) {
    enum { COUNT = 40000 };
    start(&versioned);
    change((series){ROW_INSERT, 0, COUNT, 1, .padding = PADDING_BYTES});
    change((series){ROW_INSERT, COUNT / 2, COUNT, 2, .padding = PADDING_BYTES, .is_upsert = true});
    expect(STORE_PRESENT, STORE_START_OP, (total){COUNT * 3 / 2, COUNT / 2 * ROW_UPDATE_AFTER});

    /* Each key is taken by a row that leaves it only much later. */
    store_txn *txn = begin();
    SUCCEEDS(write_series(txn, (series){ROW_UPDATE_AFTER, 0, COUNT, 3, .padding = PADDING_BYTES}, &err));
    step(txn, (series){ROW_UPDATE_BEFORE, 0, COUNT * 3 / 2});
    commit(txn);
    restart();
    expect(STORE_PRESENT, VALUE, (total){COUNT, 3 * COUNT});
    finish();
}

TEST(many_steps_can_be_rolled_back) {
    enum { STEPS = 120, ROWS = 1000 };
    start(&versioned);
    change((series){ROW_INSERT, 0, ROWS * STEPS / 2, 1});
    store_txn *txn = begin();
    int64_t savepoint = 0;
    for (int i = 0; i < STEPS; i++) {
        if (i == STEPS / 3)
            savepoint = store_savepoint(txn);
        step(txn, (series){ROW_INSERT, i * ROWS, ROWS, 2, .padding = 200, .is_upsert = true});
    }
    step(txn, (series){ROW_DELETE, 0, ROWS * STEPS / 2, .stride = 2});
    expect_in(txn, STORE_SEES_OWN, STORE_PRESENT, VALUE, (total){ROWS * STEPS / 2, ROWS * STEPS});
    SUCCEEDS(store_rollback_to(txn, savepoint, &err));
    step(txn, (series){ROW_DELETE, 0, 1});
    commit(txn);
    restart();
    expect(STORE_PRESENT, VALUE, (total){ROWS * STEPS / 2 - 1, ROWS * STEPS / 2 + ROWS * STEPS / 3 - 2});
    finish();
}

static bool multiply(void *factor, const silt_column *in, size_t count, silt_arena *arena, silt_column *out,
                     silt_error *error) {
    (void)error;
    *out = column_clone(arena, in, count);
    for (size_t i = 0; i < count; i++)
        out->i64[i] *= *(int64_t *)factor;
    return true;
}

TEST(a_converted_column_changes_in_every_version) {
    start(&versioned);
    change((series){ROW_INSERT, 0, 10, 1});
    SUCCEEDS(store_flush(store, 0, &err));
    change((series){ROW_INSERT, 5, 10, 2, .is_upsert = true});
    store_column renewed[WIDTH] = {columns[KEY], {4, STORAGE_I64}, columns[PADDING]};
    store_layout layout = {renewed, WIDTH, versioned.key, true};
    store_txn *txn = begin();
    step(txn, (series){ROW_INSERT, 0, 1, 3, .is_upsert = true});
    step(txn, (series){ROW_DELETE, 1, 1});
    SUCCEEDS(store_convert_column(txn, table, &layout, VALUE, VALUE, multiply, &(int64_t){10}, &err));
    renewed[KEY].id = 5;
    int64_t savepoint = store_savepoint(txn);
    assert_false(store_convert_column(txn, table, &layout, KEY, KEY, multiply, &(int64_t){-1}, &err));
    SUCCEEDS(store_rollback_to(txn, savepoint, &err));
    SUCCEEDS(store_convert_column(txn, table, &layout, KEY, KEY, multiply, &(int64_t){2}, &err));
    commit(txn);
    restart();
    expect(STORE_ALL_VERSIONS, VALUE, (total){21, 330});
    expect(STORE_PRESENT, KEY, (total){14, 208});
    finish();
}

TEST(history_starts_at_the_commit_that_turns_it_on) {
    start(&unversioned);
    change((series){ROW_INSERT, 0, 10, 1});
    change((series){ROW_INSERT, 0, 5, 2, .is_upsert = true});
    store_txn *txn = begin();
    SUCCEEDS(store_alter_table(txn, table, "t", &versioned, &err));
    store_stamp turned_on = commit(txn);
    change((series){ROW_DELETE, 0, 10});
    restart();
    expect(STORE_ALL_VERSIONS, STORE_START_TXN, (total){10, 10 * turned_on.txn});
    expect(as_of(turned_on.time_us), VALUE, (total){10, 15});
    txn = begin();
    store_table_facts facts;
    assert_true(store_describe(txn, table, &facts));
    assert_int_equal(facts.whole_from.txn, turned_on.txn);
    SUCCEEDS(store_alter_table(txn, table, "t", &unversioned, &err));
    commit(txn);
    expect(STORE_ALL_VERSIONS, VALUE, (total){0, 0});
    finish();
}

TEST(a_read_of_the_past_is_whole_or_fails_when_history_is_deleted_under_it) {
    start(&versioned);
    store_stamp first = change((series){ROW_INSERT, 0, 10, 1});
    store_txn *reader = begin();
    store_stamp second = change((series){ROW_INSERT, 0, 10, 2, .is_upsert = true});
    store_stamp third = change((series){ROW_INSERT, 0, 5, 3, .is_upsert = true});
    expect_in(reader, STORE_SEES_PAST, as_of(second.time_us), VALUE, (total){10, 20});
    store_txn *txn = begin();
    SUCCEEDS(store_delete_history(txn, table, third.time_us + 1, &err));
    commit(txn);
    expect_in(reader, STORE_SEES_PAST, as_of(first.time_us), VALUE, (total){10, 10});
    expect_in(reader, STORE_SEES_PAST, as_of(third.time_us), VALUE, (total){10, 25});
    total found;
    assert_false(add_up(reader, &(store_query){table, STORE_SEES_PAST, as_of(second.time_us)}, VALUE, &found, &err));
    assert_string_equal(err.sqlstate, SILT_CONFLICT);
    store_end(&reader);
    finish();
}

static bool import(int64_t key, int64_t time_us) {
    store_txn *txn = begin();
    store_stamp stamp;
    step(txn, (series){ROW_INSERT, key, 1});
    return try_commit(txn, time_us, &stamp, &err);
}

TEST(imported_times_rise_within_a_history) {
    start(&versioned);
    assert_true(import(1, 1000));
    restart();
    assert_false(import(2, 1000));
    assert_non_null(strstr(err.message, "table \"t\""));
    assert_false(import(2, clock_wall_us() + US_PER_HOUR));
    assert_true(import(2, 1001));
    create(&unversioned);
    assert_true(import(1, 500) && import(2, 400));
    finish();
}

TEST(a_dropped_table_stays_dropped_and_counters_stay_taken) {
    start(&versioned);
    change((series){ROW_INSERT, 0, 50000, 1});
    store_table_id dropped = table;
    store_txn *txn = begin(), *late = begin();
    step(late, (series){ROW_INSERT, -1, 1});
    SUCCEEDS(store_drop_table(txn, table, &err));
    commit(txn);
    store_stamp stamp;
    assert_false(try_commit(late, INT64_MIN, &stamp, &err));
    assert_string_equal(err.sqlstate, SILT_CONFLICT);
    create(&versioned);
    txn = begin();
    assert_int_equal(store_take_numbers(txn, table, STORE_AUTO_INCREMENT, 10, 5), 10);
    step(txn, (series){ROW_INSERT, 0, 1});
    commit(txn);
    restart();
    txn = begin();
    store_table_facts facts;
    assert_false(store_describe(txn, dropped, &facts));
    assert_true(store_new_table_id(txn) > table);
    assert_int_equal(store_take_numbers(txn, table, STORE_AUTO_INCREMENT, 1, 1), 15);
    store_end(&txn);
    finish();
}

/* Threads */

enum { ACCOUNTS = 30000, WRITERS = 4, TRANSFERS = 150 };

static _Atomic int writers_left;

static void must(bool is_true, const char *what) {
    if (!is_true)
        silt_die("%s", what);
}

static void add_to(store_txn *txn, int64_t key, int64_t amount) {
    SCOPED(arena_free) silt_arena arena = {0};
    silt_column keys = rows_numbers(&key);
    silt_batch found;
    const uint32_t *probes;
    const silt_value *duplicate;
    silt_error error;
    must(store_lookup(txn, &(store_query){table, STORE_SEES_OWN, STORE_PRESENT}, &(silt_batch){1, 1, &keys},
                      (silt_column_list){(const int[]){VALUE}, 1}, &arena, &found, &probes, &error),
         error.message);
    must(found.row_count == 1, "an account is missing");
    series row = {ROW_UPDATE_AFTER, key, 1, found.columns[0].i64[0] + amount, .is_upsert = true};
    must(write_series(txn, row, &error) && store_settle(txn, table, &arena, &duplicate, &error), error.message);
}

/* Every transfer is from account 0, so most conflict at first. One that holds the table must not. */
static void *transfer(void *seed) {
    for (uint64_t i = 0; i < TRANSFERS; i++) {
        for (size_t held_count = 0;; held_count = 1) {
            store_txn *txn = store_begin(store, &(store_txn_options){"tester", &table, held_count});
            add_to(txn, 0, -1);
            add_to(txn, 1 + (int64_t)(hash_word(*(uint64_t *)seed, i) % (ACCOUNTS - 1)), 1);
            store_stamp stamp;
            silt_error error;
            if (try_commit(txn, INT64_MIN, &stamp, &error))
                break;
            must(held_count == 0 && strcmp(error.sqlstate, SILT_CONFLICT) == 0, error.message);
        }
    }
    writers_left--;
    return NULL;
}

static void *tidy_up(void *unused) {
    silt_error error;
    for (int round = 1; writers_left; round++)
        must(round % 8 ? store_flush(store, round % 2 ? table : 0, &error) : store_compact(store, table, &error),
             error.message);
    return unused;
}

TEST(transfers_add_up_and_the_past_stays_while_runs_are_replaced) {
    start(&versioned);
    change((series){ROW_INSERT, 0, ACCOUNTS, 100});
    pthread_t threads[WRITERS + 1];
    uint64_t seeds[WRITERS + 1];
    writers_left = WRITERS;
    for (int i = 0; i <= WRITERS; i++) {
        seeds[i] = random_bits();
        assert_int_equal(pthread_create(&threads[i], NULL, i < WRITERS ? transfer : tidy_up, &seeds[i]), 0);
    }
    int64_t times[200];
    total answers[COUNT_OF(times)];
    size_t count = 0;
    for (; writers_left && count < COUNT_OF(times); count++) {
        SCOPED(store_end) store_txn *txn = begin();
        expect_in(txn, STORE_SEES_OWN, STORE_PRESENT, VALUE, (total){ACCOUNTS, 100 * ACCOUNTS});
        times[count] = clock_wall_us();
        store_query past = {table, STORE_SEES_PAST, as_of(times[count])};
        SUCCEEDS(add_up(txn, &past, STORE_START_TXN, &answers[count], &err));
    }
    for (int i = 0; i <= WRITERS; i++)
        pthread_join(threads[i], NULL);
    restart();
    for (size_t i = 0; i < count; i++)
        expect(as_of(times[i]), STORE_START_TXN, answers[i]);
    store_txn *txn = begin();
    store_table_facts facts;
    assert_true(store_describe(txn, table, &facts));
    assert_int_equal(facts.version_count, ACCOUNTS + 2 * WRITERS * TRANSFERS);
    store_end(&txn);
    finish();
}

static _Atomic int acknowledged_count, refused_count;

static void *count_up(void *unused) {
    while (writers_left) {
        store_txn *txn = store_begin(store, &(store_txn_options){"tester", &table, 1});
        add_to(txn, 0, 1);
        add_to(txn, 1 + acknowledged_count % (ACCOUNTS - 1), 1);
        store_stamp stamp;
        silt_error error;
        if (try_commit(txn, INT64_MIN, &stamp, &error))
            acknowledged_count++;
        else
            refused_count++;
    }
    return unused;
}

static void await_more(const _Atomic int *count) {
    for (int goal = *count + 20; *count < goal;)
        sched_yield();
}

/* Holders build on commits that are not yet durable, so one failed write has to take back a chain of them. */
TEST(failed_writes_take_back_the_commits_that_build_on_them) {
    start(&versioned);
    change((series){ROW_INSERT, 0, ACCOUNTS, 0});
    expect(STORE_PRESENT, VALUE, (total){ACCOUNTS, 0});
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    pthread_t threads[WRITERS];
    writers_left = WRITERS;
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_up, NULL), 0);
    for (int round = 0; round < 3; round++) {
        await_more(&acknowledged_count);
        must(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, usual.rlim_max}) == 0, "cannot limit files");
        await_more(&refused_count);
        must(setrlimit(RLIMIT_FSIZE, &usual) == 0, "cannot lift the limit");
    }
    await_more(&acknowledged_count);
    writers_left = 0;
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    expect(STORE_PRESENT, VALUE, (total){ACCOUNTS, 2 * acknowledged_count});
    SUCCEEDS(store_verify(store, &err));
    restart();
    expect(STORE_PRESENT, VALUE, (total){ACCOUNTS, 2 * acknowledged_count});
    finish();
}

TEST(background_merges_keep_every_past) {
    enum { COUNT = 200000, ROUNDS = 30 };
    start(&versioned);
    store_stamp stamps[ROUNDS];
    for (int64_t round = 0; round < ROUNDS; round++)
        stamps[round] =
            change((series){ROW_INSERT, round % 5, round ? COUNT / 5 : COUNT, round, round ? 5 : 1, .is_upsert = true});
    for (int64_t round = 5; round < ROUNDS; round++)
        expect(as_of(stamps[round].time_us), VALUE, (total){COUNT, COUNT * (round - 2)});
    restart();
    expect(STORE_PRESENT, VALUE, (total){COUNT, COUNT * (ROUNDS - 3)});
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_sort_by_key_and_keep_ties_in_order),
        FOLDER_TEST(a_step_in_no_order_spills_and_is_merged),
        FOLDER_TEST(a_streamed_step_knows_updates_from_inserts),
        FOLDER_TEST(many_steps_can_be_rolled_back),
        FOLDER_TEST(a_converted_column_changes_in_every_version),
        FOLDER_TEST(history_starts_at_the_commit_that_turns_it_on),
        FOLDER_TEST(a_read_of_the_past_is_whole_or_fails_when_history_is_deleted_under_it),
        FOLDER_TEST(imported_times_rise_within_a_history),
        FOLDER_TEST(a_dropped_table_stays_dropped_and_counters_stay_taken),
        FOLDER_TEST(transfers_add_up_and_the_past_stays_while_runs_are_replaced),
        FOLDER_TEST(failed_writes_take_back_the_commits_that_build_on_them),
        FOLDER_TEST(background_merges_keep_every_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
