/* table/erase.h: the sink of ERASE. It removes versions of a stored table, and their entries in its indexes. */
#pragma once

#include "io/connector.h"
#include "table/table.h"

/* The input has the fields that table_erase_fields lists, ROW_START_TXN, and a column that is NULL while the version
 * is current. */
typedef struct {
    io_table io; /* First, since the connector is handed this. */
    const stored_table *table;
    void (*record)(void *context, uint64_t version_count); /* Called once, when all are erased. */
    void *context;
} table_erase_spec;

/* Not in the registry. */
extern const silt_connector table_erase_connector;

/* The key, and then the columns of each index. */
silt_column_list table_erase_fields(silt_arena *arena, const stored_table *table);
