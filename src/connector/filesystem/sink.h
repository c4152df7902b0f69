/* connector/filesystem/sink.h: writing a table's folder. Rows go to hidden parts, which a commit renames. */
#pragma once

#include "connector/filesystem/options.h"

MUST_USE bool filesystem_open_sink(const io_table *table, const sink_request *request, silt_arena *arena,
                                   silt_sink **out, silt_error *err);
