/* base/fields.h: a stored record as a run of numbers and strings. A number is LEB128 of its 64 bits, and a string is
 * its length and then its bytes. */
#pragma once

#include "base/buffer.h"

void fields_put(silt_buffer *out, uint64_t number);
void fields_put_signed(silt_buffer *out, int64_t number);
void fields_put_bytes(silt_buffer *out, const void *bytes, size_t length);

/* Reading past the end gives zeros and empty strings, and sets `is_damaged`, which is checked afterwards. */
typedef struct {
    const char *bytes;
    size_t length;
    bool is_damaged;
} field_reader;

uint64_t fields_take(field_reader *reader);
int64_t fields_take_signed(field_reader *reader);
/* The number of items that follow, each of a byte or more. */
size_t fields_take_count(field_reader *reader);
/* Borrowed. */
field_reader fields_take_bytes(field_reader *reader);
