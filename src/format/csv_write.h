/* format/csv_write.h: fields of RFC 4180. NULL is an empty field and the empty string is "". BYTES are base64, and a
 * nested value is its JSON. */
#pragma once

#include "base/buffer.h"
#include "column/value.h"

/* Quoted only where a reader needs that. */
void csv_write_string(silt_buffer *out, const char *text, size_t length, char delimiter);
void csv_write_value(silt_buffer *out, const silt_type *type, const silt_value *value, char delimiter);
/* For a spreadsheet: text that it would run as a formula gets an apostrophe in front. */
void csv_write_guarded_string(silt_buffer *out, const char *text, size_t length, char delimiter);
