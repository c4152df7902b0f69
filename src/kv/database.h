/* kv/database.h: one opening of RocksDB, with a column family for each space. */
#pragma once

#include "kv/changes.h"
#include "kv/folder.h"
#include "kv/rocks.h"

typedef enum {
    DATABASE_READ, /* Changes no file. */
    DATABASE_WRITE,
    DATABASE_CREATE,
} database_mode;

typedef struct {
    rocksdb_t *db; /* NULL if it is not open. */
    rocksdb_column_family_handle_t *spaces[KV_SPACE_COUNT];
    const char *folder; /* For errors. */
    bool is_writable;
} kv_database;

/* Fails if it has lost one of the `least` writes. *tally is how many it has. Close it after a failure too. */
MUST_USE bool database_open(kv_database *database, const data_folder *folder, database_mode mode,
                            const write_tally *least, write_tally *tally, silt_error *err);
/* Loses the unlogged writes that were not flushed. */
void database_close(kv_database *database);

MUST_USE bool database_get(const kv_database *database, kv_space space, const char *key, size_t key_length,
                           silt_buffer *out, bool *is_found, silt_error *err);
/* Adds puts to `page` from *first on, until it is large. Then *first is the next key, or else `end`. */
MUST_USE bool database_read_page(const kv_database *database, kv_space space, stored_key *first, stored_key end,
                                 silt_buffer *page, silt_error *err);
/* `changes` has a list for each space. A logged write adds one to the tally of each that is not empty. */
MUST_USE bool database_write(const kv_database *database, const silt_buffer *changes, kv_durability durability,
                             silt_error *err);
MUST_USE bool database_flush(const kv_database *database, kv_space space, silt_error *err);
/* One of RocksDB's numeric properties. */
uint64_t database_measure(const kv_database *database, kv_space space, const char *property);
