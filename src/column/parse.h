/* column/parse.h: a scalar value from its text, in every unambiguous spelling. CAST, literals and the formats share it;
 * a decoder handles the usual spelling itself and comes here for the rest. */
#pragma once

#include "column/value.h"
#include "column/zone.h"

typedef enum {
    PARSE_OK,
    PARSE_MALFORMED,
    PARSE_OUT_OF_RANGE, /* Well formed, but too large for the type, or a date that does not exist. */
    PARSE_AMBIGUOUS,    /* 03/10/2026, or 1,234 */
} parse_status;

/* For BOOLEAN, numbers, DATE, TIME and both timestamps. Spaces around the text are ignored. Extra fraction digits of a
 * decimal are rounded half away from zero, and those of a time are cut. `zone` is the session's: it places a
 * TIMESTAMP_LTZ that has no offset, and is what a TIMESTAMP that has one is converted to. */
parse_status parse_value(const silt_type *type, const char *text, size_t length, const silt_zone *zone,
                         silt_value *out);
