#include "kv/instance.h"

#include <endian.h>

enum { BLOCK_CACHE_BYTES = 8 << 20, PAGE_BYTES = 256 << 10, LOG_ONLY_HEADER = 5 };

/* The keys of a space's two counts are this many zero bytes, which puts them before all others. */
enum { WRITES_KEY_BYTES = 1, FLUSHES_KEY_BYTES = 2 };
static const char count_key[FLUSHES_KEY_BYTES] = {0};

/* The recovery mode accepts a last record that is cut short, and no other damage. */
#define SHARED_OPTIONS                                                                                                 \
    "wal_recovery_mode=kTolerateCorruptedTailRecords;max_total_wal_size=16M;avoid_flush_during_shutdown=true;"         \
    "allow_fallocate=false;max_open_files=256;table_cache_numshardbits=2;max_file_opening_threads=1;"                  \
    "skip_stats_update_on_db_open=true;max_manifest_file_size=4M;keep_log_file_num=1;stats_dump_period_sec=0;"         \
    "stats_persist_period_sec=0;allow_concurrent_memtable_write=false;enable_write_thread_adaptive_yield=false;"       \
    "compression=kNoCompression;arena_block_size=256K;"

static const char *const space_names[KV_SPACE_COUNT] = {"default", "log", "chunks"};
static const char *const space_options[KV_SPACE_COUNT] = {
    SHARED_OPTIONS "write_buffer_size=8M",
    SHARED_OPTIONS "write_buffer_size=16M",
    SHARED_OPTIONS "write_buffer_size=64M;enable_blob_files=true;min_blob_size=16;blob_garbage_collection_age_cutoff=1",
};

static rocksdb_options_t *make_options(kv_space space, instance_mode mode, rocksdb_cache_t *cache) {
    rocksdb_options_t *defaults = rocks.options_create();
    rocksdb_options_t *options = rocks.options_create();
    char *status = NULL;
    rocks.get_options_from_string(defaults, space_options[space], options, &status);
    if (status)
        silt_die("RocksDB refuses an option: %s", status);
    rocks.options_destroy(defaults);
    rocksdb_block_based_table_options_t *table = rocks.block_based_options_create();
    rocks.block_based_options_set_block_cache(table, cache);
    rocks.options_set_block_based_table_factory(options, table);
    rocks.block_based_options_destroy(table);
    rocks.options_set_uint64add_merge_operator(options);
    rocks.options_set_info_log_level(options, LOG_ONLY_HEADER);
    rocks.options_set_create_if_missing(options, mode == INSTANCE_CREATE);
    rocks.options_set_create_missing_column_families(options, mode == INSTANCE_CREATE);
    return options;
}

static bool read_count(const kv_instance *instance, kv_space space, size_t key_bytes, uint64_t least, uint64_t *out,
                       silt_error *err) {
    SCOPED(buffer_free) silt_buffer value = {0};
    bool is_found;
    TRY(instance_get(instance, space, count_key, key_bytes, &value, &is_found, err));
    uint64_t count = 0;
    if (value.length == sizeof count)
        memcpy(&count, value.data, sizeof count);
    *out = le64toh(count);
    if (*out < least)
        folder_set_damaged(instance->folder, "commits are missing from its log or manifest", err);
    return *out >= least;
}

static bool read_tally(const kv_instance *instance, const write_tally *least, write_tally *tally, silt_error *err) {
    for (int space = 0; space < KV_SPACE_COUNT; space++) {
        TRY(read_count(instance, space, WRITES_KEY_BYTES, least->writes[space], &tally->writes[space], err));
        TRY(read_count(instance, space, FLUSHES_KEY_BYTES, least->flushes[space], &tally->flushes[space], err));
    }
    return true;
}

bool instance_open(kv_instance *instance, const data_folder *folder, instance_mode mode, const write_tally *least,
                   write_tally *tally, silt_error *err) {
    TRY(rocks_load(err));
    rocksdb_cache_t *cache = rocks.cache_create_lru(BLOCK_CACHE_BYTES);
    rocksdb_options_t *options[KV_SPACE_COUNT];
    for (int space = 0; space < KV_SPACE_COUNT; space++)
        options[space] = make_options(space, mode, cache);
    const rocksdb_options_t *const *each = (const rocksdb_options_t *const *)options;
    char *status = NULL;
    if (mode == INSTANCE_READ)
        instance->db = rocks.open_for_read_only_column_families(options[0], folder->database, KV_SPACE_COUNT,
                                                                space_names, each, instance->spaces, false, &status);
    else
        instance->db = rocks.open_column_families(options[0], folder->database, KV_SPACE_COUNT, space_names, each,
                                                  instance->spaces, &status);
    for (int space = 0; space < KV_SPACE_COUNT; space++)
        rocks.options_destroy(options[space]);
    rocks.cache_destroy(cache);
    instance->folder = folder->path;
    /* A manifest that ends early lacks the column families. */
    if (status && strstr(status, "Column family not found")) {
        folder_set_damaged(folder->path, status, err);
        rocks.free(status);
        return false;
    }
    TRY(rocks_check(status, mode == INSTANCE_READ ? "open" : "write to", folder->path, err));
    instance->is_writable = mode != INSTANCE_READ;
    return read_tally(instance, least, tally, err);
}

void instance_close(kv_instance *instance) {
    if (instance->db) {
        for (int space = 0; space < KV_SPACE_COUNT; space++)
            rocks.column_family_handle_destroy(instance->spaces[space]);
        rocks.close(instance->db);
    }
    *instance = (kv_instance){0};
}

