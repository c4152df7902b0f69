/* format/changelog_write.h: values as Flink's print connector shows them, which is Java's toString: null, true,
 * 2026-10-03T10:02, [65, -1] for bytes, {a=1} for a map and +I[1, a] for a row. */
#pragma once

#include "base/buffer.h"
#include "column/value.h"

/* A value that is not NULL and not held as text. Writes at most PRINT_MAX_SCALAR bytes and returns the end. */
char *changelog_write_scalar(char *out, const silt_type *type, const silt_value *value);
void changelog_write_value(silt_buffer *out, const silt_type *type, const silt_value *value);
