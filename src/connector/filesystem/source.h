/* connector/filesystem/source.h: reading a table's files, each of which is a split. */
#pragma once

#include "io/connector.h"

extern const silt_connector filesystem_connector;
extern const io_metadata filesystem_metadata[];

MUST_USE bool filesystem_open_source(const io_table *table, const source_request *request, silt_arena *arena,
                                     silt_source **out, silt_error *err);