bool instance_get(const kv_instance *instance, kv_space space, const char *key, size_t key_length, silt_buffer *out,
                  bool *is_found, silt_error *err) {
    char *status = NULL;
    rocksdb_pinnableslice_t *value =
        rocks.get_pinned_cf(instance->db, rocks.reading, instance->spaces[space], key, key_length, &status);
    *is_found = value;
    if (value) {
        size_t length;
        const char *bytes = rocks.pinnableslice_value(value, &length);
        buffer_append(out, bytes, length);
        rocks.pinnableslice_destroy(value);
    }
    return rocks_check(status, "read", instance->folder, err);
}

/* Before RocksDB 8.5, an iterator that heeds range deletions can pass over a damaged block without an error. So this
 * one also lists the keys that they cover, and the values are fetched one by one. */
static rocksdb_readoptions_t *make_listing_options(void) {
    rocksdb_readoptions_t *options = rocks.readoptions_create();
    rocks.readoptions_set_fill_cache(options, false);
    rocks.readoptions_set_ignore_range_deletions(options, true);
    return options;
}

static bool end_listing(const kv_instance *instance, rocksdb_iterator_t *iterator, rocksdb_readoptions_t *options,
                        silt_error *err) {
    char *status = NULL;
    rocks.iter_get_error(iterator, &status);
    rocks.iter_destroy(iterator);
    rocks.readoptions_destroy(options);
    return rocks_check(status, "read", instance->folder, err);
}

bool instance_read_page(const kv_instance *instance, kv_space space, stored_key *first, stored_key end,
                        silt_buffer *page, silt_error *err) {
    rocksdb_readoptions_t *options = make_listing_options();
    rocks.readoptions_set_iterate_upper_bound(options, end.bytes, sizeof end);
    rocksdb_iterator_t *iterator = rocks.create_iterator_cf(instance->db, options, instance->spaces[space]);
    SCOPED(buffer_free) silt_buffer value = {0};
    bool is_read = true;
    rocks.iter_seek(iterator, first->bytes, sizeof *first);
    for (*first = end; is_read && rocks.iter_valid(iterator); rocks.iter_next(iterator)) {
        stored_key key = {0};
        size_t key_length;
        const char *bytes = rocks.iter_key(iterator, &key_length);
        memcpy(&key, bytes, MIN(key_length, sizeof key));
        if (page->length >= PAGE_BYTES) {
            *first = key;
            break;
        }
        bool is_found;
        value.length = 0;
        is_read = instance_get(instance, space, key.bytes, sizeof key, &value, &is_found, err);
        if (is_found)
            changes_add(page, (kv_change){CHANGE_PUT, key, value.length, value.data});
    }
    return end_listing(instance, iterator, options, err) && is_read;
}

bool instance_verify(const kv_instance *instance, silt_error *err) {
    for (int space = 0; space < KV_SPACE_COUNT; space++) {
        rocksdb_readoptions_t *options = make_listing_options();
        rocksdb_iterator_t *iterator = rocks.create_iterator_cf(instance->db, options, instance->spaces[space]);
        for (rocks.iter_seek(iterator, count_key, WRITES_KEY_BYTES); rocks.iter_valid(iterator);)
            rocks.iter_next(iterator);
        TRY(end_listing(instance, iterator, options, err));
    }
    return true;
}

static void add_changes(rocksdb_writebatch_t *batch, rocksdb_column_family_handle_t *space,
                        const silt_buffer *changes) {
    kv_change change;
    for (size_t offset = 0; changes_next(changes, &offset, &change);) {
        const char *key = change.key.bytes;
        if (change.kind == CHANGE_PUT)
            rocks.writebatch_put_cf(batch, space, key, sizeof change.key, change.value, change.length);
        else if (change.kind == CHANGE_DELETE)
            rocks.writebatch_delete_cf(batch, space, key, sizeof change.key);
        else
            rocks.writebatch_delete_range_cf(batch, space, key, sizeof change.key, change.value, change.length);
    }
}

bool instance_write(const kv_instance *instance, const silt_buffer *changes, kv_durability durability,
                    silt_error *err) {
    rocksdb_writebatch_t *batch = rocks.writebatch_create();
    const uint64_t one = htole64(1);
    for (int space = 0; space < KV_SPACE_COUNT; space++) {
        add_changes(batch, instance->spaces[space], &changes[space]);
        if (changes[space].length && durability != KV_UNLOGGED)
            rocks.writebatch_merge_cf(batch, instance->spaces[space], count_key, WRITES_KEY_BYTES, (const char *)&one,
                                      sizeof one);
    }
    const rocksdb_writeoptions_t *options[] = {rocks.unlogged, rocks.logged, rocks.synced};
    char *status = NULL;
    rocks.write(instance->db, options[durability], batch, &status);
    rocks.writebatch_destroy(batch);
    return rocks_check(status, "write to", instance->folder, err);
}

bool instance_count_flush(const kv_instance *instance, kv_space space, uint64_t count, silt_error *err) {
    char *status = NULL;
    count = htole64(count);
    rocks.put_cf(instance->db, rocks.unlogged, instance->spaces[space], count_key, FLUSHES_KEY_BYTES,
                 (const char *)&count, sizeof count, &status);
    return rocks_check(status, "write to", instance->folder, err);
}

bool instance_flush(const kv_instance *instance, kv_space space, silt_error *err) {
    char *status = NULL;
    rocks.flush_cf(instance->db, rocks.flushing, instance->spaces[space], &status);
    return rocks_check(status, "write to", instance->folder, err);
}

uint64_t instance_measure(const kv_instance *instance, kv_space space, const char *property) {
    uint64_t value = 0;
    if (rocks.property_int_cf(instance->db, instance->spaces[space], property, &value) != 0)
        silt_die("RocksDB has no property %s", property);
    return value;
}
