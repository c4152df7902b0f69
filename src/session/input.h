/* session/input.h: rows from a program, checked against a table's columns. */
#pragma once

#include "catalog/catalog.h"
#include "column/batch.h"
#include "io/table.h"
#include "silt.h"

silt_result input_describe(silt_arena *arena, const io_table *table, unsigned changes);
/* A copy in `arena`. `changes` are the CHANGES_* that it may have. */
MUST_USE bool input_take(const silt_input *input, const io_table *table, unsigned changes, silt_arena *arena,
                         silt_batch *out, silt_error *err);
/* Finds a table in the transaction that is under way. */
MUST_USE bool input_find_table(silt_session *session, silt_table_name name, silt_arena *arena, ast_names *path,
                               const catalog_relation **out, silt_error *err);
