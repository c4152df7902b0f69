#include "folders.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <unistd.h>

enum { VALUE_BYTES = 10000 };

static silt_kv *kv;

static void reopen(void) {
    kv_close(&kv);
    SUCCEEDS(kv_open(inside("data"), &kv, &err));
}

static const char *value_of(uint64_t number) {
    static char value[VALUE_BYTES];
    snprintf(value, sizeof value, "<value %08llu>", (unsigned long long)number);
    return value;
}

static bool put(kv_space space, uint64_t number, kv_durability durability) {
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
    kv_put(batch, space, (kv_key){{number}}, value_of(number), VALUE_BYTES);
    return kv_write(kv, batch, durability, &err);
}

static void delete_range(kv_space space, uint64_t first, uint64_t end) {
    SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
    kv_delete_range(batch, space, (kv_key){{first}}, (kv_key){{end}});
    SUCCEEDS(kv_write(kv, batch, KV_SYNCED, &err));
}

static bool has(kv_space space, uint64_t number) {
    SCOPED(buffer_free) silt_buffer value = {0};
    bool is_found;
    SUCCEEDS(kv_get(kv, space, (kv_key){{number}}, &value, &is_found, &err));
    if (is_found)
        assert_memory_equal(value.data, value_of(number), VALUE_BYTES);
    return is_found;
}

static const char *sought;
static size_t folder_bytes;

static int search_file(const char *path, const struct stat *facts, int kind) {
    if (kind != FTW_F)
        return 0;
    SCOPED(buffer_free) silt_buffer bytes = {0};
    int file = open(path, O_RDONLY);
    ssize_t length = read(file, buffer_reserve(&bytes, facts->st_size), facts->st_size);
    close(file);
    folder_bytes += facts->st_size;
    return length > 0 && memmem(bytes.data, length, sought, strlen(sought));
}

static bool is_on_disk(uint64_t number) {
    sought = value_of(number);
    folder_bytes = 0;
    return ftw(test_folder, search_file, 8) == 1;
}

static bool count_in_order(void *context, kv_key key, const char *value, size_t length, silt_error *error) {
    (void)error;
    uint64_t *next = context;
    assert_int_equal(key.parts[0], *next);
    assert_memory_equal(value, value_of((*next)++), length);
    return put(KV_META, key.parts[0], KV_LOGGED);
}

TEST(scans_in_order_while_the_visitor_writes) {
    reopen();
    for (int i = 300; i >= 0; i--)
        SUCCEEDS(put(KV_LOG, i, i ? KV_LOGGED : KV_SYNCED));
    reopen();
    uint64_t next = 0;
    SUCCEEDS(kv_scan(kv, KV_LOG, (kv_key){0}, (kv_key){{290}}, count_in_order, &next, &err));
    assert_int_equal(next, 290);
    kv_close(&kv);
}

TEST(a_temporary_folder_comes_and_goes) {
    assert_int_equal(mkdir(inside("silt-temporary-killed"), 0700), 0);
    close(creat(inside("silt-temporary-killed/tally"), 0600));
    setenv("TMPDIR", test_folder, true);
    SUCCEEDS(kv_open(NULL, &kv, &err));
    assert_false(has(KV_CHUNKS, 1));
    for (int i = 0; i < 4000; i++)
        SUCCEEDS(put(KV_CHUNKS, i, KV_UNLOGGED));
    delete_range(KV_CHUNKS, 2, 3);
    SUCCEEDS(kv_purge(kv, &err));
    assert_true(has(KV_CHUNKS, 1) && has(KV_CHUNKS, 3999) && !has(KV_CHUNKS, 2));
    kv_close(&kv);
    unsetenv("TMPDIR");
    assert_int_equal(rmdir(test_folder), 0);
}

TEST(a_purge_leaves_deleted_values_in_no_file) {
    reopen();
    for (uint64_t round = 0; round < 30; round++) {
        kv_space space = random_between(KV_META, KV_CHUNKS);
        for (uint64_t i = round * 4; i < round * 4 + 4; i++) {
            SUCCEEDS(put(space, i, KV_SYNCED));
            if (random_between(0, 2) == 0)
                SUCCEEDS(kv_flush(kv, space, &err));
        }
        assert_true(is_on_disk(round * 4 + 1));
        delete_range(space, round * 4 + 1, round * 4 + 2);
        if (random_between(0, 3) == 0)
            reopen();
        SUCCEEDS(kv_purge(kv, &err));
        assert_false(is_on_disk(round * 4 + 1));
        assert_true(has(space, round * 4) && has(space, round * 4 + 2));
    }
    kv_close(&kv);
}

TEST(space_comes_back_after_deletes) {
    reopen();
    for (int i = 0; i < 1000; i++)
        SUCCEEDS(put(KV_CHUNKS, i, KV_UNLOGGED) && put(KV_LOG, i, KV_LOGGED));
    SUCCEEDS(kv_flush(kv, KV_CHUNKS, &err));
    delete_range(KV_CHUNKS, 10, 1000);
    delete_range(KV_LOG, 0, 1000);
    reopen();
    assert_false(is_on_disk(1000));
    assert_in_range(folder_bytes, 10 * VALUE_BYTES, 30 * VALUE_BYTES);
    assert_true(has(KV_CHUNKS, 9));
    kv_close(&kv);
}

