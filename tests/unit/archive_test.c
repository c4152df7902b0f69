/* Heaps whose contents are known, through random commits, rollbacks, resets and restarts. */
#include "base/cpu.h"
#include "folders.h"
#include "state/archive_parts.h"
#include "state/packing.h"

enum { OWNER = 100, HEAPS = 3, BLOCKS = 24, LIMIT_BYTES = 4 << 20 };

typedef struct {
    heap_block blocks[BLOCKS];
    uint64_t hashes[BLOCKS];
} contents;

typedef struct {
    silt_store *store;
    state_archive *archive;
    archive_use use;
    state_budget *budget;
    state_heap *heaps[HEAPS];
    contents known[HEAPS], committed[HEAPS];
    uint64_t commit_count;
} scene;

static uint64_t hash_block(state_heap *heap, heap_block block) {
    return hash_bytes(heap_read(heap, block.ref, block.size), block.size);
}

static void change_block(state_heap *heap, contents *known, bool is_small) {
    size_t index = (size_t)random_between(0, BLOCKS - 1);
    heap_block *block = &known->blocks[index];
    if (block->ref && !is_small && random_between(0, 3) == 0) {
        heap_free(heap, block->ref, block->size);
        block->ref = 0;
    }
    if (!block->ref) {
        block->size = 8 * (size_t)random_between(1, 1 << (random_between(0, 9) ? 12 : 19));
        block->ref = heap_alloc_zeroed(heap, block->size);
    }
    int64_t words = (int64_t)block->size / 8;
    for (int64_t writes = is_small || random_between(0, 1) ? random_between(0, 4) : words / 3; writes > 0; writes--)
        *HEAP_WRITE(heap, uint64_t, block->ref + 8 * (size_t)random_between(0, words - 1)) = random_bits();
    known->hashes[index] = hash_block(heap, *block);
    SUCCEEDS(heap_rest(heap, &err));
}

static void close_archive(scene *self) {
    archive_close(&self->archive);
    for (int i = 0; i < HEAPS; i++) {
        heap_destroy(self->heaps[i]);
        self->heaps[i] = NULL;
    }
}

static void open_archive(scene *self, store_txn *txn) {
    SUCCEEDS(archive_open(txn, OWNER, self->use, &self->archive, &err));
    for (int i = 0; i < HEAPS; i++) {
        self->heaps[i] = heap_new(i == 0 ? self->budget : NULL);
        SUCCEEDS(archive_load(self->archive, (uint64_t)i, self->heaps[i], &err));
    }
}

static void reopen(scene *self, bool restarts) {
    close_archive(self);
    if (restarts) {
        store_close(&self->store);
        SUCCEEDS(store_open(test_folder, &self->store, &err));
    }
    SCOPED(store_end) store_txn *txn = store_begin(self->store, NULL);
    open_archive(self, txn);
    memcpy(self->known, self->committed, sizeof self->known);
    size_t length;
    const void *record = archive_record(self->archive, &length);
    assert_int_equal(length, self->commit_count ? sizeof self->commit_count : 0);
    if (length)
        assert_memory_equal(record, &self->commit_count, length);
}

static void save(scene *self, store_txn *txn) {
    for (int i = 0; i < HEAPS; i++)
        SUCCEEDS(archive_save(self->archive, (uint64_t)i, self->heaps[i], &err));
    uint64_t record = self->commit_count + 1;
    SUCCEEDS(archive_attach(self->archive, txn, &record, sizeof record, &err));
}

static void commit(store_txn *txn) {
    store_stamp stamp;
    SUCCEEDS(store_enter(txn, INT64_MIN, &stamp, &err) && store_commit(txn, &err));
}

static void save_and_commit(scene *self, store_txn *txn) {
    save(self, txn);
    commit(txn);
    self->commit_count++;
    memcpy(self->committed, self->known, sizeof self->known);
}

static void check_some_blocks(scene *self, int64_t one_in) {
    for (int h = 0; h < HEAPS; h++) {
        for (int i = 0; i < BLOCKS; i++) {
            if (self->known[h].blocks[i].ref && random_between(1, one_in) == 1)
                assert_int_equal(hash_block(self->heaps[h], self->known[h].blocks[i]), self->known[h].hashes[i]);
        }
    }
}

static bool add_length(void *total, kv_key key, const char *value, size_t length, silt_error *error) {
    (void)key;
    (void)value;
    (void)error;
    *(size_t *)total += length;
    return true;
}

