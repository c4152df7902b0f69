/* connector/filesystem/partitions.h: the values of a partition, and the column=value folders that stand for them.
 * Lists of values follow the order of the table's partition key. */
#pragma once

#include "base/buffer.h"
#include "function/expr.h"
#include "io/table.h"

typedef struct {
    const io_table *table;
    int count;
    const char **prefixes;    /* "column=", escaped. */
    const char *default_name; /* Escaped. */
} partition_scheme;

MUST_USE bool partition_scheme_make(const io_table *table, const char *default_name, silt_arena *arena,
                                    partition_scheme *out, silt_error *err);

static inline const io_column *partition_column(const partition_scheme *scheme, int level) {
    return &scheme->table->columns[scheme->table->partition_key[level]];
}

/* The table as its files hold it: a partition column is metadata, under its prefix. */
const io_table *partition_stored_table(const partition_scheme *scheme, silt_arena *arena);

/* Appends the folders, each with a slash after it. No value can make more or fewer of them. */
MUST_USE bool partition_write_path(const partition_scheme *scheme, const silt_value *values, silt_buffer *out,
                                   silt_error *err);

/* Which column of the key a folder's name is about, or -1. */
int partition_level_of(const partition_scheme *scheme, const char *folder);
MUST_USE bool partition_read_value(const partition_scheme *scheme, int level, const char *folder, silt_arena *arena,
                                   silt_value *out, silt_error *err);
/* The text that an escaped name stands for. */
silt_text partition_unescape(const char *name, size_t length, silt_arena *arena);

/* False if `filter`, as in source_request, keeps no row that has the values that are known. */
bool partition_may_match(const partition_scheme *scheme, const silt_expr *filter, const silt_value *values,
                         const bool *is_known);
