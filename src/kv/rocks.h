/* kv/rocks.h: the part of RocksDB's C interface that Silt calls. Loading the library takes several times as long as a
 * small script does, so it is not linked. */
#pragma once

#include "base/error.h"

#include <rocksdb/c.h>

/* clang-format off */
#define EACH_ROCKS_FUNCTION(X) \
    X(block_based_options_create) X(block_based_options_destroy) X(block_based_options_set_block_cache) \
    X(cache_create_lru) X(cache_destroy) X(checkpoint_create) X(checkpoint_object_create) \
    X(checkpoint_object_destroy) X(close) X(column_family_handle_destroy) X(compact_range_cf_opt) \
    X(compactoptions_create) X(compactoptions_destroy) X(compactoptions_set_bottommost_level_compaction) \
    X(create_iterator_cf) X(flush_cf) X(flushoptions_create) X(free) X(get_options_from_string) X(get_pinned_cf) \
    X(iter_destroy) X(iter_get_error) X(iter_key) X(iter_next) X(iter_seek) X(iter_valid) X(open_column_families) \
    X(open_for_read_only_column_families) X(options_create) X(options_destroy) \
    X(options_set_block_based_table_factory) X(options_set_create_if_missing) \
    X(options_set_create_missing_column_families) X(options_set_info_log_level) \
    X(options_set_uint64add_merge_operator) X(pinnableslice_destroy) X(pinnableslice_value) X(property_int_cf) \
    X(property_value_cf) X(put_cf) X(readoptions_create) X(readoptions_destroy) X(readoptions_set_fill_cache) \
    X(readoptions_set_ignore_range_deletions) X(readoptions_set_iterate_upper_bound) X(set_options_cf) X(write) \
    X(writebatch_create) X(writebatch_delete_cf) X(writebatch_delete_range_cf) X(writebatch_destroy) \
    X(writebatch_merge_cf) X(writebatch_put_cf) X(writeoptions_create) X(writeoptions_disable_WAL) \
    X(writeoptions_set_sync)
/* clang-format on */

typedef struct {
#define DECLARE(name) __typeof__(rocksdb_##name) *(name);
    EACH_ROCKS_FUNCTION(DECLARE)
#undef DECLARE
    /* Made once, for all databases. */
    rocksdb_readoptions_t *reading;
    rocksdb_writeoptions_t *unlogged, *logged, *synced;
    rocksdb_flushoptions_t *flushing;
} rocks_library;

/* Filled by the first rocks_load that succeeds. */
extern rocks_library rocks;

MUST_USE bool rocks_load(silt_error *err);
/* True if `status`, which a call has set and this frees, is NULL. `action` is a verb, such as "read". */
MUST_USE bool rocks_check(char *status, const char *action, const char *folder, silt_error *err);
