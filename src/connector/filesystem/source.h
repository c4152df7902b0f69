/* connector/filesystem/source.h: reading a table's files, once or as they appear. */
#pragma once

#include "connector/filesystem/options.h"

extern const io_metadata filesystem_metadata[];

MUST_USE bool filesystem_open_source(const io_table *table, const source_request *request, silt_arena *arena,
                                     silt_source **out, silt_error *err);