static size_t stored_bytes(scene *self) {
    size_t total = 0;
    const kv_space spaces[] = {KV_META, KV_CHUNKS};
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        SUCCEEDS(
            kv_scan(store_kv(self->store), spaces[i], list_key(0), (kv_key){{UINT64_MAX}}, add_length, &total, &err));
    return total;
}

static void drop_and_finish(scene *self) {
    close_archive(self);
    store_txn *txn = store_begin(self->store, NULL);
    archive_drop(txn, OWNER);
    commit(txn);
    store_end(&txn);
    assert_int_equal(stored_bytes(self), 0);
    store_close(&self->store);
    budget_free(self->budget);
}

static void run_round(scene *self) {
    store_txn *txn = store_begin(self->store, NULL);
    int64_t dice = random_between(0, 39);
    if (dice == 0) {
        close_archive(self);
        archive_drop(txn, OWNER);
        open_archive(self, txn);
        assert_false(archive_has(self->archive, 0));
        memset(self->known, 0, sizeof self->known);
    } else if (dice == 1) {
        heap_destroy(self->heaps[1]);
        self->heaps[1] = heap_new(NULL);
        self->known[1] = (contents){0};
    }
    bool is_small = dice > 12;
    for (int64_t changes = random_between(0, is_small ? 3 : 30); changes > 0; changes--) {
        int64_t h = random_between(0, HEAPS - 1);
        change_block(self->heaps[h], &self->known[h], is_small);
    }
    bool commits = random_between(0, 7) > 0;
    if (commits)
        save_and_commit(self, txn);
    else
        save(self, txn);
    store_end(&txn);
    if (!commits || random_between(0, 5) == 0)
        reopen(self, random_between(0, 3) == 0);
    check_some_blocks(self, 12);
}

static void run_rounds(archive_use use) {
    scene self = {.use = use, .budget = budget_new(LIMIT_BYTES, NULL)};
    reopen(&self, true);
    for (int round = 0; round < 200; round++)
        run_round(&self);
    reopen(&self, true);
    check_some_blocks(&self, 1);
    SUCCEEDS(archive_verify(self.store, &err));
    drop_and_finish(&self);
}

TEST(a_view_keeps_what_was_committed) {
    run_rounds(ARCHIVE_SMALL_COMMITS);
}

TEST(a_job_keeps_what_was_committed) {
    run_rounds(ARCHIVE_LARGE_COMMITS);
}

enum { NOISE_BYTES = 4 << 20 };

static void add_noise(state_heap *heap, state_ref ref, size_t size) {
    for (size_t offset = 0; offset < size; offset += 8)
        *HEAP_WRITE(heap, uint64_t, ref + offset) = random_bits();
}

static state_ref start_with_noise(scene *self) {
    reopen(self, true);
    state_ref ref = heap_alloc(self->heaps[0], NOISE_BYTES);
    add_noise(self->heaps[0], ref, NOISE_BYTES);
    SCOPED(store_end) store_txn *txn = store_begin(self->store, NULL);
    save_and_commit(self, txn);
    return ref;
}

TEST(space_follows_the_state) {
    scene self = {.use = ARCHIVE_SMALL_COMMITS};
    state_ref ref = start_with_noise(&self);
    size_t before = stored_bytes(&self);
    store_txn *txn = store_begin(self.store, NULL);
    add_noise(self.heaps[0], ref, 8);
    save_and_commit(&self, txn);
    store_end(&txn);
    assert_in_range(stored_bytes(&self) - before, 1, 128);

    /* Each round leaves one more page of each group behind. */
    for (size_t round = 1; round < GROUP_PAGES; round++) {
        for (size_t page = 0; page < NOISE_BYTES / PAGE_BYTES; page++) {
            if (page % GROUP_PAGES >= round)
                add_noise(self.heaps[0], ref + page * PAGE_BYTES, PAGE_BYTES);
        }
        txn = store_begin(self.store, NULL);
        save_and_commit(&self, txn);
        store_end(&txn);
        assert_true(stored_bytes(&self) < 2.1 * NOISE_BYTES);
    }
    drop_and_finish(&self);
}

