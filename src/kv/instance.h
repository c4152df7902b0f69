/* kv/instance.h: one opening of RocksDB, with a column family for each space. */
#pragma once

#include "kv/changes.h"
#include "kv/folder.h"
#include "kv/rocks.h"

typedef enum {
    INSTANCE_READ, /* Changes no file. */
    INSTANCE_WRITE,
    INSTANCE_CREATE,
} instance_mode;

typedef struct {
    rocksdb_t *db; /* NULL if it is not open. */
    rocksdb_column_family_handle_t *spaces[KV_SPACE_COUNT];
    const char *folder; /* For errors. */
    bool is_writable;
} kv_instance;

/* Fails if it has lost one of the `least` writes. *tally is how many it has. Close it after a failure too. */
MUST_USE bool instance_open(kv_instance *instance, const data_folder *folder, instance_mode mode,
                            const write_tally *least, write_tally *tally, silt_error *err);
/* Loses the unlogged writes that were not flushed. */
void instance_close(kv_instance *instance);

MUST_USE bool instance_get(const kv_instance *instance, kv_space space, const char *key, size_t key_length,
                           silt_buffer *out, bool *is_found, silt_error *err);
/* Adds puts to `page` from *first on, until it is large. Then *first is the next key, or else `end`. */
MUST_USE bool instance_read_page(const kv_instance *instance, kv_space space, stored_key *first, stored_key end,
                                 silt_buffer *page, silt_error *err);
/* Reads every key and value, and so checks their checksums. */
MUST_USE bool instance_verify(const kv_instance *instance, silt_error *err);
/* `changes` has a list for each space. A logged write adds one to the tally of each that is not empty. */
MUST_USE bool instance_write(const kv_instance *instance, const silt_buffer *changes, kv_durability durability,
                             silt_error *err);
/* Unlogged, so that it becomes durable with the flush that it counts. */
MUST_USE bool instance_count_flush(const kv_instance *instance, kv_space space, uint64_t count, silt_error *err);
MUST_USE bool instance_flush(const kv_instance *instance, kv_space space, silt_error *err);
/* One of RocksDB's numeric properties. */
uint64_t instance_measure(const kv_instance *instance, kv_space space, const char *property);
