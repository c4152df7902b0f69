/* io/table.h: a connector table as its connector and format see it. Borrowed for as long as they are open. */
#pragma once

#include "base/options.h"
#include "base/report.h"
#include "column/value.h"
#include "column/zone.h"

typedef struct {
    const char *name;
    const silt_type *type;
    const char *metadata_key; /* NULL for a physical column. */
    bool not_null;            /* A reader refuses NULL here, in rows that are not taken back. */
} io_column;

typedef struct {
    const char *name;
    const char *schema; /* NULL unless it is in the catalog. */
    silt_span at;
    const io_column *columns; /* Physical and metadata columns, as declared. Computed ones are the planner's. */
    int column_count;
    const int *primary_key;
    int primary_key_count;
    const int *partition_key; /* The physical columns of PARTITIONED BY, in its order. */
    int partition_key_count;
    silt_properties properties;
    const char *base_folder; /* Where a relative path starts. NULL for the working folder. */
    const silt_zone *zone;

    /* What an INSERT asks of a sink. */
    bool is_overwritten;
    const silt_value *only_partition; /* A value for each column of the partition key, if PARTITION gives them all. */
} io_table;
