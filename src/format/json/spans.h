/* format/json/spans.h: how the place of a value is recorded, so that the kernels of convert.h can take it as it is.
 *
 *     a string without escapes         what lies between its quotes
 *     a number, true or false          its text
 *     any other value                  the empty span at its start, which every kernel hands back as unusual
 *     a missing field                  the empty span at 0, where no field can start
 *
 * A row is a run of spans: first its whole line, then its fields. */
#pragma once

#include "column/json_text.h"
#include "format/convert.h"

enum { JSON_LINE_SLOT, JSON_FIRST_FIELD_SLOT };

static inline field_span json_span_of(const char *bytes, const json_token *token) {
    uint32_t start = (uint32_t)(token->start - bytes);
    uint32_t end = (uint32_t)(token->end - bytes);
    if (token->kind == JSON_STRING && !token->has_escapes)
        return (field_span){start + 1, end - 1};
    return (field_span){start, token->kind == JSON_NUMBER || token->kind == JSON_BOOLEAN ? end : start};
}

static inline bool json_span_is_missing(field_span span) {
    return span.start == 0;
}

/* Where a value that is not missing starts, with its quote. */
static inline uint32_t json_span_origin(const char *bytes, field_span span) {
    return span.start - (bytes[span.start - 1] == '"');
}

/* The first byte of the value, which tells its kind. A missing one reads as null. */
static inline char json_span_lead(const char *bytes, field_span span) {
    if (json_span_is_missing(span))
        return 'n';
    return bytes[json_span_origin(bytes, span)];
}

static inline json_cursor json_cursor_over(const char *bytes, size_t start, size_t end) {
    return (json_cursor){.at = bytes + start, .end = bytes + end, .is_lenient = true};
}