TEST(a_failed_write_loses_nothing_and_later_ones_work) {
    reopen();
    SUCCEEDS(put(KV_CHUNKS, 7, KV_UNLOGGED));
    limit_files(10 * VALUE_BYTES);
    uint64_t count = 0;
    while (count < 20 && put(KV_LOG, count, KV_SYNCED))
        count++;
    bool is_still_refused = !put(KV_LOG, count, KV_SYNCED);
    bool is_readable = has(KV_CHUNKS, 7) && has(KV_LOG, 0);
    limit_files(RLIM_INFINITY);
    assert_true(count < 20 && is_still_refused && is_readable);
    SUCCEEDS(put(KV_LOG, 100, KV_SYNCED) && kv_flush(kv, KV_CHUNKS, &err));
    reopen();
    assert_true(has(KV_CHUNKS, 7) && has(KV_LOG, count - 1) && !has(KV_LOG, count) && has(KV_LOG, 100));
    kv_close(&kv);
}

static void cut_log(off_t length) {
    glob_t found;
    assert_int_equal(glob(inside("data/rocksdb/*.log"), 0, NULL, &found), 0);
    assert_int_equal(truncate(found.gl_pathv[found.gl_pathc - 1], length), 0);
    globfree(&found);
}

TEST(a_torn_tail_opens_and_a_lost_commit_does_not) {
    reopen();
    SUCCEEDS(put(KV_LOG, 1, KV_SYNCED) && put(KV_LOG, 2, KV_LOGGED));
    kv_close(&kv);
    cut_log(VALUE_BYTES * 3 / 2);
    reopen();
    assert_true(has(KV_LOG, 1) && !has(KV_LOG, 2));
    kv_close(&kv);
    cut_log(VALUE_BYTES / 2);
    assert_false(kv_open(inside("data"), &kv, &err));
    assert_string_equal(err.sqlstate, FOLDER_DAMAGED);
}

static bool ignore(void *context, kv_key key, const char *value, size_t length, silt_error *error) {
    (void)context, (void)key, (void)value, (void)length, (void)error;
    return true;
}

static void flip_first_byte(const char *path) {
    int file = open(path, O_RDWR);
    char byte;
    assert_int_equal(pread(file, &byte, 1, 0), 1);
    byte ^= 1;
    assert_int_equal(pwrite(file, &byte, 1, 0), 1);
    close(file);
}

TEST(a_scan_passes_over_no_damaged_file) {
    reopen();
    for (uint64_t i = 0; i < 9; i++) {
        SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
        kv_put(batch, KV_CHUNKS, (kv_key){{i}}, "small", strlen("small"));
        SUCCEEDS(kv_write(kv, batch, KV_UNLOGGED, &err) && kv_flush(kv, KV_CHUNKS, &err));
    }
    kv_close(&kv);
    glob_t found;
    assert_int_equal(glob(inside("data/rocksdb/*.sst"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        flip_first_byte(found.gl_pathv[i]);
        if (kv_open(inside("data"), &kv, &err))
            assert_false(kv_verify(kv, &err) || kv_scan(kv, KV_CHUNKS, (kv_key){0}, (kv_key){{9}}, ignore, NULL, &err));
        assert_string_equal(err.sqlstate, FOLDER_DAMAGED);
        kv_close(&kv);
        flip_first_byte(found.gl_pathv[i]);
    }
    globfree(&found);
}

TEST(a_backup_of_an_open_folder_is_restored) {
    reopen();
    SUCCEEDS(put(KV_CHUNKS, 1, KV_UNLOGGED) && kv_flush(kv, KV_CHUNKS, &err) && put(KV_LOG, 2, KV_SYNCED));
    SUCCEEDS(kv_backup(kv, inside("backup"), &err) && put(KV_LOG, 3, KV_SYNCED));
    kv_close(&kv);
    folder_remove_tree(inside("data"));
    char *backup = strdup(inside("backup"));
    SUCCEEDS(kv_restore(backup, inside("data"), &err));
    free(backup);
    reopen();
    assert_true(has(KV_CHUNKS, 1) && has(KV_LOG, 2) && !has(KV_LOG, 3));
    kv_close(&kv);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(scans_in_order_while_the_visitor_writes),
        FOLDER_TEST(a_temporary_folder_comes_and_goes),
        FOLDER_TEST(a_purge_leaves_deleted_values_in_no_file),
        FOLDER_TEST(space_comes_back_after_deletes),
        FOLDER_TEST(a_failed_write_loses_nothing_and_later_ones_work),
        FOLDER_TEST(a_torn_tail_opens_and_a_lost_commit_does_not),
        FOLDER_TEST(a_scan_passes_over_no_damaged_file),
        FOLDER_TEST(a_backup_of_an_open_folder_is_restored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
