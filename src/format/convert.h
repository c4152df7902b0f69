/* format/convert.h: fields of text to a typed column. This is the inner loop of every text format. */
#pragma once

#include "column/column.h"
#include "column/parse.h"

/* Bytes [start, end) of the input. */
typedef struct {
    uint32_t start, end;
} field_span;

/* Converts the fields spans[row * stride], for each of `rows` or, if that is NULL, for the first `count`, into `out`,
 * which has its type and room for them.
 * Only the usual spelling of a number or a time is taken here. The positions in `out` of all other fields, the empty
 * ones among them, are listed in `unusual`, which has room for `count`, for the format to deal with. Returns how many.
 * Text is viewed as it stands, unless it has more bytes than its type has characters. FORMAT_PADDING bytes can be read
 * past any field. */
typedef size_t convert_kernel(const char *bytes, const field_span *spans, size_t stride, const uint32_t *rows,
                              size_t count, silt_column *out, uint32_t *unusual);

/* Never NULL: a type with no fast path gets a kernel that finds every field unusual. A TIMESTAMP_LTZ is read as UTC. */
convert_kernel *convert_kernel_for(const silt_type *type, bool use_avx2);

/* Fields in any layout: field i is bytes [edges[at[i]] + gap, edges[at[i] + 1]). With a gap of 1 the edges can be the
 * positions of separators, each of which serves two fields. */
typedef struct {
    const char *bytes;
    const uint32_t *edges;
    const uint32_t *at;
    size_t count;
    uint32_t gap;
    char point; /* The decimal separator. */
} convert_input;

/* Does what a convert_kernel does. */
size_t convert_fields(const convert_input *input, bool use_avx2, silt_column *out, uint32_t *unusual);

/* Whether the bytes are valid UTF-8. Fast on ASCII. */
bool convert_is_utf8(const char *bytes, size_t length);

/* Decodes Base64 of either alphabet. Padding is optional, and the text may be wrapped in lines. */
MUST_USE bool convert_base64(const char *text, size_t length, silt_arena *arena, silt_text *out);
