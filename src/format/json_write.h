/* format/json_write.h: values as Flink's json format writes them. A ROW, MAP or MULTISET is an object, BYTES are
 * base64, decimals are plain numbers, and times, NaN and the infinities are strings. */
#pragma once

#include "base/buffer.h"
#include "column/value.h"

/* With its quotes. `text` is UTF-8. */
void json_write_string(silt_buffer *out, const char *text, size_t length);
void json_write_value(silt_buffer *out, const silt_type *type, const silt_value *value);
