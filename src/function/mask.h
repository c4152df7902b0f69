/* function/mask.h: a byte for each row, 0 or 1, as NULLs and booleans are held. */
#pragma once

#include "column/column.h"

uint8_t *mask_new(silt_arena *arena, uint8_t value, size_t count);
/* The NULLs of a column, also if it has none. */
const uint8_t *mask_of_nulls(silt_arena *arena, const silt_column *column, size_t count);
/* Either may be absent. The result may be one of the two. */
uint8_t *mask_union(silt_arena *arena, uint8_t *a, uint8_t *b, size_t count);
/* Lists the rows that hold `value`, and returns how many. `rows` has room for `count`. */
size_t mask_list(const uint8_t *mask, uint8_t value, size_t count, uint32_t *rows);

/* A column whose rows are all safe to read. */
silt_column column_zeros(silt_arena *arena, const silt_type *type, size_t count);
/* Copies the rows with a 1 in `mask` to `target`, which is the caller's own. */
void column_blend(silt_arena *arena, silt_column *target, const silt_column *source, const uint8_t *mask, size_t count);