TEST(a_round_that_never_commits_is_swept) {
    scene self = {.use = ARCHIVE_LARGE_COMMITS};
    state_ref ref = start_with_noise(&self);
    size_t before = stored_bytes(&self);
    add_noise(self.heaps[0], ref, NOISE_BYTES);
    SUCCEEDS(archive_save(self.archive, 0, self.heaps[0], &err) && archive_flush(self.archive, &err));
    SUCCEEDS(archive_sweep(self.store, &err));
    assert_true(stored_bytes(&self) > before + NOISE_BYTES);
    close_archive(&self);
    SUCCEEDS(archive_sweep(self.store, &err));
    assert_int_equal(stored_bytes(&self), before);
    drop_and_finish(&self);
}

typedef struct {
    state_heap *heap;
    state_ref ref;
} noise_reader;

static bool read_noise(void *untyped, silt_error *error) {
    (void)error;
    noise_reader *reader = untyped;
    return heap_read(reader->heap, reader->ref, NOISE_BYTES) != NULL;
}

TEST(a_damaged_page_is_an_error) {
    scene self = {.use = ARCHIVE_SMALL_COMMITS};
    state_ref ref = start_with_noise(&self);
    silt_kv *kv = store_kv(self.store);
    kv_key key = heap_key(OWNER, 1, UINT64_C(1) << GROUP_NUMBER_BITS | ref / PAGE_BYTES / GROUP_PAGES);
    SCOPED(buffer_free) silt_buffer chunk = {0};
    bool is_found;
    SUCCEEDS(kv_get(kv, KV_CHUNKS, key, &chunk, &is_found, &err) && is_found);
    for (int attempt = 0; attempt < 20; attempt++) {
        int64_t at = random_between(0, (int64_t)chunk.length - 1);
        SCOPED(kv_batch_free) kv_batch *batch = kv_batch_new(kv);
        chunk.data[at] ^= 0x40;
        kv_put(batch, KV_CHUNKS, key, chunk.data, attempt % 2 ? chunk.length : (size_t)at);
        chunk.data[at] ^= 0x40;
        SUCCEEDS(kv_write(kv, batch, KV_LOGGED, &err));
        reopen(&self, false);
        assert_false(heap_guard(self.heaps[0], read_noise, &(noise_reader){self.heaps[0], ref}, &err));
        assert_string_equal(err.sqlstate, SILT_DAMAGED);
        assert_false(archive_verify(self.store, &err));
    }
    drop_and_finish(&self);
}

TEST(another_layout_is_not_loaded) {
    scene self = {.use = ARCHIVE_SMALL_COMMITS};
    start_with_noise(&self);
    SCOPED(head_free) archive_head head = {0};
    SCOPED(buffer_free) silt_buffer record = {0};
    SUCCEEDS(head_read(store_kv(self.store), OWNER, &head, &err));
    head.layout++;
    head_put(&record, &head, head.record.data, head.record.length);
    store_txn *txn = store_begin(self.store, NULL);
    store_attach(txn, list_key(OWNER), record.data, record.length);
    commit(txn);
    store_end(&txn);

    reopen(&self, false);
    assert_false(archive_has(self.archive, 0));
    assert_int_equal(heap_size(self.heaps[0]), 0);
    txn = store_begin(self.store, NULL);
    save_and_commit(&self, txn);
    store_end(&txn);
    assert_true(stored_bytes(&self) < PAGE_BYTES);
    drop_and_finish(&self);
}

TEST(packing_is_the_same_on_every_processor) {
    for (int64_t percent = 0; percent <= 100; percent++) {
        char page[PAGE_BYTES], unpacked[PAGE_BYTES], packed[2][PACKING_ROOM] = {0};
        for (size_t i = 0; i < PAGE_BYTES; i++)
            page[i] = (char)(random_between(1, 100) <= percent ? random_between(1, 255) : 0);
        size_t length = page_pack(page, packed[0], false);
        assert_int_equal(page_pack(page, packed[1], cpu_has_avx2()), length);
        assert_memory_equal(packed[0], packed[1], length);
        for (int uses_avx2 = 0; uses_avx2 <= cpu_has_avx2(); uses_avx2++) {
            memset(unpacked, 1, sizeof unpacked);
            assert_true(page_unpack(packed[0], length, unpacked, uses_avx2));
            assert_memory_equal(unpacked, page, PAGE_BYTES);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_view_keeps_what_was_committed),
        FOLDER_TEST(a_job_keeps_what_was_committed),
        FOLDER_TEST(space_follows_the_state),
        FOLDER_TEST(a_round_that_never_commits_is_swept),
        FOLDER_TEST(a_damaged_page_is_an_error),
        FOLDER_TEST(another_layout_is_not_loaded),
        cmocka_unit_test(packing_is_the_same_on_every_processor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
