/* connector/filesystem/filesystem.c: files, folders and pipes as tables. */
#include "connector/filesystem/completion.h"
#include "connector/filesystem/listing.h"
#include "connector/filesystem/sink.h"
#include "connector/filesystem/source.h"
#include "connector/records/record_format.h"

/* A pipe counts as bounded too: a query on one ends with its input, and may run in batch mode. */
static bool describe(const io_table *table, silt_arena *arena, io_traits *out, silt_error *err) {
    filesystem_config config;
    TRY(filesystem_configure(table, arena, &config, err));
    partition_scheme scheme;
    TRY(partition_scheme_make(table, config.default_partition, arena, &scheme, err));
    TRY(completion_rule_make(&config, &scheme, arena, &(completion_rule){0}, err));
    *out = (io_traits){.is_unbounded = config.monitor_interval_us > 0,
                       .idle_timeout_us = config.idle_timeout_us,
                       .metadata = filesystem_metadata,
                       .sink_overwrites = true};
    const io_table *stored = partition_stored_table(&scheme, arena);
    TRY(record_format_describe(&filesystem_connector, stored, &config, arena, out, err));
    return listing_check(table, err);
}

const silt_connector filesystem_connector = {
    .name = "filesystem",
    .summary = "Reads a file, a folder or standard input, and writes a folder.",
    .options = filesystem_options,
    .describe = describe,
    .open_source = filesystem_open_source,
    .open_sink = filesystem_open_sink,
};
