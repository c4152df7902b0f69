/* table/conflicts.h: inserts that may meet a row with one of their keys: ON CONFLICT, ON DUPLICATE KEY and REPLACE.
 *
 * Each row sees what the rows before it did. So the input is cut into runs, in which no two rows share a key or meet
 * the same row. A run is looked up, written and settled as one batch. */
#pragma once

#include "table/edits.h"

typedef struct table_conflicts table_conflicts;

table_conflicts *conflicts_open(table_edits *edits, silt_arena *arena);
MUST_USE bool conflicts_write(table_conflicts *self, const silt_batch *input, silt_error *err);
/* Writes the rows that it still holds. */
MUST_USE bool conflicts_finish(table_conflicts *self, silt_error *err);
