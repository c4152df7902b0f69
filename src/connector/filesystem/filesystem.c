/* connector/filesystem/filesystem.c: files, folders and pipes as tables. */
#include "connector/filesystem/listing.h"
#include "connector/filesystem/options.h"
#include "connector/filesystem/source.h"
#include "connector/records/record_format.h"

/* A pipe counts as bounded too: a query on one ends with its input, and may run in batch mode. */
static bool describe(const io_table *table, silt_arena *arena, io_traits *out, silt_error *err) {
    TRY(filesystem_refuse_unsupported(table->properties, err));
    filesystem_config config = {0};
    *out = (io_traits){.metadata = filesystem_metadata};
    TRY(record_format_describe(&filesystem_connector, table, &config, arena, &out->source_changes, err));
    return listing_check(table, err);
}

const silt_connector filesystem_connector = {
    .name = "filesystem",
    .summary = "Reads a file, a folder or standard input.",
    .options = filesystem_options,
    .describe = describe,
    .open_source = filesystem_open_source,
};
