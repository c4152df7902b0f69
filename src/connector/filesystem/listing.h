/* connector/filesystem/listing.h: the files that a table's 'path' stands for. */
#pragma once

#include "connector/filesystem/input_file.h"
#include "io/table.h"

typedef VECTOR(input_file) input_files;

/* Checks 'path' and 'source.path.regex-pattern' without looking at the disk. */
MUST_USE bool listing_check(const io_table *table, silt_error *err);

/* Gives the files in the order of their paths, in `arena`. Only a path that names it directly gives a pipe. */
MUST_USE bool listing_find(const io_table *table, silt_reporter *reporter, silt_arena *arena, input_files *out,
                           silt_error *err);
