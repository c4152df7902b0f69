/* base/base64.h: bytes as text, by RFC 4648. */
#pragma once

#include "base/buffer.h"

void base64_write(silt_buffer *out, const char *bytes, size_t length);
/* Takes either alphabet. Padding is optional, and the text may be wrapped in lines. Writes at most `length` bytes and
 * returns their end, or NULL if the text is not Base64. */
char *base64_read(const char *text, size_t length, char *out);
